"""Scans the texts of a table of prompts, and gathers the evidence by row."""

import re
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.decontam import catalogue, detector
from rewardsmith.decontam.catalogue import Catalogue
from rewardsmith.decontam.detector import Scanner
from rewardsmith.decontam.references import Evals
from rewardsmith.schemas import arrow
from rewardsmith.schemas.policy import Mode
from rewardsmith.schemas.records import Audited, Located, Match
from rewardsmith.schemas.statistics import Calls, Statistics
from rewardsmith.storage import files, mapped, sealed
from rewardsmith.storage.tables import InFile, Inline, Rows
from rewardsmith.storage.work import WorkFolder
from rewardsmith.text import tokens as tk
from rewardsmith.text.hashing import digest
from rewardsmith.text.tokens import Array
from rewardsmith.version import CODE_DIGEST

SHARED_FROM = 10_000
"""From this many references, a machine's processes share one index. Fewer take under a second."""
# Some runners give one process several threads, and a scanner fills its caches as it goes.
_LOCK = threading.Lock()
# Outside the user's turns, a match needs this many tokens, or three words that end a sentence.
_PHRASE_TOKENS = 5
_SENTENCE = re.compile(r"\s\S+\s.*[.?!]$|[。？！]$")
_HISTORY = "history"
_OPTIONAL = {"strings": arrow.schema_of(Audited).field("strings").type, "posed": pa.string()}


@dataclass(frozen=True)
class Index:
    """What a worker needs to make its own scanner."""

    references: Rows = field(compare=False)
    digest: str
    """Of the references."""
    encoders: tuple[tuple[str, str], ...] = ()
    """Each encoder's name and commit, unless none is used."""
    cache_root: str | None = None
    """Where the prompts' vectors are kept, if anywhere."""

    @classmethod
    def of(cls, evals: Evals, *, embeds: bool, work: WorkFolder | None = None) -> Self:
        """Makes the index of some evals. Without a work folder, it carries their texts itself."""
        encoders = tuple(detector.revisions().items()) if embeds else ()
        table = evals.references.table
        content = digest([*zip(*(column.to_pylist() for column in table.columns), strict=True)])
        if work is None:
            return cls(Inline(table), content, encoders)
        url = work.path("indexes", f"{content[:24]}.parquet")
        if (held := sealed.read_table(url, None)) is None or not held.equals(table):
            files.write_table(url, table)
        return cls(InFile(url, len(table)), content, encoders, work.cache)

    def fingerprint(self) -> object:
        """Returns everything but the mode and the code that decides what evidence a text gets."""
        return [self.digest, dict(self.encoders)]


@dataclass(frozen=True)
class RowFindings:
    evidence: dict[int, list[Match]]
    checked: Array
    """Per row: whether it had any text."""
    statistics: Statistics


@lru_cache(maxsize=2)
def scanner_for(index: Index) -> Scanner:
    def build() -> Catalogue:
        return catalogue.build(index.references.read())

    if index.references.rows < SHARED_FROM:
        return Scanner(build(), index.cache_root)
    folder = files.join(files.user_cache(), "indexes", digest(CODE_DIGEST, index.digest)[:24])
    return Scanner(mapped.shared(Catalogue, folder, build), index.cache_root)


def texts_of(table: pa.Table) -> pa.Table:
    """Lists the texts to check, as `Located` with a `row` and a `turn`, the user's first."""

    def asked(texts: Any, rows: Any) -> pa.Table:
        columns = {"role": pa.repeat("user", len(texts)), "text": texts}
        located = arrow.from_columns(Located, columns, len(texts))
        return located.append_column("row", pa.array(rows, pa.int64()))

    def column(name: str) -> pa.Array:
        if name in table.column_names:
            return table[name].combine_chunks()
        return pa.nulls(len(table), _OPTIONAL[name])

    text = table["text"]
    later, strings, worded, history = map(column, ("later_turns", "strings", "posed", "history"))
    if all(part.null_count == len(table) for part in (later, strings, worded, history)):
        return asked(text, np.arange(len(table))).append_column("turn", pa.repeat(0, len(table)))
    alone = pc.indices_nonzero(strings.is_null())
    posed = pc.indices_nonzero(pc.not_equal(worded, text))
    located = pa.Table.from_struct_array(strings.flatten())
    role, content = (turns := history.flatten()).flatten()
    cells = {"field": pa.repeat(_HISTORY, len(turns)), "role": role, "text": content}
    earlier = arrow.from_columns(Located, cells, len(turns))
    parts = [
        asked(text.take(alone), alone),
        asked(later.flatten(), pc.list_parent_indices(later)),
        asked(worded.take(posed), posed),
        located.append_column("row", pc.list_parent_indices(strings)),
        earlier.append_column("row", pc.list_parent_indices(history)),
    ]
    listed = pa.concat_tables(parts)
    order = np.argsort(rows := listed["row"].to_numpy(), kind="stable")
    turns = np.empty(len(rows), np.int64)
    turns[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return listed.append_column("turn", pa.array(turns))


def _is_phrase(text: str, match: Match) -> bool:
    """Says whether the matched words are no more than a label, an option or a term."""
    words = text[match.prompt_start : match.prompt_end + 1]
    return len(tk.tokenize([words]).of(0)) < _PHRASE_TOKENS and not _SENTENCE.search(words)


def scan(table: pa.Table, index: Index, mode: Mode, embeds_replies: bool = False) -> RowFindings:
    """Checks all the texts lexically, and the prompts, or the replies too, in `mode`."""
    listed = texts_of(table)
    in_mode = pc.is_in(listed["role"], pa.array(["user", "assistant"][: 1 + embeds_replies]))
    if "strings" not in table.column_names:  # a build publishes all of a history as the prompt
        in_mode = pc.or_kleene(in_mode, pc.equal(listed["field"], _HISTORY))
    groups: list[tuple[pa.Table, Mode]] = [(listed, mode)]
    if mode != "lexical" and not pc.all(in_mode).as_py():
        groups = [(listed.filter(in_mode), mode), (listed.filter(pc.invert(in_mode)), "lexical")]
    evidence: dict[int, list[Match]] = defaultdict(list)
    minhashed, embedded, calls = set[int](), set[int](), 0
    for group, group_mode in groups:
        with _LOCK:
            findings = scanner_for(index).scan(group["text"].combine_chunks(), group_mode)
        calls += findings.calls
        found = group.take(pa.array(list(findings.evidence), pa.int64())).to_pylist()
        for text, matches in zip(found, findings.evidence.values(), strict=True):
            for match in matches:
                if text["role"] == "user" or not _is_phrase(text["text"], match):
                    evidence[text["row"]].append(
                        replace(match, turn=text["turn"], field=text["field"])
                    )
        rows = group["row"].to_numpy()
        minhashed.update(rows[list(findings.minhashed)].tolist())
        embedded.update(rows[list(findings.embedded)].tolist())
    lengths = pc.binary_length(listed["text"]).to_numpy()
    checked = np.bincount(listed["row"].to_numpy(), lengths, len(table)) > 0
    count = int(checked.sum())
    seen = Counter(exact=count, ngram=count, minhash=len(minhashed), embedding=len(embedded))
    statistics = Statistics(checked=seen, calls=Calls(paid=Counter(embedding=calls)))
    return RowFindings(evidence, checked, statistics)


def prompts_seen(statistics: Statistics) -> dict[str, int]:
    """Counts the rows that each check saw, also for a check that saw none."""
    return {name: statistics.checked[name] for name in ("exact", "ngram", "minhash", "embedding")}
