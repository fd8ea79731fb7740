"""The lessons: short scripts that can be run as they are, or turned into a page or a notebook.

    for name, lesson in lessons().items():
        print(name, lesson.title, lesson.summary)
    print(find("janka").run())                 # as text for a terminal
    find("janka").write("janka.html")          # or .md, .ipynb, or .py for the script itself

Listing the lessons imports no numerical library.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from lineal.errors import LinealError, listed, quoted, suggestion

if TYPE_CHECKING:
    from lineal.learn.lessons.running import Transcript

_NAMES = ("five-points", "janka", "anscombe", "logit")
ENDINGS = (".html", ".md", ".ipynb", ".py")


@dataclass(frozen=True)
class Lesson:
    name: str

    @cached_property
    def script(self) -> str:
        """The source, in cells that start with `# %%`."""
        file = files(__name__).joinpath("scripts", f"{self.name.replace('-', '_')}.py")
        return file.read_text(encoding="utf-8")

    @property
    def _docstring(self) -> list[str]:
        return self.script.split('"""')[1].strip().split("\n\n")

    @property
    def title(self) -> str:
        return self._docstring[0].removesuffix(".")

    @property
    def summary(self) -> str:
        """What it teaches, in a sentence."""
        return " ".join(self._docstring[1].split())

    def run(self) -> Transcript:
        """Run the script. The result prints as text, and has `to_markdown()` and `to_html()`.

        Nothing is printed and no window opens; pictures are kept for the pages.
        """
        from lineal.learn.lessons.running import run

        return run(self.title, self.summary, self.script)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the lesson, pictures and all, as one file of the kind that `path` ends in."""
        from lineal.files.atomic import written_whole

        with written_whole(path) as draft:
            ending = Path(path).suffix.lower()
            if ending not in ENDINGS:
                raise LinealError(
                    f"Cannot tell what to write to {quoted(path)}. "
                    f"The endings that lessons know are {listed(ENDINGS)}."
                )
            draft.write_text(self._as(ending), encoding="utf-8")

    def _as(self, ending: str) -> str:
        if ending == ".py":
            return self.script
        done = self.run()
        views = {".html": done.to_page, ".md": done.to_markdown, ".ipynb": done.to_notebook}
        return views[ending]()


def lessons() -> dict[str, Lesson]:
    """Every lesson by name, in the order in which to take them.

    >>> list(lessons())
    ['five-points', 'janka', 'anscombe', 'logit']
    """
    return {name: Lesson(name) for name in _NAMES}


def find(name: str) -> Lesson:
    """The lesson with this name, or with this number from 1. Raises `LinealError` if none has.

    >>> find("2").name
    'janka'
    """
    wanted = str(name).lower().replace("_", "-")
    for count, known in enumerate(_NAMES, 1):
        if wanted in (known, str(count)):
            return Lesson(known)
    raise LinealError(f"There is no lesson {quoted(name)}. {suggestion(name, _NAMES)}")
