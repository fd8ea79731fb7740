"""Where a file's bytes are: on disk, or spooled from standard input; packed or not."""

from __future__ import annotations

import io
import os
import re
import shutil
import sys
import tempfile
import threading
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from lineal.errors import DataError, LinealError, printable, suggestion

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


class Storage:
    """Bytes that can be read from the start any number of times, by any thread."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        given = os.fsdecode(path)
        if _URL.match(given):
            raise LinealError(
                "lineal reads only local files, and this is a URL. Download the file first."
            )
        self.title = "standard input" if given == "-" else printable(given)
        self.path: Path | None = None
        with self.explaining():
            if given == "-":
                if sys.stdin is None or sys.stdin.isatty():
                    raise LinealError("`-` means standard input, but nothing is piped into it.")
                self._spool(sys.stdin.buffer)
            else:
                self._locate(Path(os.path.expanduser(given)))
            with self.open() as file:
                self.first_bytes = file.read(48)
                self.size = file.seek(0, os.SEEK_END)

    def _locate(self, path: Path) -> None:
        if not path.exists():
            nearby = os.listdir(path.parent) if path.parent.is_dir() else []
            hint = suggestion(path.name, nearby)
            hint = f" {hint}" if hint.startswith("Did") else ""
            raise LinealError(f"There is no file {self.title}.{hint}")
        if path.is_fifo():
            with path.open("rb") as pipe:
                self._spool(pipe)
        elif path.is_file():
            self.path = path.absolute()
        else:
            raise LinealError(f"{self.title} is {'a folder' if path.is_dir() else 'no file'}.")

    def _spool(self, stream: IO[bytes]) -> None:
        """Copy a stream to a file with no name, so the system removes it however we exit."""
        file = tempfile.TemporaryFile(prefix="lineal-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        shutil.copyfileobj(stream, file, 1 << 20)
        self._copy = file, file.tell(), threading.Lock()

    def open(self) -> IO[bytes]:
        """The bytes as they are stored."""
        return self.path.open("rb") if self.path else io.BufferedReader(_SpoolReader(*self._copy))

    def open_for_arrow(self) -> Any:
        """The same, as a file that Arrow can read without Python's lock."""
        return self.open() if self.path is None else pa.OSFile(str(self.path))

    @contextmanager
    def unpacked(self) -> Iterator[IO[bytes]]:
        """The bytes, decompressed if need be."""
        with self.explaining(), self.open() as file:
            unpackers = (f for start, f in _PACKINGS.items() if re.match(start, self.first_bytes))
            with next(unpackers, nullcontext)(file) as contents:
                yield contents

    @contextmanager
    def explaining(self, kind: str | None = None) -> Iterator[None]:
        """Turn whatever a library raises about this file into a message that names it."""
        try:
            yield
        except (LinealError, MemoryError):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno and error.strerror and not kind:
                raise LinealError(f"Cannot read {self.title}: {error.strerror}.") from error
            cause = printable(str(error).strip().partition("\n")[0].rstrip("."))[:200]
            is_sound = isinstance(error, NotImplementedError) or "Not yet implemented" in cause
            fault = (
                "has a feature that is not supported" if is_sound else "may be damaged or cut off"
            )
            raise DataError(
                f"Cannot read {self.title}{f' as {kind}' if kind else ''}. "
                f"It {fault}: {cause or type(error).__name__}."
            ) from error


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    members = [n for n in archive.namelist() if not (n.endswith("/") or n.startswith("__MACOSX"))]
    if len(members) != 1:
        raise LinealError(f"This zip archive holds {len(members)} files. Unpack the one you want.")
    return archive.open(members[0])


_PACKINGS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": lambda file: import_module("gzip").open(file),
    rb"BZh[1-9]1AY&SY": lambda file: import_module("bz2").open(file),
    rb"\xfd7zXZ": lambda file: import_module("lzma").open(file),
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    rb"\x04\x22\x4d\x18": lambda file: pa.CompressedInputStream(file, "lz4"),
    rb"PK\x03\x04": _only_member,
}


class _SpoolReader(io.RawIOBase):
    """One reader's own position in a file that others read too."""

    def __init__(self, file: Any, size: int, lock: threading.Lock) -> None:
        self._file, self._size, self._lock, self._position = file, size, lock, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        with self._lock:
            self._file.seek(self._position)
            count: int = self._file.readinto(buffer)
        self._position += count
        return count
