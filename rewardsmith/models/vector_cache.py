"""Stores embeddings by their text, in immutable Parquet segments."""

import hashlib
import os
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rewardsmith.models import backlog, blocking
from rewardsmith.models.protocols import EncoderBackend, Vectors
from rewardsmith.storage import files

FORMAT_VERSION = 1
# About ten seconds of CPU time, which is the most that a kill can lose.
_SEGMENT_TEXTS = 512
_SEGMENT = re.compile(r"[0-9a-f]+-(\d+)\.parquet")

_Stored = NDArray[np.float16]


def _root(cache: str) -> str:
    return files.join(cache, f"vectors-v{FORMAT_VERSION}")


def stored_count(cache: str) -> int:
    """Counts the vectors that a cache holds, from the names of its segments alone."""
    folders = (files.join(_root(cache), name) for name in files.names_in(_root(cache)))
    names = (name for folder in folders for name in files.names_in(folder))
    return sum(int(found[1]) for name in names if (found := _SEGMENT.fullmatch(name)))


def copy(source: str, target: str) -> None:
    """Gives one cache the segments of another that it lacks."""
    for model in files.names_in(_root(source)):
        theirs, ours = (files.join(_root(cache), model) for cache in (source, target))
        for name in sorted(set(files.names_in(theirs)) - set(files.names_in(ours))):
            # A link in someone else's folder would put one of this user's files into a bundle.
            if _SEGMENT.fullmatch(name) and not os.path.islink(files.join(theirs, name)):
                files.copy(files.join(theirs, name), files.join(ours, name))


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode("utf-8", "replace")).digest()[:16]


class _Segments:
    """One folder of segments. Only their keys stay in memory."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._listed: set[str] = set()
        self._places: dict[bytes, tuple[str, int]] = {}

    def _note(self, name: str, keys: list[bytes]) -> None:
        self._listed.add(name)
        self._places.update((key, (name, row)) for row, key in enumerate(keys))

    def _column(self, name: str, column: str) -> list[bytes]:
        try:
            values = files.read_table(files.join(self._folder, name), [column])[column]
        except (pa.ArrowException, OSError, KeyError, ValueError):
            return []  # a damaged segment is a miss, and its texts are embedded again
        return list(values.to_pylist())

    def get(self, keys: Sequence[bytes]) -> dict[bytes, _Stored]:
        if any(key not in self._places for key in keys):
            for name in sorted(set(files.names_in(self._folder)) - self._listed):
                self._note(name, self._column(name, "key"))
        wanted: dict[str, list[tuple[bytes, int]]] = {}
        for key in keys:
            if place := self._places.get(key):
                wanted.setdefault(place[0], []).append((key, place[1]))
        found: dict[bytes, _Stored] = {}
        for name, rows in wanted.items():
            if vectors := self._column(name, "vector"):
                found |= {key: np.frombuffer(vectors[row], "<f2") for key, row in rows}
        return found

    def put(self, vectors: dict[bytes, _Stored]) -> None:
        if not vectors:
            return
        keys = list(vectors)
        name = f"{hashlib.sha256(b''.join(keys)).hexdigest()[:24]}-{len(keys)}.parquet"
        table = pa.table({"key": keys, "vector": [vectors[key].tobytes() for key in keys]})
        files.write_table(files.join(self._folder, name), table, compression="none")
        self._note(name, keys)


class CachedEncoder:
    """An encoder that embeds a text once. Every new vector ends up in each of `caches`."""

    def __init__(self, backend: EncoderBackend, model: str, caches: Sequence[str]) -> None:
        self._backend, self._model, self._caches = backend, model, caches
        self.embedded = 0
        """How many texts went to the model."""

    @cached_property
    def revision(self) -> str:
        """The model's commit, or a digest of its folder."""
        return self._backend.revision()

    @cached_property
    def _stores(self) -> list[_Segments]:
        """The model's folder in each cache. Two revisions never share one."""
        name = f"{files.basename(self._model)}-{self.revision[:12]}"
        return [_Segments(files.join(_root(cache), name)) for cache in self._caches]

    def encode(self, texts: Sequence[str]) -> Vectors:
        tidy = [" ".join(text.split()) for text in texts]
        keys = [_key(text) for text in tidy]
        text_of = dict(zip(keys, tidy, strict=True))
        known = self._stored(list(text_of))
        missing = sorted(text_of.keys() - known.keys(), key=lambda key: (len(text_of[key]), key))
        chunks = [missing[i : i + _SEGMENT_TEXTS] for i in range(0, len(missing), _SEGMENT_TEXTS)]
        # Workers that need the same texts start at different chunks and find each other's results.
        turn = os.getpid() % max(len(chunks), 1)
        with backlog.of([text_of[key] for key in missing]) as finished:
            for chunk in chunks[turn:] + chunks[:turn]:
                known |= self._stored(chunk)
                known |= self._embed({key: text_of[key] for key in chunk if key not in known})
                finished([text_of[key] for key in chunk])
        return np.array([known[key] for key in keys], dtype=np.float32)

    def _stored(self, keys: list[bytes]) -> dict[bytes, _Stored]:
        found = [store.get(keys) for store in self._stores]
        # The first folder wins, so that a work folder repeats its own results exactly.
        merged = {key: vector for held in reversed(found) for key, vector in held.items()}
        # It may be someone else's, so what it holds never reaches a cache that other runs share.
        for store, held in zip(self._stores[:1], found, strict=False):
            store.put({key: vector for key, vector in merged.items() if key not in held})
        return merged

    def _embed(self, texts: dict[bytes, str]) -> dict[bytes, _Stored]:
        if not texts:
            return {}
        # Rounded now, so that a fresh vector and a stored one give the same scores.
        vectors = blocking.run(self._backend.embed(list(texts.values()))).astype("<f2")
        made = dict(zip(texts, vectors, strict=True))
        self.embedded += len(made)
        for store in self._stores:
            store.put(made)
        return made
