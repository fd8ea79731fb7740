"""Writing a file whole or not at all, and never over data."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lineal.errors import LinealError, quoted

# Endings that only tables have. A frame in memory does not say which file it came from.
_TABLE_ENDINGS = (
    ".csv .tsv .tab .psv .jsonl .ndjson .parquet .pq .feather .arrow .ipc .orc .xlsx .xlsm .xls "
    ".xlsb .ods .dta .sav .zsav .por .sas7bdat .xpt .rds .rda .rdata .duckdb .sqlite .db "
    ".gz .bz2 .xz .zst .zip"
)


@contextmanager
def written_whole(
    path: str | os.PathLike[str], inputs: Sequence[str] | None = (), *, table: bool = False
) -> Iterator[Path]:
    """A temporary path, with the same ending, that replaces `path` if the block succeeds.

    It never replaces one of `inputs`, or any file if they are not known (None). Only a `table`
    may replace a file that is named as one.
    """
    if not isinstance(path, str | os.PathLike):
        raise LinealError(f"The file's name must be text or a Path, not a {type(path).__name__}.")
    try:
        target = Path(path).expanduser().resolve()
    except (OSError, ValueError, RuntimeError) as error:
        raise LinealError(f"Cannot write {quoted(path)}: {error}.") from None
    try:
        if target.exists():
            _protect(path, target, inputs, table)
        draft = target.with_name(f".{os.urandom(6).hex()}-{target.name[-50:]}")
        draft.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LinealError(f"Cannot write {quoted(path)}: {error.strerror or error}.") from error


def _protect(name: object, target: Path, inputs: Sequence[str] | None, table: bool) -> None:
    if not target.is_file():
        raise LinealError(f"{quoted(name)} is not a regular file. Give the name of one to write.")
    if inputs is None:
        raise LinealError(
            f"{quoted(name)} exists, and the query may be reading it. "
            "Remove it, or choose another name."
        )
    if any(os.path.exists(path) and target.samefile(path) for path in inputs):
        raise LinealError(f"{quoted(name)} is one of the input files. Choose another name.")
    if not table and target.suffix.lower() in _TABLE_ENDINGS.split() and target.stat().st_size:
        raise LinealError(
            f"{quoted(name)} is a data file, which this would replace. Choose another name."
        )
