"""Reads and writes paths and fsspec URLs alike. A file appears whole or not at all."""

import hashlib
import io
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

import fsspec
import platformdirs
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

from rewardsmith.errors import InputError, RewardsmithError, first_line, is_full_disk, unforeseen

_LOCAL = LocalFileSystem()
_PROTOCOL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+(://|::)")
_PARTIAL = ".partial"
GLANCE = 1 << 20
"""The `read_ahead` for a look at one part of a file. s3fs would fetch 50 MB."""
# SFTP hands every option to paramiko, which refuses one that it does not know.
_TAKE_NO_OPTIONS = ("http:", "https:", "hf:", "sftp:", "ssh:")
_STAMP_KEYS = ("size", "mtime", "created", "ETag", "etag", "blob_id")


def is_local(url: str) -> bool:
    return url.startswith("file://") or not _PROTOCOL.match(url)


def absolute(url: str | os.PathLike[str], base: str | None = None) -> str:
    """Returns a URL that means the same in every process. Relative paths start from `base`."""
    text = os.fspath(url)
    if not is_local(text):
        return text.rstrip("/")
    path = os.path.expanduser(text.removeprefix("file://"))
    if base is not None and not os.path.isabs(path):
        return absolute(join(base, path))
    return os.path.abspath(path)


def join(url: str, *names: str) -> str:
    return "/".join([url.rstrip("/"), *names])


def parent(url: str) -> str:
    return url.rpartition("/")[0] or "/"


def basename(url: str) -> str:
    return url.rpartition("/")[2]


def filesystem(url: str) -> tuple[Any, str]:
    """Returns the fsspec file system of a URL, and the path within it."""
    if is_local(url):
        return _LOCAL, url
    # Other processes add files all the time, so a remembered listing would be wrong.
    options = {} if url.startswith(_TAKE_NO_OPTIONS) else {"use_listings_cache": False}
    return cast(tuple[Any, str], fsspec.core.url_to_fs(url, **options))


@contextmanager
def checking_address(url: object) -> Iterator[None]:
    """Reports any error at first contact as a bad address, as each back end has its own kinds."""
    try:
        yield
    except RewardsmithError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        if is_full_disk(cause):
            raise unforeseen(cause, f"Cannot write {url}: ") from error
        raise InputError(
            f"Cannot use {url}: {cause}. Check the address and your access."
        ) from error


def exists(url: str) -> bool:
    if is_local(url):  # fsspec's local test answers False to any exception, Ctrl-C included
        return os.path.exists(url)
    system, path = filesystem(url)
    return bool(system.exists(path))


def is_folder(url: str) -> bool:
    system, path = filesystem(url)
    return bool(system.isdir(path))


def names_in(url: str) -> list[str]:
    """Lists the finished entries of a folder, sorted. A missing folder has none."""
    system, path = filesystem(url)
    try:
        names = [basename(entry.rstrip("/")) for entry in system.ls(path, detail=False)]
    except FileNotFoundError:
        return []
    return sorted(name for name in names if not name.endswith(_PARTIAL))


def remove(url: str) -> None:
    """Removes a file, a folder, or a link and not its target, if there is one."""
    # fsspec's own `rm` reads brackets in a name as a pattern.
    system, path = filesystem(url)
    if not is_local(url):
        for name in system.find(path):
            with suppress(FileNotFoundError):
                system.rm_file(name)
        return
    with suppress(FileNotFoundError):
        is_tree = os.path.isdir(path) and not os.path.islink(path)
        shutil.rmtree(path) if is_tree else os.remove(path)


def remove_file(url: str) -> None:
    """Removes a file if there is one. On a store that takes one request, where `remove` lists."""
    system, path = filesystem(url)
    with suppress(FileNotFoundError):
        system.rm_file(path)


def remove_partial(folder: str, prefix: str = "") -> None:
    """Removes what killed runs were writing. Only a local folder holds such files."""
    for path in Path(folder).glob(f".*{_PARTIAL}") if is_local(folder) else ():
        if re.fullmatch(rf"\.{re.escape(prefix)}[0-9a-f]{{32}}", path.stem):
            remove(str(path))


def open_read(url: str, read_ahead: int | None = None) -> IO[bytes]:
    """Opens a file. From a store, each request fetches `read_ahead` bytes more than is read."""
    if is_local(url):
        return open(url, "rb")
    system, path = filesystem(url)
    file = system.open(path, "rb", block_size=read_ahead)
    if getattr(file, "size", 0) is None:
        file.close()
        raise InputError(f"{url.partition('?')[0]} does not say how long it is. Download it first.")
    # Remote files lack parts of the file interface, such as a limit on `readline`.
    buffered: Any = file if isinstance(file, io.BufferedIOBase) else io.BufferedReader(file)
    return cast(IO[bytes], buffered)


@contextmanager
def draft_of(path: str, prefix: str = "") -> Iterator[str]:
    """Yields a hidden local path, and renames the file or folder there to `path` on success."""
    os.makedirs(parent(path), exist_ok=True)
    draft = join(parent(path), f".{prefix}{uuid.uuid4().hex}{_PARTIAL}")
    try:
        yield draft
        os.replace(draft, path)
    except BaseException as error:
        with suppress(OSError):
            remove(draft)
        if isinstance(error, OSError) and error.filename == draft:  # no name that the user knows
            raise OSError(error.errno, error.strerror, path) from None
        raise


@contextmanager
def open_write(url: str) -> Iterator[IO[bytes]]:
    """Opens a file that takes its name only when the block ends without an error."""
    if not is_local(url):
        # An upload that is cut off can be committed on close, so finish the file before it starts.
        system, path = filesystem(url)
        with tempfile.TemporaryDirectory() as scratch:
            with open(join(scratch, "upload"), "wb") as spool:
                yield spool
            system.put_file(spool.name, path)
        return
    if os.path.islink(url):
        raise InputError(f"{url} is a link, and was left alone. Move it away, or write elsewhere.")
    with draft_of(url) as draft, open(draft, "wb") as file:
        yield file


def read_bytes(url: str, start: int | None = None, stop: int | None = None) -> bytes:
    system, path = filesystem(url)
    return bytes(system.cat_file(path, start=start, end=stop))


def write_bytes(url: str, content: bytes) -> None:
    with open_write(url) as file:
        file.write(content)


def copy(source: str, target: str) -> None:
    with open_read(source) as reader, open_write(target) as writer:
        shutil.copyfileobj(reader, writer)


def sha256(url: str) -> str:
    with open_read(url) as file:
        return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def size(url: str) -> int:
    system, path = filesystem(url)
    return int(system.size(path) or 0)


def stamp(url: str) -> tuple[str, ...]:
    """Returns a value that changes when the file does, and is cheap to read."""
    system, path = filesystem(url)
    about = system.info(path)
    # Mirrors of one web address can each have their own dates and tags.
    keys = ("size",) if url.startswith("http") else _STAMP_KEYS
    return tuple(str(about.get(key)) for key in keys)


def visible_files(folder: str) -> list[str]:
    """Lists the relative paths of a local folder's files, without the hidden ones."""
    paths = sorted(path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return [str(path) for path in paths if not any(part[0] == "." for part in path.parts)]


def folder_sha256(folder: str, except_suffixes: tuple[str, ...] = ()) -> str:
    """Returns one digest for the names and contents of a local folder's visible files."""
    names = (name for name in visible_files(folder) if Path(name).suffix not in except_suffixes)
    listing = "".join(f"{sha256(join(folder, name))} {name}\n" for name in names)
    return hashlib.sha256(listing.encode("utf-8", "replace")).hexdigest()


def read_json(url: str) -> Any:
    return json.loads(read_bytes(url))


def read_json_or_none(url: str) -> Any:
    """Returns a stored value, or None if it is absent or damaged and has to be made again."""
    try:
        return read_json(url)
    except (FileNotFoundError, ValueError):
        return None


def json_text(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def write_json(url: str, value: object) -> None:
    write_bytes(url, json_text(value).encode())


def read_table(url: str, columns: list[str] | None = None) -> pa.Table:
    with open_read(url) as file:
        return pq.ParquetFile(file, page_checksum_verification=True).read(
            columns, use_threads=False
        )


def write_table(url: str, table: pa.Table, **options: Any) -> None:
    with open_write(url) as file:
        pq.write_table(table, file, write_page_checksum=True, **options)


def user_cache() -> str:
    """Returns the folder for what speeds up later runs, and replies that a full disk refused."""
    if chosen := os.environ.get("REWARDSMITH_CACHE"):
        return absolute(chosen)
    # It can hold paid replies, so one at the Linux place stays in use on every platform.
    linux = join(absolute(os.environ.get("XDG_CACHE_HOME") or "~/.cache"), "rewardsmith")
    return linux if is_folder(linux) else platformdirs.user_cache_dir("rewardsmith", False)
