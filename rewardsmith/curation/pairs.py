"""Finds the prompts that share a key, and the pairs among them that are copies or near-copies.

Both work on tables that come sorted by key. Any range of keys can be handled on its own.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from rewardsmith.curation import sketches
from rewardsmith.curation.decisions import KEY, MEMBER
from rewardsmith.curation.sketches import RANK_BYTES
from rewardsmith.text.kernels import kernel
from rewardsmith.text.tokens import Array

COMPARISONS = 256
"""The kept prompts that one is compared with under one key. A key with more prompts is crowded."""
_PAIRS_AT_A_TIME = 50_000


def group_bounds(keys: Array) -> Array:
    """Gives the positions at which each key starts, and the end."""
    changes = np.flatnonzero(keys[1:] != keys[:-1]) + 1
    return np.concatenate([[0], changes, [len(keys)]] if len(keys) else [[0]])


def _by_group(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Cuts tables anew, so that only a crowded key is cut, and each of its parts is crowded."""
    carried = None
    for table in tables:
        if carried is not None:
            ending = int(
                np.searchsorted(table[KEY].to_numpy(), carried[KEY].to_numpy()[0], "right")
            )
            carried, table = pa.concat_tables([carried, table[:ending]]), table[ending:]
            if len(table):
                yield carried
            else:
                table = carried
        if len(table):
            keys = table[KEY].to_numpy()
            last = len(keys) - int(np.searchsorted(keys, keys[-1]))
            cut = len(keys) - (last if last <= 2 * (COMPARISONS + 1) else COMPARISONS + 1)
            carried = table.take(pa.arange(cut, len(table)))
            yield table[:cut]
    if carried is not None:
        yield carried


def shared_keys(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Keeps the rows whose key another has, and says whether it is crowded or all of one text."""
    for table in filter(len, _by_group(tables)):
        bounds, texts = group_bounds(table[KEY].to_numpy()), table["text"].to_numpy()
        sizes = np.diff(bounds)
        is_one = np.minimum.reduceat(texts, bounds[:-1]) == np.maximum.reduceat(texts, bounds[:-1])
        is_shared = sizes > 1
        shared = table.select([MEMBER, KEY]).filter(np.repeat(is_shared, sizes))
        is_crowded = sizes > COMPARISONS
        for name, flags in {"is_crowded": is_crowded, "is_one_text": is_one & ~is_crowded}.items():
            column = pa.array(np.repeat(flags[is_shared], sizes[is_shared]))
            shared = shared.append_column(name, column)
        yield shared


@kernel
def _pairs(
    words: Array, starts: Array, keys: Array, bounds: Array, threshold: float
) -> tuple[Array, Array, int]:
    """Compares within groups until it has enough pairs. Also returns how many groups it did."""
    room = _PAIRS_AT_A_TIME + COMPARISONS**2
    pairs, scores, count = np.empty((room, 2), np.int64), np.empty(room), 0
    order, rivals = np.empty(COMPARISONS, np.int64), np.empty(COMPARISONS, np.int64)
    for group in range(len(bounds) - 1):
        if count >= _PAIRS_AT_A_TIME:
            return pairs[:count], scores[:count], group
        size, held = bounds[group + 1] - bounds[group], 0
        for k in range(size):
            row = bounds[group] + k
            while k and sketches.precedes(words, starts[row], starts[order[k - 1]]):
                order[k], k = order[k - 1], k - 1
            order[k] = row
        for row in order[:size]:
            new, is_twin = starts[row], False
            for other in rivals[: held if sketches.is_new(words, new) else 0]:
                old = starts[other]
                if not sketches.may_be_similar(words, new, old, threshold):
                    continue
                is_twin |= sketches.are_twins(words, new, old)
                # A pair may share many keys, and is reported under one.
                if sketches.least_shared_key(words, new, old) == keys[row]:
                    scores[count] = sketches.similarity(words, new, old, threshold)
                    pairs[count, 0], pairs[count, 1] = row, other
                    count += scores[count] >= threshold
            # Whether its twin stays or goes, a later copy goes, and so it displaces nothing.
            if not is_twin:
                rivals[held], held = row, held + 1
    return pairs[:count], scores[:count], len(bounds) - 1


def _ranked(prompts: Array, others: Array, **columns: object) -> pa.Table:
    both = np.hstack([prompts, others])
    keys = pa.Array.from_buffers(pa.binary(2 * RANK_BYTES), len(both), [None, pa.py_buffer(both)])
    return pa.table({KEY: keys, **columns})


def similar_pairs(tables: Iterable[pa.Table], threshold: float) -> Iterator[pa.Table]:
    """Gives a row for each prompt and earlier prompt that are similar, keyed by their two ranks.

    A row that is marked `is_deferred` is not compared here. It is passed on with its sketch.
    """
    for table in filter(len, _by_group(tables)):
        if len(deferred := table.filter(table["is_deferred"])):
            ranks = sketches.rank_bytes(*sketches.unpack(deferred["sketch"]))
            cells = {name: deferred[name] for name in ("name", "sketch", "source")}
            yield _ranked(ranks, ranks, **cells, similarity=pa.nulls(len(ranks), pa.float64()))
        rows = np.flatnonzero(~table["is_deferred"].to_numpy())
        words, starts = sketches.unpack(table["sketch"])
        keys, starts = table[KEY].to_numpy()[rows], starts[rows]
        bounds = group_bounds(keys)
        while len(bounds) > 1:
            pairs, scores, done = _pairs(words, starts, keys, bounds, threshold)
            bounds = bounds[done:]
            yield _ranked(
                *(sketches.rank_bytes(words, starts[side]) for side in pairs.T),
                name=table["name"].take(rows[pairs[:, 1]]),
                sketch=pa.nulls(len(pairs), pa.large_binary()),
                source=pa.nulls(len(pairs), pa.int32()),
                similarity=scores,
            )
