"""Opens a file through its compression and its text encoding."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any, Literal

import chardet
import pyarrow as pa

from rewardsmith.errors import InputError, first_line
from rewardsmith.sources.locate import Location
from rewardsmith.sources.raw import MAX_ROW_BYTES, cut_off, too_large
from rewardsmith.storage import files

Container = Literal["jsonl", "json", "csv", "xlsx", "parquet", "arrow", "text", "hub"]
CODECS: dict[str | None, Callable[[Any, str], Any]] = {
    None: lambda file, mode: file,
    "gzip": lambda file, mode: gzip.GzipFile("", mode, 6, file, mtime=0),
    "bzip2": bz2.open,
    "xz": lzma.open,
    # Arrow's codec notices a cut-off stream, which the zstandard package and fsspec let pass.
    "zstd": lambda file, mode: (
        io.BufferedReader(pa.CompressedInputStream(file, "zstd"))
        if mode == "rb"
        else pa.CompressedOutputStream(file, "zstd")
    ),
}
UNDECODED = re.compile("[\udc80-\udcff]")
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid, UnicodeError)
_SAMPLE_BYTES = 100_000
# A lone £ or ï fits any code page about equally. A Czech or Polish sentence wins by 0.07 or more.
_WESTERN_ODDS = 0.03


@dataclass(frozen=True, kw_only=True)
class DataFile(Location):
    """A file with how it is stored, as far as its first bytes and rows show."""

    stamp: object
    """Tells the file as it was when the run first looked from any later state."""
    container: Container
    compression: str | None = None
    encoding: str = "utf-8"
    newline: str = ""
    delimiter: str | None = None
    is_padded: bool = False
    """Whether spaces follow the delimiter."""
    sheets: tuple[str, ...] = ()
    unread_sheets: tuple[str, ...] = ()

    @property
    def is_table(self) -> bool:
        return self.container in ("csv", "xlsx")

    def describe(self) -> str:
        details = [
            self.container if self.delimiter != "\t" else "tsv",
            f"separated by '{self.delimiter}'" if self.delimiter not in (None, ",", "\t") else "",
            self.encoding if self.encoding != "utf-8" else "",
            self.compression,
            *(f"without sheet '{sheet}'" for sheet in self.unread_sheets),
        ]
        return ", ".join(filter(None, details))

    def warnings(self) -> Iterator[str]:
        for sheet in self.unread_sheets:
            yield (
                f"Sheet '{sheet}' of {self.name} was not read, and is in no result. If it holds "
                "prompts, head their column as in the other sheets."
            )

    def require_unchanged(self) -> None:
        """Refuses a file that changed during the run, whose results would describe no one file."""
        if self.current_stamp() != self.stamp:
            raise InputError(
                f"{self.name} changed while it was being read. Run the command again when nothing "
                "writes to it."
            )

    @contextmanager
    def open_bytes(self, read_ahead: int | None = None) -> Iterator[IO[bytes]]:
        """Opens the file through its compression."""
        try:
            snapshot = self.snapshot
            with snapshot.open() if snapshot else files.open_read(self.url, read_ahead) as stream:
                yield CODECS[self.compression](stream, "rb")
        except (*_DAMAGE, OSError) as error:
            # Decoders report damage as an OSError too, but without the system's number.
            if not isinstance(error, OSError) or error.errno is None:
                raise cut_off(self.name, first_line(error, 80)) from error
            if error.filename != self.url:
                raise
            raise InputError(
                f"Cannot open {self.name}: {error.strerror}. Check the path and its access."
            ) from error

    @contextmanager
    def open_text(self, read_ahead: int | None = None) -> Iterator[IO[str]]:
        """Opens text with its line ends kept. A byte that does not decode matches `UNDECODED`."""
        with self.open_bytes(read_ahead) as stream:
            yield io.TextIOWrapper(stream, self.encoding, "surrogateescape", self.newline)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yields each line of text with its number."""
        with self.open_text() as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES + 1), ""), 1):
                if len(line) > MAX_ROW_BYTES:
                    raise too_large(f"{self.name}, line {number}")
                yield number, line


def encoding_of(file: IO[bytes]) -> str:
    """Names the encoding. Lines of ASCII are left out, as they would drown the others."""
    head = sample = file.read(_SAMPLE_BYTES)
    if b"\0" not in head:  # as in UTF-16, whose lines cannot be cut at a byte
        blocks = chain([head], iter(lambda: file.read(_SAMPLE_BYTES), b""))
        joined = b"".join(islice((block for block in blocks if not block.isascii()), 10))
        sample = b"".join(line for line in joined.splitlines(True) if not line.isascii()) or head
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["koi8-r", "koi8-u"],  # which take × and ÷ for letters
        compat_names=False,
    )
    best = max(guesses, key=lambda g: g["confidence"] + _WESTERN_ODDS * (g["encoding"] == "cp1252"))
    name = best["encoding"] or "utf-8"
    # One damaged byte makes chardet take UTF-8 for a code page, which would garble every row.
    text = sample.decode(errors="surrogateescape")
    is_utf8 = 2 * len(UNDECODED.findall(text)) <= len(text) - len(text.encode("ascii", "ignore"))
    return "utf-8" if is_utf8 and not name.startswith("utf") else name
