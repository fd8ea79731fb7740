"""Where a file's bytes are: on disk, or spooled from standard input; packed or not."""

from __future__ import annotations

import io
import os
import re
import shutil
import stat
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
        self._spool: _Spool | None = None
        with self.explaining():
            if given == "-":
                if sys.stdin is None or sys.stdin.isatty():
                    raise LinealError("`-` means standard input, but nothing is piped into it.")
                self._spool = _Spool(sys.stdin.buffer)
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
        if stat.S_ISFIFO(path.stat().st_mode):
            with path.open("rb") as pipe:
                self._spool = _Spool(pipe)
        elif path.is_file():
            self.path = path.absolute()
        else:
            raise LinealError(f"{self.title} is {'a folder' if path.is_dir() else 'no file'}.")

    def open(self) -> IO[bytes]:
        """The bytes as they are stored."""
        if self._spool is not None:
            return io.BufferedReader(_SpoolReader(self._spool))
        assert self.path is not None
        return self.path.open("rb")

    def open_for_arrow(self) -> Any:
        """The same, as a file that Arrow can read without Python's lock."""
        return self.open() if self.path is None else pa.OSFile(str(self.path))

    @contextmanager
    def unpacked(self) -> Iterator[IO[bytes]]:
        """The bytes, decompressed if need be."""
        with self.explaining(), self.open() as file:
            unpack = next((f for m, f in _PACKINGS if m.match(self.first_bytes)), None)
            if unpack is None:
                yield file
            else:
                with unpack(file) as contents:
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
    import zipfile

    archive = zipfile.ZipFile(file)
    members = [n for n in archive.namelist() if not (n.endswith("/") or n.startswith("__MACOSX"))]
    if len(members) != 1:
        raise LinealError(f"This zip archive holds {len(members)} files. Unpack the one you want.")
    return archive.open(members[0])


_PACKINGS: list[tuple[re.Pattern[bytes], Callable[[IO[bytes]], Any]]] = [
    (re.compile(rb"\x1f\x8b"), lambda file: import_module("gzip").open(file)),
    (re.compile(rb"BZh[1-9]1AY&SY"), lambda file: import_module("bz2").open(file)),
    (re.compile(rb"\xfd7zXZ"), lambda file: import_module("lzma").open(file)),
    (re.compile(rb"\x28\xb5\x2f\xfd"), lambda file: pa.CompressedInputStream(file, "zstd")),
    (re.compile(rb"\x04\x22\x4d\x18"), lambda file: pa.CompressedInputStream(file, "lz4")),
    (re.compile(rb"PK\x03\x04"), _only_member),
]


class _Spool:
    """A copy of a stream in a file with no name, so the system removes it however we exit."""

    def __init__(self, stream: IO[bytes]) -> None:
        import tempfile

        self.file = tempfile.TemporaryFile(prefix="lineal-")  # noqa: SIM115
        self.lock = threading.Lock()
        weakref.finalize(self, self.file.close)
        shutil.copyfileobj(stream, self.file, 1 << 20)
        self.size = self.file.tell()


class _SpoolReader(io.RawIOBase):
    """One reader's own position in a spool."""

    def __init__(self, spool: _Spool) -> None:
        self._spool = spool
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._spool.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        with self._spool.lock:
            self._spool.file.seek(self._position)
            count = self._spool.file.readinto(buffer)
        self._position += count
        return count
