"""Removes duplicates, near-duplicates and templates from the whole pool.

Prompts that share a key are candidates. They are then taken in an order that follows from their
content, and a copy is dropped only for being close to a prompt that was kept. So nothing chains,
and the order of the input does not matter. A template that too many prompts fill loses them all.

Prompts that look alike are still different prompts if their passages, earlier turns or gold
answers differ.
"""

import zlib
from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.curation import decisions, sketches, survivors
from rewardsmith.curation.decisions import MEMBER
from rewardsmith.curation.screen import ISO_DATE
from rewardsmith.curation.survivors import Sketches
from rewardsmith.schemas import arrow
from rewardsmith.schemas.curation import FURTHER_REPLY
from rewardsmith.schemas.records import Drop, Message, transcript
from rewardsmith.text import tokens as tk
from rewardsmith.text.minhash import Banding, band_keys
from rewardsmith.text.tokens import Array

NAME = "name"
"""An optional column: what the evidence calls a kept prompt, in place of its id."""
_ROWS_PER_BUCKET = 60_000
_OLDEST_FIRST = ("is_new", "date", "is_plain", "id", "spelling")


@dataclass(frozen=True)
class Rules:
    threshold: float | None
    """The Jaccard similarity from which a prompt is a copy. With None, only the same text is."""
    max_per_template: int | None
    """With None, a template may have any number of prompts."""
    keeps_near_copies: Set[str] = frozenset()
    """The sources that `threshold` spares."""
    keeps_templates: Set[str] = frozenset()
    """The sources that `max_per_template` spares."""
    has_replies: Set[str] = frozenset()
    """The sources whose rows are also read for their replies."""


def bucket_count(rows: int) -> int:
    return 1 + rows // _ROWS_PER_BUCKET


def _id_keys(ids: pa.ChunkedArray) -> Array:
    digits = "".join(id[:16] for id in ids.to_pylist())
    return np.frombuffer(bytes.fromhex(digits), ">u8").astype(np.uint64)


def _checksums(cells: pa.ChunkedArray, text_of: Callable[[Any], str] = str) -> Array:
    """Gives a number for the text of each cell, and 0 where there is none."""
    if cells.null_count == len(cells):
        return np.zeros(len(cells), np.uint32)
    texts = (" ".join(text_of(cell).split()) if cell else "" for cell in cells.to_pylist())
    return np.array([zlib.crc32(text.encode()) for text in texts], np.uint32)


def _answers(prompts: pa.Table) -> Array:
    return _checksums(prompts["gold"], str.casefold)


def _system(history: list[dict[str, Any]]) -> str:
    return " ".join(turn["content"] for turn in history if turn["role"] == "system")


def _exchanges(history: list[dict[str, Any]] | None) -> str:
    """Writes out the earlier turns without the system's, which a whole log may share."""
    return transcript([Message(**turn) for turn in history or () if turn["role"] != "system"], "")


def _outside(sources: Set[str], prompts: pa.Table) -> Array:
    is_in: Array = pc.is_in(prompts["source"], pa.array(sources, pa.string())).to_numpy()
    return ~is_in


def keys_of(prompts: pa.Table, rules: Rules, is_new: bool) -> pa.Table:
    """Lists each prompt's keys: its id, its MinHash bands and, if it is new, its opening."""
    tokens, earlier = tk.tokenize(prompts["text"]), _checksums(prompts["history"], _exchanges)
    parts = [(_id_keys(prompts["id"]), np.arange(len(prompts)))]
    if rules.threshold:
        keys, rows = band_keys(tokens, Banding.for_threshold(rules.threshold))
        is_compared = _outside(rules.keeps_near_copies if is_new else set(), prompts)[rows]
        parts.append((keys[is_compared], rows[is_compared]))
    first_template = sum(len(keys) for keys, _ in parts)
    if is_new and rules.max_per_template:
        keys, rows = sketches.template_keys(tokens)
        is_counted = _outside(rules.keeps_templates, prompts)[rows]
        parts.append(((keys ^ earlier[rows])[is_counted], rows[is_counted]))
    keys, rows = (np.concatenate(column) for column in zip(*parts, strict=True))
    return pa.table(
        {
            "key": keys,
            MEMBER: prompts[MEMBER].to_numpy()[rows],
            "is_template": np.arange(len(keys)) >= first_template,
            "answer": _answers(prompts)[rows],
        }
    )


def shared_keys(keys: pa.Table, rules: Rules) -> pa.Table:
    """Keeps the rows whose key enough others have, sorted by key."""
    order = np.argsort(keys["key"].to_numpy())
    _, counts = np.unique(keys["key"].to_numpy()[order], return_counts=True)
    needed = np.where(keys["is_template"].to_numpy()[order], rules.max_per_template or 0, 1)
    return keys.take(order[np.repeat(counts, counts) > needed])


def candidates(shared: pa.Table) -> Array:
    """Lists, in order, the members that share a band or an id."""
    return np.unique(shared[MEMBER].to_numpy()[~shared["is_template"].to_numpy()])


def _shingled(texts: pa.ChunkedArray | list[str]) -> pa.Array:
    shingles, offsets = tk.shingle_sets(tk.tokenize(texts))
    return pa.LargeListArray.from_arrays(offsets, shingles.copy())


def sketch(prompts: pa.Table, rules: Rules, is_new: bool) -> pa.Table:
    """Reduces candidates to what deciding needs: their shingles, and which of two goes first."""
    dated = pc.match_substring_regex(prompts["date"], ISO_DATE)
    names = (prompts[name].to_pylist() for name in ("text", "source", "source_id"))
    spellings = ("\0".join(map(str, parts)).encode() for parts in zip(*names, strict=True))
    setting = _checksums(prompts["passages"], " ".join) ^ _checksums(prompts["history"], _system)
    histories = prompts["history"].to_pylist()
    answering = pc.index_in(prompts["source"], pa.array(sorted(rules.has_replies), pa.string()))
    return pa.table(
        {
            "is_new": pa.repeat(is_new, len(prompts)),
            "date": pc.if_else(dated, prompts["date"], None),
            "is_plain": prompts["instructions"].is_null(),
            "id": prompts["id"],
            "spelling": pa.array(map(zlib.crc32, spellings), pa.uint32()),
            "shingles": _shingled(prompts["text"]),
            "exchanges": _shingled([_exchanges(turns) if turns else "" for turns in histories]),
            "setting": setting,
            "answer": _answers(prompts),
            "source": answering.fill_null(-1),
        }
        | ({NAME: prompts[NAME]} if NAME in prompts.column_names else {})
    )


def _compared_by(sketched: pa.Table) -> Sketches:
    table = sketched.combine_chunks()  # a table is copied only if it has to be
    lists = (table[name].chunk(0) for name in ("shingles", "exchanges"))
    shingles, exchanges = ((sets.values.to_numpy(), sets.offsets.to_numpy()) for sets in lists)
    is_new, settings, answers = (table[name].to_numpy() for name in ("is_new", "setting", "answer"))
    return Sketches(is_new, _id_keys(table["id"]), settings, answers, shingles, exchanges)


def _further_replies(prompts: Sketches, sources: Array, order: Array) -> Array:
    """Marks the rows that repeat an earlier row's prompt, within a source that has replies."""
    rows = order[(sources >= 0)[order] & prompts.is_new[order]]
    keys = np.rec.fromarrays([prompts.ids[rows], prompts.settings[rows], sources[rows]])
    is_further = np.zeros(len(order), bool)
    is_further[np.delete(rows, np.unique(keys, return_index=True)[1])] = True
    return is_further


def _copies(shared: pa.Table, sketched: pa.Table, threshold: float) -> tuple[Array, list[Drop]]:
    """Finds the members that a kept prompt displaces, and says why."""
    members, rows = np.unique(shared[MEMBER].to_numpy(), return_inverse=True)
    if not len(members):
        return members, []
    prompts = _compared_by(sketched)
    groups = survivors.grouped(shared["key"].to_numpy(), rows, len(members))
    # The oldest copy survives, so that a prompt seen before the cut-off is never fresh.
    indices = pc.sort_indices(sketched, [(name, "ascending") for name in _OLDEST_FIRST])
    order = indices.to_numpy().astype(np.int64)
    displacer, similarity = survivors.displacers(order, prompts, groups, threshold)
    is_further = _further_replies(prompts, sketched["source"].to_numpy(), order)
    losers, drops = np.flatnonzero(displacer >= 0), []
    names = sketched[NAME if NAME in sketched.column_names else "id"]
    for prompt, name in zip(
        losers.tolist(), names.take(displacer[losers]).to_pylist(), strict=True
    ):
        winner = displacer[prompt]
        if prompts.ids[prompt] == prompts.ids[winner]:
            reason, evidence = "duplicate", f"the same text as {name}"
        else:
            reason, evidence = "near_duplicate", f"Jaccard {similarity[prompt]:.2f} with {name}"
        if is_further[prompt]:
            drops.append(Drop(FURTHER_REPLY, "another row stands for this prompt and its replies"))
        else:
            drops.append(Drop(reason if prompts.is_new[winner] else "used_before", evidence))
    return members[losers], drops


def _templates(shared: pa.Table, most: int) -> tuple[Array, list[Drop], Array]:
    """Finds the members of families that are too large, a drop for each size, and each one's."""
    _, family, sizes = np.unique(shared["key"].to_numpy(), return_inverse=True, return_counts=True)
    answers = shared["answer"].to_numpy()
    pairs = np.unique(np.stack([family, answers])[:, answers > 0], axis=1)
    is_puzzle = (answers > 0) & (np.bincount(pairs[0], minlength=len(sizes)) > 1)[family]
    sizes = np.bincount(family[~is_puzzle], minlength=len(sizes))
    goes = (sizes[family] > most) & ~is_puzzle
    sizes, picks = np.unique(sizes[family][goes], return_inverse=True)
    drops = [
        Drop("template", f"{size} prompts open with the same {sketches.TEMPLATE_TOKENS} tokens")
        for size in sizes
    ]
    return shared[MEMBER].to_numpy()[goes], drops, picks


def decide(shared: pa.Table, sketched: pa.Table, rules: Rules) -> pa.Table:
    """Decides which prompts go. `sketched` has a row for each of the `candidates`, in order."""
    is_template, members = shared["is_template"].to_numpy(), shared[MEMBER].to_numpy()
    copies, copy_drops = _copies(shared.filter(~is_template), sketched, rules.threshold or 1.0)
    counted = shared.filter(is_template & ~np.isin(members, copies))
    filled, template_drops, picks = _templates(counted, rules.max_per_template or 0)
    picks = np.concatenate([np.arange(len(copies)), len(copies) + picks])
    drops = arrow.to_table(Drop, copy_drops + template_drops).to_struct_array().combine_chunks()
    return decisions.table(np.concatenate([copies, filled]), drop=drops.take(picks))
