"""Delimited text as chunks that end where a record ends, and as rows with their line numbers."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from lineal.errors import DataError, quoted
from lineal.files.kinds import ENCODING_ADVICE
from lineal.files.storage import Storage

#: No record may be longer, which stops an unclosed quote from taking all memory.
MAX_RECORD_BYTES = 64 << 20
_USUAL_LINE_BYTES = 1 << 16
_FILLED = re.compile(rb"\S")
#: Unlike `#1`, `#N/A` and `#FF0000`, which are values.
COMMENT = re.compile(r" *#+(?: |\s*$)")

#: A quote inside quotes, as R's write.table has it.
_ESCAPED_QUOTE = re.compile(r'\\"(?=[^"\t\r\n]|"\s)')


class Row(NamedTuple):
    line: int
    cells: list[Any]


class Chunk(NamedTuple):
    """Whole records, as UTF-8. `offset` counts such bytes from the start of the file."""

    data: bytes
    offset: int
    is_last: bool


class UnclosedQuoteError(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


@contextmanager
def utf8(storage: Storage, encoding: str | None) -> Iterator[IO[bytes]]:
    """The text as UTF-8. With an `encoding`, its `read` counts characters."""
    with storage.unpacked() as file:
        try:
            yield file if encoding is None else codecs.EncodedFile(file, "utf-8", encoding)
        except UnicodeError:
            message = f"{storage.title} is not in the encoding {quoted(encoding)}."
            raise DataError(f"{message} {ENCODING_ADVICE}") from None


def first_bytes(storage: Storage, encoding: str | None, size: int) -> tuple[bytes, int]:
    """The start of a text file without its byte-order mark, and that mark's length."""
    with utf8(storage, encoding) as file:
        start = file.read(size)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in start[:16]:
        raise DataError(f"{storage.title} is not UTF-8 text. {ENCODING_ADVICE}")
    bare = start.removeprefix(codecs.BOM_UTF8)
    return bare, len(start) - len(bare)


def chunks(
    storage: Storage, encoding: str | None, sep: str | None, offset: int, size: int
) -> Iterator[Chunk]:
    """The text from `offset` on. Without `sep`, quotes do not hold lines together."""
    with utf8(storage, encoding) as file:
        ahead = offset
        while ahead > 0 and (skipped := file.read(max(1, ahead // 4))):  # 1 to 4 bytes a character
            ahead -= len(skipped)
        held, rest = None, b""
        while True:
            data = rest + _lines(file, size)
            if len(data) < len(rest) + size:
                # A short end joins the chunk before it, so that a footer lies in one chunk.
                if held is not None and not _FILLED.search(data, max(size // 2, _USUAL_LINE_BYTES)):
                    data, offset = held.data + data, held.offset
                elif held is not None:
                    yield held
                yield Chunk(data, offset, True)
                return
            end = record_end(data, sep, len(data) - data.endswith(b"\r"))  # keep \r\n together
            rest = data[end:]
            if end:
                if held is not None:
                    yield held
                held, offset = Chunk(data[:end], offset, False), offset + end
                if isinstance(file, io.BufferedReader) and storage.size - file.tell() >= size:
                    yield held
                    held = None
            elif len(data) > MAX_RECORD_BYTES:
                line = line_at(storage, encoding, offset)
                raise DataError(
                    f"The row that starts in line {line:,} of {storage.title} is longer than "
                    f"{MAX_RECORD_BYTES >> 20} MB. Look there for a quote that is never closed."
                )


def _lines(file: IO[bytes], size: int) -> bytes:
    """At least `size` bytes, unless the file ends. To stop at a line break saves a copy later."""
    if isinstance(file, io.BufferedReader):
        start = file.tell()
        file.seek(start + size)
        size += len(file.readline(_USUAL_LINE_BYTES))
        file.seek(start)
    return file.read(size)


def record_end(data: bytes, sep: str | None, limit: int) -> int:
    """Where the last record that is complete within `data[:limit]` ends; 0 if none is."""
    while True:
        end = data.rfind(b"\n", 0, limit)
        if end < 0:
            end = data.rfind(b"\r", 0, limit)
            end += data[end : end + 2] == b"\r\n"
        opening = -1 if sep is None or end < 0 else _open_quote(data, sep, end)
        if opening < 0:
            return end + 1
        limit = opening


def _open_quote(data: bytes, sep: str, at: int) -> int:
    """Where the quoted field that holds byte `at` opens, or -1.

    Only a run of an odd number of quotes matters. At the start of a field it opens or closes;
    anywhere else it closes or is an inch mark, and either way what follows is outside. So a
    look back to the nearest such run settles it, without reading from the top.
    """
    toggles = []
    while (last := data.rfind(b'"', 0, at)) >= 0:
        at = last
        while at and data[at - 1 : at] == b'"':
            at -= 1
        if (last - at) % 2 == 0:
            before = at
            while before and sep != " " and data[before - 1 : before] == b" ":
                before -= 1
            if before and chr(data[before - 1]) not in f"{sep}\r\n":
                break
            toggles.append(at)
    return toggles[0] if len(toggles) % 2 else -1


def line_at(storage: Storage, encoding: str | None, offset: int) -> int:
    """The number of the line that starts at `offset`. Only a message pays for this count."""
    line, last = 1, b""
    with utf8(storage, encoding) as file:
        while offset > 0 and (data := file.read(1 << 20)[:offset]):
            line += data.count(b"\n") + data.count(b"\r") - (last + data).count(b"\r\n")
            offset, last = offset - len(data), data[-1:]
    return line


def lines_of(data: bytes) -> list[str]:
    """Bytes that are not UTF-8 survive here, to be reported only if their column is used."""
    return io.StringIO(data.decode(errors="surrogateescape"), newline="").readlines()


def rows_of(lines: list[str], sep: str) -> Iterator[Row]:
    """The rows that hold anything, with lines counted from 0."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    if sep in " \t":
        lines = [_ESCAPED_QUOTE.sub('""', line) if "\\" in line else line for line in lines]
    if sep == " ":
        lines = [line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines]
    line = 0

    def uncommented() -> Iterator[str]:
        for at, text in enumerate(lines):
            yield "\n" if at == line and "#" in text and COMMENT.match(text) else text
        yield "\n"  # swallowed only by a quote that is still open at the end

    reader = csv.reader(uncommented(), delimiter=sep, skipinitialspace=True)
    for cells in reader:
        if reader.line_num > line + 1:
            _check_quotes(lines[line : reader.line_num], sep, line)
        if "".join(cells).strip():
            yield Row(line, cells)
        line = reader.line_num


def _check_quotes(lines: list[str], sep: str, line: int) -> None:
    """A record of several lines must be properly quoted, or a stray quote has swallowed rows."""
    if sep not in " \t":
        lines = [re.sub(rf'" +(?=[{re.escape(sep)}\r\n]|$)', '"', text) for text in lines]
    try:
        list(csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=True))
    except csv.Error:
        raise UnclosedQuoteError(line) from None
