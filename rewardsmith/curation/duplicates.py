"""Reduces a batch of prompts to what each pass of deduplication needs to know of them.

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

from rewardsmith.curation import decisions, sketches, templates
from rewardsmith.curation.decisions import KEY, MEMBER
from rewardsmith.curation.screen import ISO_DATE
from rewardsmith.curation.sketches import Sets
from rewardsmith.schemas.records import Message, transcript
from rewardsmith.text import tokens as tk
from rewardsmith.text.minhash import Banding, band_keys
from rewardsmith.text.tokens import Array

NAME = "name"
"""An optional column: what the evidence calls a kept prompt, in place of its id."""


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
    """Lists each prompt's keys, which are its id and its MinHash bands."""
    keys = ids = _id_keys(prompts["id"])
    rows = np.arange(len(prompts))
    if rules.threshold:
        bands, of = band_keys(tk.tokenize(prompts["text"]), Banding.for_threshold(rules.threshold))
        is_compared = _outside(rules.keeps_near_copies if is_new else set(), prompts)[of]
        keys, rows = np.append(keys, bands[is_compared]), np.append(rows, of[is_compared])
    members = prompts[MEMBER].to_numpy()
    return pa.table({KEY: keys, MEMBER: members[rows], "text": ids.astype(np.uint32)[rows]})


def _ranks(prompts: pa.Table, is_new: bool) -> Array:
    """Puts the oldest copy first, so that a prompt seen before the cut-off is never fresh."""
    dates = pc.if_else(pc.match_substring_regex(prompts["date"], ISO_DATE), prompts["date"], None)
    days = pc.replace_substring(dates, "-", "").cast(pa.int64()).fill_null(-1).to_numpy()
    names = (prompts[name].to_pylist() for name in ("text", "source", "source_id"))
    spelled = ("\0".join(map(str, parts)).encode() for parts in zip(*names, strict=True))
    spellings = np.fromiter(map(zlib.crc32, spelled), np.uint32)
    is_plain, ids = prompts["instructions"].is_null().to_numpy(), prompts["id"].to_pylist()
    return sketches.ranks(is_new, days, is_plain, ids, spellings, prompts[MEMBER].to_numpy())


def _key_sets(keys: Array, rows: Array, count: int) -> Sets:
    words = keys[np.lexsort((keys, rows))].view(np.uint32)
    return words, 2 * np.append(0, np.cumsum(np.bincount(rows, minlength=count)))


def sketch(batch: pa.Table, shared: pa.Table, rules: Rules, is_new: bool) -> pa.Table:
    """Gives a batch's candidates as sketches, once under each key that they share.

    What crowded keys and further replies come to depends on which prompts are kept. A prompt that
    they concern has one more row, which is marked `is_deferred`.
    """
    members, rows = np.unique(shared[MEMBER].to_numpy(), return_inverse=True)
    prompts, count = batch.take(members - batch[MEMBER][0].as_py()), len(members)
    keys, is_crowded = shared[KEY].to_numpy(), shared["is_crowded"].to_numpy()
    # Copies of one text share every band, and it is enough that they meet under their id.
    is_id = keys == _id_keys(prompts["id"])[rows]
    meets_by_id = np.isin(rows, rows[is_id & ~is_crowded])
    is_sent = ~is_crowded & (is_id | ~(meets_by_id & shared["is_one_text"].to_numpy()))
    earlier = [_exchanges(turns) if turns else "" for turns in prompts["history"].to_pylist()]
    packed = sketches.pack(
        _ranks(prompts, is_new),
        _checksums(prompts["passages"], " ".join) ^ _checksums(prompts["history"], _system),
        _answers(prompts),
        (
            tk.shingle_sets(tk.tokenize(prompts["text"])),
            tk.shingle_sets(tk.tokenize(earlier)),
            _key_sets(keys[is_sent], rows[is_sent], count),
            _key_sets(keys[is_crowded], rows[is_crowded], count),
        ),
    )
    answering = pa.array(sorted(rules.has_replies if is_new else ()), pa.string())
    sources = pc.index_in(prompts["source"], answering)
    deferred = np.union1d(rows[is_crowded], np.flatnonzero(sources.is_valid().to_numpy()))
    picks = np.append(rows[is_sent], deferred)
    return pa.table(
        {
            KEY: np.append(keys[is_sent], members[deferred].astype(np.uint64)),
            "is_deferred": np.arange(len(picks)) >= is_sent.sum(),
            "name": prompts[NAME if NAME in prompts.column_names else "id"].take(picks),
            "sketch": packed.take(picks),
            "source": sources.take(picks),
        }
    )


def openings(prompts: pa.Table, copies: pa.Table | None, rules: Rules) -> pa.Table:
    """Keys each prompt that stays by its template, and each decision about a copy by its member."""
    copies = copies or decisions.table([], drop=[])
    gone = copies[MEMBER].to_numpy()
    is_left = ~np.isin(prompts[MEMBER].to_numpy(), gone)
    keys, rows = templates.template_keys(tk.tokenize(prompts["text"]))
    keys ^= _checksums(prompts["history"], _exchanges)[rows]
    counted = {KEY: keys, MEMBER: prompts[MEMBER].take(rows), "answer": _answers(prompts)[rows]}
    is_counted = (is_left & _outside(rules.keeps_templates, prompts))[rows]
    passed_on = copies.append_column(KEY, pa.array(gone.astype(np.uint64)))
    tables = [pa.table(counted).filter(is_counted), passed_on]
    return pa.concat_tables(tables, promote_options="default")
