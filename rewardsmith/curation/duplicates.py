"""Removes duplicates, near-duplicates and templates from the whole pool.

Prompts that share a key are candidates. They are then taken in an order that follows from their
content, and a copy is dropped only for being close to a prompt that was kept. So nothing chains,
and the order of the input does not matter. A template that too many prompts fill loses them all.
"""

import zlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from rewardsmith.curation import decisions, sketches
from rewardsmith.curation.decisions import MEMBER
from rewardsmith.curation.screen import ISO_DATE
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Drop
from rewardsmith.text import tokens as tk
from rewardsmith.text.minhash import Banding, jaccard
from rewardsmith.text.tokens import Array

NAME = "name"
"""An optional column: what the evidence calls a kept prompt, in place of its id."""
_ROWS_PER_BUCKET = 60_000
# Kept prompts that one is compared with under one key. Only a template fills a key beyond this.
_COMPARISONS = 256
_OLDEST_FIRST = ("is_new", "date", "is_plain", "id", "spelling")


@dataclass(frozen=True)
class Rules:
    threshold: float
    """The Jaccard similarity from which a prompt is a copy."""
    max_per_template: int | None
    """With None, a template may have any number of prompts."""


def bucket_count(rows: int) -> int:
    return 1 + rows // _ROWS_PER_BUCKET


def _id_keys(ids: pa.ChunkedArray) -> Array:
    digits = "".join(id[:16] for id in ids.to_pylist())
    return np.frombuffer(bytes.fromhex(digits), ">u8").astype(np.uint64)


def keys_of(prompts: pa.Table, rules: Rules, is_new: bool) -> pa.Table:
    """Lists each prompt's keys: its id, its MinHash bands and, if it is new, its opening."""
    tokens = tk.tokenize(prompts["text"])
    parts = [
        (_id_keys(prompts["id"]), np.arange(len(prompts))),
        sketches.band_keys(tokens, Banding.for_threshold(rules.threshold)),
    ]
    first_template = sum(len(keys) for keys, _ in parts)
    if is_new and rules.max_per_template:
        parts.append(sketches.template_keys(tokens))
    keys, rows = (np.concatenate(column) for column in zip(*parts, strict=True))
    members, is_template = prompts[MEMBER].to_numpy()[rows], np.arange(len(keys)) >= first_template
    return pa.table({"key": keys, MEMBER: members, "is_template": is_template})


def shared_keys(keys: pa.Table, rules: Rules) -> pa.Table:
    """Keeps the rows whose key enough others have, sorted by key."""
    order = np.argsort(keys["key"].to_numpy())
    _, counts = np.unique(keys["key"].to_numpy()[order], return_counts=True)
    needed = np.where(keys["is_template"].to_numpy()[order], rules.max_per_template or 0, 1)
    return keys.take(order[np.repeat(counts, counts) > needed])


def candidates(shared: pa.Table) -> Array:
    """Lists, in order, the members that share a band or an id."""
    return np.unique(shared[MEMBER].to_numpy()[~shared["is_template"].to_numpy()])


def sketch(prompts: pa.Table, is_new: bool) -> pa.Table:
    """Reduces candidates to what deciding needs: their shingles, and which of two goes first."""
    shingles, offsets = tk.shingle_sets(tk.tokenize(prompts["text"]))
    dated = pc.match_substring_regex(prompts["date"], ISO_DATE)
    names = (prompts[name].to_pylist() for name in ("text", "source", "source_id"))
    spellings = ("\0".join(map(str, parts)).encode() for parts in zip(*names, strict=True))
    return pa.table(
        {
            "is_new": pa.repeat(is_new, len(prompts)),
            "date": pc.if_else(dated, prompts["date"], None),
            "is_plain": prompts["instructions"].is_null(),
            "id": prompts["id"],
            "spelling": pa.array(map(zlib.crc32, spellings), pa.uint32()),
            "shingles": pa.LargeListArray.from_arrays(offsets, shingles.copy()),
        }
        | ({NAME: prompts[NAME]} if NAME in prompts.column_names else {})
    )


@njit(cache=True)
def _survivors(
    order: Array,
    is_new: Array,
    ids: Array,
    groups: tuple[Array, Array, Array],
    sets: tuple[Array, Array],
    threshold: float,
) -> tuple[Array, Array]:
    """Finds for each prompt the kept one that displaces it (-1 for none), and their Jaccard."""
    (groups_of, first_group, first_slot), (shingles, offsets) = groups, sets
    kept, filled = np.empty(len(groups_of), np.int32), np.zeros(len(first_slot), np.int32)
    displacer, similarity = np.full(len(order), -1, np.int64), np.zeros(len(order))
    compared, rank = np.full(len(order), -1, np.int64), np.argsort(order)
    for prompt in order:
        mine = shingles[offsets[prompt] : offsets[prompt + 1]]
        for group in groups_of[
            first_group[prompt] : first_group[prompt + 1] if is_new[prompt] else 0
        ]:
            for other in kept[
                first_slot[group] : first_slot[group] + min(filled[group], _COMPARISONS)
            ]:
                theirs = shingles[offsets[other] : offsets[other + 1]]
                if (
                    compared[other] == prompt
                    or min(len(mine), len(theirs)) < threshold * max(len(mine), len(theirs)) - 1e-9
                ):
                    continue
                compared[other] = prompt
                score = 1.0 if ids[prompt] == ids[other] else jaccard(mine, theirs)
                if score >= threshold and (
                    displacer[prompt] < 0 or rank[other] < rank[displacer[prompt]]
                ):
                    displacer[prompt], similarity[prompt] = other, score
        if displacer[prompt] < 0:
            for group in groups_of[first_group[prompt] : first_group[prompt + 1]]:
                kept[first_slot[group] + filled[group]] = prompt
                filled[group] += 1
    return displacer, similarity


def _grouped(keys: Array, rows: Array, count: int) -> tuple[Array, Array, Array]:
    """Turns runs of keys into each prompt's groups, where those start, and each group's slots."""
    opens = np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)]
    groups = (np.cumsum(opens, dtype=np.int32) - 1)[np.argsort(rows, kind="stable")]
    return (
        groups,
        np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=count))]),
        np.flatnonzero(opens),
    )


def _copies(shared: pa.Table, sketched: pa.Table, threshold: float) -> tuple[Array, list[Drop]]:
    """Finds the members that a kept prompt displaces, and says why."""
    members, rows = np.unique(shared[MEMBER].to_numpy(), return_inverse=True)
    if not len(members):
        return members, []
    is_new, ids = sketched["is_new"].to_numpy(), _id_keys(sketched["id"])
    sets = sketched.combine_chunks()["shingles"].chunk(0)  # a table is copied only if it has to be
    # The oldest copy survives, so that a prompt seen before the cut-off is never fresh.
    order = pc.sort_indices(sketched, [(name, "ascending") for name in _OLDEST_FIRST])
    displacer, similarity = _survivors(
        order.to_numpy().astype(np.int64),
        is_new,
        ids,
        _grouped(shared["key"].to_numpy(), rows, len(members)),
        (sets.values.to_numpy(), sets.offsets.to_numpy()),
        threshold,
    )
    losers, drops = np.flatnonzero(displacer >= 0), []
    names = sketched[NAME if NAME in sketched.column_names else "id"]
    winners = names.take(displacer[losers]).to_pylist()
    for prompt, winner in zip(losers.tolist(), winners, strict=True):
        if ids[prompt] == ids[displacer[prompt]]:
            reason, evidence = "duplicate", f"the same text as {winner}"
        else:
            reason, evidence = "near_duplicate", f"Jaccard {similarity[prompt]:.2f} with {winner}"
        drops.append(Drop(reason if is_new[displacer[prompt]] else "used_before", evidence))
    return members[losers], drops


def _templates(shared: pa.Table, most: int) -> tuple[Array, list[Drop], Array]:
    """Finds the members of families that are too large, a drop for each size, and each one's."""
    _, family, sizes = np.unique(shared["key"].to_numpy(), return_inverse=True, return_counts=True)
    goes = sizes[family] > most
    sizes, picks = np.unique(sizes[family][goes], return_inverse=True)
    drops = [
        Drop("template", f"{size} prompts open with the same {sketches.TEMPLATE_TOKENS} tokens")
        for size in sizes
    ]
    return shared[MEMBER].to_numpy()[goes], drops, picks


def decide(shared: pa.Table, sketched: pa.Table, rules: Rules) -> pa.Table:
    """Decides which prompts go. `sketched` has a row for each of the `candidates`, in order."""
    is_template, members = shared["is_template"].to_numpy(), shared[MEMBER].to_numpy()
    copies, copy_drops = _copies(shared.filter(~is_template), sketched, rules.threshold)
    counted = shared.filter(is_template & ~np.isin(members, copies))
    filled, template_drops, picks = _templates(counted, rules.max_per_template or 0)
    picks = np.concatenate([np.arange(len(copies)), len(copies) + picks])
    drops = arrow.to_table(Drop, copy_drops + template_drops).to_struct_array().combine_chunks()
    return decisions.table(np.concatenate([copies, filled]), drop=drops.take(picks))
