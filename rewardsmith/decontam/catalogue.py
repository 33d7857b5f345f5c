"""Builds all that the checks know of the evals, as arrays that processes can share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rewardsmith.decontam import corpus, near_duplicates, shingle_index
from rewardsmith.decontam.corpus import Corpus
from rewardsmith.decontam.holders import Chunks
from rewardsmith.decontam.near_duplicates import ShingleSets
from rewardsmith.decontam.shingle_index import ShingleIndex
from rewardsmith.schemas.records import Reference
from rewardsmith.storage import mapped
from rewardsmith.text import spelling
from rewardsmith.text import tokens as tk
from rewardsmith.text.tokens import Array, Packed


class Catalogue(NamedTuple):
    """The references, and the items: their distinct texts, of which several evals may hold one."""

    evals: Packed
    ids: Packed
    positions: Array
    """The references, by item. Item `i` has those from `starts[i]` to `starts[i + 1]`."""
    starts: Array
    corpus: Corpus
    shingles: ShingleIndex
    sets: ShingleSets

    def references_of(self, item: int) -> list[int]:
        found: list[int] = self.positions[self.starts[item] : self.starts[item + 1]].tolist()
        return found


def of_references(references: Sequence[Reference]) -> Catalogue:
    names = ("eval", "id", "text")
    columns = ([str(getattr(reference, name)) for reference in references] for name in names)
    return build(pa.table([*map(spelling.as_array, columns)], names))


def build(references: pa.Table) -> Catalogue:
    """Indexes a table of `Reference`s."""
    evals, ids = tk.pack(references["eval"]), tk.pack(references["id"])
    distinct = references["text"].combine_chunks().dictionary_encode()
    held = distinct.indices.to_numpy()
    texts, items = _entries(distinct.dictionary)
    del references, distinct
    mapped.release_memory()
    positions, starts = np.argsort(held, kind="stable"), np.append(0, np.cumsum(np.bincount(held)))
    chunks = Chunks(texts)
    weighed = corpus.build(texts, chunks, items)
    shingles = shingle_index.build(weighed, chunks)
    mapped.release_memory()
    sets = near_duplicates.sets_of(chunks)
    mapped.release_memory()
    return mapped.frozen(Catalogue(evals, ids, positions, starts, weighed, shingles, sets))


def _entries(items: pa.Array) -> tuple[Packed, Array]:
    """Lists each item, followed by its other spelling if it has one. Also gives each one's item."""
    others = {at: new.text for at, new in spelling.changes(items)}
    owners = np.append(np.arange(len(items)), [*others]).astype(np.int32)
    order = np.argsort(owners, kind="stable")
    texts = pa.concat_arrays([items, spelling.as_array([*others.values()])]).take(order)
    return tk.pack(texts), owners[order]
