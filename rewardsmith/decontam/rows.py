"""Scanning the rows of a `Prompt` table: every user turn, and the evidence gathered by row."""

import threading
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.decontam import references
from rewardsmith.decontam.detector import Scanner
from rewardsmith.decontam.encoders import Encoders
from rewardsmith.schemas.policy import Mode
from rewardsmith.schemas.records import Match
from rewardsmith.text.tokens import Array

# Some runners give one process several threads, and a scanner fills its caches as it goes.
_LOCK = threading.Lock()


@dataclass(frozen=True)
class Index:
    """What a worker needs to make its own scanner."""

    references_url: str
    cache_root: str


@dataclass(frozen=True)
class RowFindings:
    evidence: dict[int, list[Match]]
    checked: Array
    """Per row: whether it had any text."""
    tally: dict[str, int]


@lru_cache(maxsize=2)
def scanner_for(index: Index) -> Scanner:
    return Scanner(references.stored(index.references_url), Encoders(index.cache_root))


def turns_of(table: pa.Table, with_replies: bool) -> tuple[pa.Array, Array]:
    """The texts to check and each one's row: first turns, then later ones, then replies."""
    texts, rows = [table["text"].combine_chunks()], [np.arange(len(table))]
    for name in ("later_turns", "completions") if with_replies else ("later_turns",):
        lists = table[name].combine_chunks()
        if lists.null_count < len(lists):
            flat = pc.list_flatten(lists)
            texts.append(flat.field("text") if name == "completions" else flat)
            rows.append(pc.list_parent_indices(lists).to_numpy())
    if table["posed"].null_count < len(table):
        changed = pc.indices_nonzero(pc.not_equal(table["posed"], table["text"]))
        texts.append(table["posed"].take(changed).combine_chunks())
        rows.append(changed.to_numpy().astype(np.int64))
    return pa.concat_arrays(texts) if len(texts) > 1 else texts[0], np.concatenate(rows)


def scan(table: pa.Table, index: Index, mode: Mode, with_replies: bool = False) -> RowFindings:
    texts, rows = turns_of(table, with_replies)
    with _LOCK:
        scanner = scanner_for(index)
        before = scanner.encoders.embedded
        findings = scanner.scan(texts, mode)
        calls = scanner.encoders.embedded - before
    order = np.argsort(rows, kind="stable")
    turns = np.empty(len(rows), np.int64)
    turns[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    evidence: dict[int, list[Match]] = defaultdict(list)
    for position, matches in findings.evidence.items():
        evidence[int(rows[position])] += (replace(m, turn=int(turns[position])) for m in matches)
    checked = np.bincount(rows, pc.binary_length(texts).to_numpy(), len(table)) > 0
    count = int(checked.sum())
    tally = {
        "seen/exact": count,
        "seen/ngram": count,
        "seen/minhash": len({rows[position] for position in findings.minhashed}),
        "seen/embedding": len({rows[position] for position in findings.embedded}),
        "calls/embedding": calls,
    }
    return RowFindings(evidence, checked, tally)


def prompts_seen(tally: dict[str, int]) -> dict[str, int]:
    """Every check by name, also one that saw nothing."""
    return {check: tally.get(check, 0) for check in ("exact", "ngram", "minhash", "embedding")}
