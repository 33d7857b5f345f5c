"""Paths and URLs behind one small interface, with writes that appear whole or not at all."""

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
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

from rewardsmith.errors import InputError, RewardsmithError, first_line, is_full_disk, unforeseen

_PROTOCOL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+(://|::)")
_PARTIAL = ".partial"
_STAMP_KEYS = ("size", "mtime", "created", "ETag", "etag", "blob_id")


def is_local(url: str) -> bool:
    return url.startswith("file://") or not _PROTOCOL.match(url)


def absolute(url: str | os.PathLike[str], base: str | None = None) -> str:
    """A URL that means the same in every process. Relative paths start from `base`."""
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
    if is_local(url):
        return LocalFileSystem(), url
    # Other processes add files all the time, so a remembered listing would be wrong.
    options = {} if url.startswith(("http:", "https:", "hf:")) else {"use_listings_cache": False}
    found, path = fsspec.core.url_to_fs(url, **options)
    return found, path


@contextmanager
def checking_address(url: object) -> Iterator[None]:
    """Each fsspec back end has errors of its own. At first contact they all mean a bad address."""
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
    if is_local(url):
        return os.path.exists(url)
    found, path = filesystem(url)
    return bool(found.exists(path))


def names_in(url: str) -> list[str]:
    """The finished entries of a folder, sorted. A missing folder has none."""
    found, path = filesystem(url)
    try:
        names = [basename(entry.rstrip("/")) for entry in found.ls(path, detail=False)]
    except FileNotFoundError:
        return []
    return sorted(name for name in names if not name.endswith(_PARTIAL))


def remove(url: str) -> None:
    """A file, a folder, or a link and not its target. fsspec reads brackets as a pattern."""
    found, path = filesystem(url)
    if is_local(url):
        with suppress(FileNotFoundError):
            is_folder = os.path.isdir(path) and not os.path.islink(path)
            shutil.rmtree(path) if is_folder else os.remove(path)
        return
    for name in found.find(path):
        with suppress(FileNotFoundError):
            found.rm_file(name)


def remove_partial(folder: str, prefix: str = "") -> None:
    """Clear away what killed runs were writing. Only a local folder holds such files."""
    for path in Path(folder).glob(f".*{_PARTIAL}") if is_local(folder) else ():
        if re.fullmatch(rf"\.{re.escape(prefix)}[0-9a-f]{{32}}", path.stem):
            remove(str(path))


def open_read(url: str) -> IO[bytes]:
    if is_local(url):
        return open(url, "rb")
    found, path = filesystem(url)
    file = found.open(path, "rb")
    if getattr(file, "size", 0) is None:
        file.close()
        raise InputError(f"{url.partition('?')[0]} does not say how long it is. Download it first.")
    # Remote files lack parts of the file interface, such as a limit on `readline`.
    whole: Any = file if isinstance(file, io.BufferedIOBase) else io.BufferedReader(file)
    return cast(IO[bytes], whole)


@contextmanager
def open_write(url: str) -> Iterator[IO[bytes]]:
    """A file that takes its name only when the block ends without an error."""
    if not is_local(url):
        # An upload that is cut off can be committed on close, so finish the file before it starts.
        found, path = filesystem(url)
        with tempfile.TemporaryDirectory() as scratch:
            with open(join(scratch, "upload"), "wb") as spool:
                yield spool
            found.put_file(spool.name, path)
        return
    if os.path.islink(url):
        raise InputError(f"{url} is a link, and was left alone. Move it away, or write elsewhere.")
    os.makedirs(parent(url), exist_ok=True)
    partial = join(parent(url), f".{uuid.uuid4().hex}{_PARTIAL}")
    try:
        with open(partial, "wb") as file:
            yield file
        os.replace(partial, url)
    except OSError as error:
        if error.filename == partial:  # a name that means nothing to the user
            raise OSError(error.errno, error.strerror, url) from None
        raise
    finally:
        with suppress(OSError):
            os.remove(partial)


def read_bytes(url: str) -> bytes:
    if is_local(url):
        with open(url, "rb") as file:
            return file.read()
    found, path = filesystem(url)
    return bytes(found.cat_file(path))


def write_bytes(url: str, content: bytes) -> None:
    with open_write(url) as file:
        file.write(content)


def copy(source: str, target: str) -> None:
    with open_read(source) as reader, open_write(target) as writer:
        shutil.copyfileobj(reader, writer)


def sha256(url: str) -> str:
    state = hashlib.sha256()
    with open_read(url) as file:
        while block := file.read(1 << 20):
            state.update(block)
    return state.hexdigest()


def stamp(url: str) -> tuple[str, ...]:
    """Changes when a file does, and is cheap to read."""
    found, path = filesystem(url)
    about = found.info(path)
    # Mirrors of one web address can each have their own dates and tags.
    keys = ("size",) if url.startswith("http") else _STAMP_KEYS
    return tuple(str(about.get(key)) for key in keys)


def visible_files(folder: str) -> list[str]:
    """The paths within a local folder."""
    paths = sorted(path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return [str(path) for path in paths if not any(part[0] == "." for part in path.parts)]


def folder_sha256(folder: str, except_suffixes: tuple[str, ...] = ()) -> str:
    """One digest for the names and contents of a local folder's visible files."""
    names = (name for name in visible_files(folder) if Path(name).suffix not in except_suffixes)
    listing = "".join(f"{sha256(join(folder, name))} {name}\n" for name in names)
    return hashlib.sha256(listing.encode("utf-8", "replace")).hexdigest()


def read_json(url: str) -> Any:
    return json.loads(read_bytes(url))


def read_json_or_none(url: str) -> Any:
    """A stored value, or None if it is absent or damaged and has to be made again."""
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
    """It holds what speeds up later runs, and replies that a work folder could not take."""
    if chosen := os.environ.get("REWARDSMITH_CACHE"):
        return absolute(chosen)
    return join(absolute(os.environ.get("XDG_CACHE_HOME") or "~/.cache"), "rewardsmith")
