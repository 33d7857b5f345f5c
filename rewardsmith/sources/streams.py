"""Opening a file through its compression and its text encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from rewardsmith.errors import InputError, first_line
from rewardsmith.sources.raw import MAX_ROW_BYTES, Layout, cut_off, too_large
from rewardsmith.storage import files

_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
}
# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid, UnicodeError)
UNDECODED = re.compile("[\udc80-\udcff]")


def compression_of(head: bytes) -> str | None:
    return next((name for name, magic in _MAGIC.items() if re.match(magic, head)), None)


def through(file: IO[bytes], compression: str, mode: str) -> Any:
    """A stream that decompresses (`rb`) or compresses (`wb`) on the way."""
    if compression == "gzip":
        return gzip.GzipFile("", mode, compresslevel=6, fileobj=file, mtime=0)
    if compression != "zstd":
        return (bz2.open if compression == "bzip2" else lzma.open)(file, mode)
    # Arrow's codec notices a cut-off stream, which the zstandard package lets pass.
    if mode == "rb":
        return io.BufferedReader(pa.CompressedInputStream(file, "zstd"))
    return pa.CompressedOutputStream(file, "zstd")


@contextmanager
def open_bytes(url: str, name: str, compression: str | None) -> Iterator[IO[bytes]]:
    try:
        file = files.open_read(url)
    except OSError as error:
        cause = error.strerror or first_line(error)
        raise InputError(f"Cannot open {name}: {cause}. Check the path and its access.") from error
    try:
        with file:
            yield through(file, compression, "rb") if compression else file
    except _DAMAGE as error:
        raise cut_off(name, first_line(error, 80)) from error
    except OSError as error:
        if error.errno is None:  # decoders report damage so; the system always gives a number
            raise cut_off(name, first_line(error, 80)) from error
        raise


@contextmanager
def open_text(url: str, name: str, layout: Layout) -> Iterator[IO[str]]:
    """Line ends are kept as they are, and a byte that cannot be decoded matches `UNDECODED`."""
    with open_bytes(url, name, layout.compression) as file:
        # JSON text may hold a bare carriage return as white space, so only line feeds end a row.
        newline = "\n" if layout.container == "jsonl" and layout.delimiter is None else ""
        yield io.TextIOWrapper(file, layout.encoding, "surrogateescape", newline=newline)


def lines(text: IO[str], name: str) -> Iterator[tuple[int, str]]:
    number = 0
    while line := text.readline(MAX_ROW_BYTES + 1):
        number += 1
        if len(line) > MAX_ROW_BYTES:
            raise too_large(name, number)
        yield number, line


def detect_encoding(file: IO[bytes], name: str) -> str:
    block = file.read(1 << 20)
    for mark, encoding in _MARKS.items():
        if block.startswith(mark):
            return encoding
    even, odd = block[:2000:2].count(0), block[1:2000:2].count(0)
    if max(even, odd) > len(block[:2000]) / 8 and min(even, odd) < max(even, odd) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    while block and block.isascii():
        block = file.read(1 << 20)
    block += file.read(1 << 20)
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(block)
    undecoded = len(UNDECODED.findall(text))
    if len(text) - len(text.encode("ascii", "ignore")) >= 2 * undecoded:
        return "utf-8"
    # Western text has an accent here and there. Other alphabets fill whole words with high bytes.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", block)]
    if sum(run for run in runs if run >= 3) > sum(runs) / 2:
        raise InputError(
            f"{name} is neither UTF-8, UTF-16 nor Windows-1252 text. Save it as UTF-8, or name "
            f"its encoding, as in '{name}#encoding=gb18030'."
        )
    return "cp1252"
