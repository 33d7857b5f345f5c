"""Walks the similar pairs in the order of rank, and finds which kept prompt displaces each.

Whether a prompt goes depends on whether the one before it did, so this step cannot be split. It
reads its input as a stream, and what it must remember lies in a temporary SQLite database.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rewardsmith.curation import decisions, sketches
from rewardsmith.curation.decisions import KEY
from rewardsmith.curation.pairs import COMPARISONS
from rewardsmith.curation.sketches import RANK_BYTES, Rank
from rewardsmith.schemas.curation import FURTHER_REPLY
from rewardsmith.schemas.records import Drop
from rewardsmith.text.kernels import kernel
from rewardsmith.text.tokens import Array

_ROWS_AT_A_TIME = 5000
_TABLES = """
PRAGMA page_size = 16384;
PRAGMA cache_size = -32768; -- KiB
PRAGMA journal_mode = OFF;
CREATE TABLE dropped (rank BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE crowds (key INTEGER PRIMARY KEY, count INTEGER, sketches BLOB);
CREATE TABLE names (rank BLOB PRIMARY KEY, name TEXT) WITHOUT ROWID;
CREATE TABLE answered (prompt BLOB, source INTEGER, PRIMARY KEY (prompt, source)) WITHOUT ROWID;
"""
_FURTHER = Drop(FURTHER_REPLY, "another row stands for this prompt and its replies")


class _Displacer(NamedTuple):
    rank: bytes
    name: str
    similarity: float

    def drop(self, displaced: Rank) -> Drop:
        if (own := Rank(self.rank)).id == displaced.id:
            reason, evidence = "duplicate", f"the same text as {self.name}"
        else:
            reason, evidence = "near_duplicate", f"Jaccard {self.similarity:.2f} with {self.name}"
        return Drop(reason if own.is_new else "used_before", evidence)


@kernel
def _first_similar(words: Array, threshold: float) -> tuple[int, float]:
    """Compares the first sketch with the others. Gives the start of the earliest match, or 0."""
    best, best_score, at = 0, 0.0, sketches.end_of(words, 0)
    while at < len(words):
        if sketches.precedes(words, at, best) and sketches.may_be_similar(words, 0, at, threshold):
            score = sketches.similarity(words, 0, at, threshold)
            if score >= threshold:
                best, best_score = at, score
        at = sketches.end_of(words, at)
    return best, best_score


class _Sweep:
    """Decides about one prompt after another."""

    def __init__(self, database: sqlite3.Connection, threshold: float) -> None:
        database.executescript(_TABLES)
        self._execute, self._threshold = database.execute, threshold

    def decide(self, rank: Rank, rows: Iterable[Any]) -> Drop | None:
        """Takes a prompt's pairs, with the earliest partner first, and last any row of its own."""
        displacer, is_further = None, False
        for key, name, sketch, source, similarity in rows:
            if sketch is not None:
                is_further = source is not None and self._repeats(rank, sketch, source)
                displacer = self._among_crowds(rank, sketch, name, displacer)
            elif displacer is None and not self._was_dropped(key[RANK_BYTES:]):
                displacer = _Displacer(key[RANK_BYTES:], name, similarity)
        if displacer is None:
            return None
        self._execute("INSERT INTO dropped VALUES (?)", rank)
        return _FURTHER if is_further else displacer.drop(rank)

    def _was_dropped(self, rank: bytes) -> bool:
        return bool(self._execute("SELECT 1 FROM dropped WHERE rank = ?", [rank]).fetchone())

    def _repeats(self, rank: Rank, sketch: bytes, source: int) -> bool:
        """Says whether an earlier row of a source that has replies had the same prompt."""
        cells = rank.id + sketches.setting_of(sketch), source
        return not self._execute("INSERT OR IGNORE INTO answered VALUES (?, ?)", cells).rowcount

    def _among_crowds(
        self, rank: Rank, sketch: bytes, name: str, displacer: _Displacer | None
    ) -> _Displacer | None:
        """Compares a prompt with those kept under its crowded keys, and joins them if it stays."""
        keys = sketches.crowded_keys(sketch)
        query = f"SELECT * FROM crowds WHERE key IN ({','.join('?' * len(keys))})"
        crowds = {key: (count, kept) for key, count, kept in self._execute(query, keys)}
        if rank.is_new and crowds:
            words = np.frombuffer(b"".join([sketch, *(kept for _, kept in crowds.values())]), "u4")
            at, score = _first_similar(words, self._threshold)
            other = words[at : at + sketches.RANK_WORDS].astype(">u4").tobytes()
            if at and (displacer is None or other < displacer.rank):
                named = self._execute("SELECT name FROM names WHERE rank = ?", [other])
                return _Displacer(other, named.fetchone()[0], score)
        for key in keys if displacer is None else ():
            count, kept = crowds.get(key, (0, b""))
            if count < COMPARISONS:
                self._execute(
                    "REPLACE INTO crowds VALUES (?, ?, ?)", (key, count + 1, kept + sketch)
                )
                self._execute("INSERT OR IGNORE INTO names VALUES (?, ?)", (rank.packed, name))
        return displacer


def _rows(tables: Iterable[pa.Table]) -> Iterator[Any]:
    for table in tables:
        columns = table.select([KEY, "name", "sketch", "source", "similarity"])
        for batch in columns.to_batches(_ROWS_AT_A_TIME):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def displaced(tables: Iterable[pa.Table], threshold: float) -> Iterator[pa.Table]:
    """Gives decisions that drop the copies, from the rows of `similar_pairs` sorted by key."""
    with closing(sqlite3.connect("")) as database:  # a file that goes when it is closed
        sweep = _Sweep(database, threshold)
        prompts = groupby(_rows(tables), lambda row: Rank(row[0][:RANK_BYTES]))
        drops = (
            (rank.member, drop) for rank, rows in prompts if (drop := sweep.decide(rank, rows))
        )
        while some := list(islice(drops, _ROWS_AT_A_TIME)):
            members, reasons = zip(*some, strict=True)
            yield decisions.table(members, drop=reasons)
