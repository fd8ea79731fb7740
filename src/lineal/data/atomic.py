"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lineal.errors import LinealError, quoted


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path, with the same ending, that replaces `path` if the block succeeds."""
    if not isinstance(path, str | os.PathLike):
        raise LinealError(f"The file's name must be text or a Path, not a {type(path).__name__}.")
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise LinealError(f"{quoted(path)} is not a regular file. Give the name of one to write.")
    draft = target.with_name(f".{os.urandom(6).hex()}-{target.name[-100:]}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
    except OSError as error:
        raise LinealError(f"Cannot write {quoted(path)}: {error.strerror}.") from None
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
