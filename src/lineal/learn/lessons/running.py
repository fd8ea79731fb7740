"""Running a lesson's script cell by cell, and keeping what each cell shows.

A script is in the "percent" format that editors and Jupytext know. A cell shows one thing: a
figure that it draws, or what its last line prints. The script's last cell only opens the windows,
and is left out here.
"""

from __future__ import annotations

import ast
import base64
import html
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from matplotlib import pyplot
from matplotlib.figure import Figure

from lineal.learn.blocks import Block, Heading, Listing, Prose
from lineal.learn.page import Page

_MARKER = re.compile(r"^# %%(.*)\n", re.MULTILINE)
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>{title}</title>
<body style="font-family:system-ui,sans-serif;max-width:52rem;margin:2rem auto;padding:0 1rem">
{body}
</body>
</html>
"""


@dataclass(frozen=True)
class Picture:
    figure: Figure

    @cached_property
    def png(self) -> str:
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format="png", dpi=110)
        return base64.b64encode(buffer.getvalue()).decode()

    @property
    def caption(self) -> str:
        return "; ".join(filter(None, (ax.get_title() for ax in self.figure.axes)))

    def text(self) -> str:
        return Prose(f"[Picture: {self.caption}. To see it, add `-o lesson.html`.]").text()

    def markdown(self) -> str:
        return f"![{self.caption}](data:image/png;base64,{self.png})"

    def html(self) -> str:
        return (
            f'<p><img alt="{html.escape(self.caption)}" src="data:image/png;base64,{self.png}"></p>'
        )


class Input(Listing):
    """Code, which a terminal sets apart from its output by Python's prompt."""

    def text(self) -> str:
        lines = filter(None, self.lines.splitlines())
        return "\n".join(f"{'...' if line[0] == ' ' else '>>>'} {line}" for line in lines)


@dataclass(frozen=True)
class Quotation:
    """A page inside the lesson's page."""

    page: Page

    def text(self) -> str:
        return "\n".join(f"│ {line}".rstrip() for line in str(self.page).splitlines())

    def markdown(self) -> str:
        return "\n".join(f"> {line}".rstrip() for line in self.page.to_markdown().splitlines())

    def html(self) -> str:
        return f"<blockquote>{''.join(block.html() for block in self.page.blocks())}</blockquote>"


@dataclass(frozen=True)
class Code:
    """A cell of code. `source` ends in the bare value, as it would in a notebook."""

    source: str
    output: Block | None

    def for_notebook(self, count: int) -> dict[str, Any]:
        outputs = []
        if self.output is not None:
            data = {"text/plain": self.output.text()}
            if isinstance(self.output, Picture):
                data = {"text/plain": self.output.caption, "image/png": self.output.png}
            elif isinstance(self.output, Quotation):
                data["text/markdown"] = self.output.page.to_markdown()
            result = {"output_type": "execute_result", "execution_count": count, "data": data}
            outputs.append(result | {"metadata": {}})
        cell = {"cell_type": "code", "source": self.source, "execution_count": count}
        return cell | {"outputs": outputs}


@dataclass(frozen=True, repr=False)
class Transcript(Page):
    """A lesson that has run. `variables` are the script's, as it left them."""

    title: str
    summary: str
    cells: Sequence[Code | list[Block]]
    variables: dict[str, Any]

    def blocks(self, heading: bool = True) -> Iterator[Block]:
        yield from self._opening[not heading :]
        for cell in self.cells:
            if isinstance(cell, Code):
                yield Input(cell.source, "python")
                yield from filter(None, [cell.output])
            else:
                yield from cell

    @property
    def _opening(self) -> list[Block]:
        return [Heading(self.title, 1), Prose(self.summary)]

    def to_page(self) -> str:
        """A whole HTML document, which works offline."""
        return _PAGE.format(title=html.escape(self.title), body=self.to_html())

    def to_notebook(self) -> str:
        """A Jupyter notebook in format 4.5, with its outputs."""
        cells, count = [], 0
        for place, cell in enumerate([self._opening, *self.cells]):
            if isinstance(cell, Code):
                content = cell.for_notebook(count := count + 1)
            else:
                source = "\n\n".join(block.markdown() for block in cell)
                content = {"cell_type": "markdown", "source": source}
            cells.append(content | {"id": f"cell-{place}", "metadata": {}})
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = {"cells": cells, "metadata": {"kernelspec": kernel}}
        return json.dumps(notebook | {"nbformat": 4, "nbformat_minor": 5}, indent=1) + "\n"


def run(title: str, summary: str, script: str) -> Transcript:
    _, *parts = _MARKER.split(script)
    variables: dict[str, Any] = {}
    cells = [
        _prose(text) if "markdown" in marker else _executed(text.strip(), variables)
        for marker, text in list(zip(parts[::2], parts[1::2], strict=True))[:-1]
    ]
    return Transcript(title, summary, cells, variables)


def _prose(comments: str) -> list[Block]:
    text = re.sub("^# ?", "", comments.strip(), flags=re.MULTILINE)
    paragraphs = [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]
    return [Heading(p[3:], 2) if p.startswith("## ") else Prose(p) for p in paragraphs]


def _executed(source: str, variables: dict[str, Any]) -> Code:
    """Only the package's own scripts come here."""
    last, expression = ast.parse(source).body[-1], ""
    if isinstance(last, ast.Expr):
        shown = last.value
        if isinstance(shown, ast.Call) and ast.unparse(shown.func) == "print":
            (shown,) = shown.args
        expression = ast.get_source_segment(source, shown) or ""
        source = "".join(source.splitlines(keepends=True)[: last.lineno - 1])
    open_before = pyplot.get_fignums()
    with pyplot.ioff():
        exec(source, variables)
        value = eval(expression or "None", variables)
    output: Block | None = None
    if pyplot.get_fignums() != open_before:
        output = Picture(pyplot.gcf())
        pyplot.close()
    elif value is not None:
        output = Quotation(value) if isinstance(value, Page) else Listing(str(value))
    return Code(source + expression, output)
