"""Choosing which prompts a subset gets: a shortlist by hash, then a spread over topics."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rewardsmith.curation import decisions
from rewardsmith.models.protocols import Encoder
from rewardsmith.schemas.records import Drop
from rewardsmith.text.hashing import draw
from rewardsmith.text.interleave import interleave

_PROMPTS_PER_TOPIC = 3
_BROUGHT = ("instructions", "gold", "category", "passages")


class Need(NamedTuple):
    """The prompts that one subset wants."""

    prompts: int
    sources: tuple[str, ...] | None
    domains: tuple[str, ...]
    """Empty for all."""
    brings: str | None
    """The field that marks a row as supplied for this subset, whatever its domain."""
    takes_plain: bool
    """Whether other rows will do too."""

    def takes_source(self, row: "Row") -> bool:
        return self.sources is None or row["source"] in self.sources

    def fits(self, row: "Row") -> bool:
        in_domain = not self.domains or row["domain"] in self.domains
        return self.takes_plain and self.takes_source(row) and in_domain

    def is_supplied(self, row: "Row") -> bool:
        return self.takes_source(row) and self.brings is not None and row[self.brings]


Row = dict[str, Any]
Needs = Mapping[str, Need]
_COLUMNS = {"id": pa.string(), "source": pa.string(), "domain": pa.string(), "text": pa.string()}
_SCHEMA = pa.schema(
    {decisions.MEMBER: pa.int64(), "rank": pa.float64()}
    | _COLUMNS
    | dict.fromkeys(_BROUGHT, pa.bool_())
)


def _rows(prompts: pa.Table, seed: int) -> list[Row]:
    table = prompts.select([decisions.MEMBER, *_COLUMNS])
    for name in _BROUGHT:
        table = table.append_column(name, prompts[name].is_valid())
    return [row | {"rank": draw(seed, row["id"], "select")} for row in table.to_pylist()]


def _shortlisted(rows: Sequence[Row], needs: Needs, factor: int) -> list[Row]:
    """Picks the rows that models read, so that their cost follows the benchmark's size."""
    size = factor * sum(need.prompts for need in needs.values())
    listed: dict[str, Row] = {}
    for need in needs.values():
        own = sorted(filter(need.takes_source, rows), key=lambda row: row["rank"])
        supplied = list(filter(need.is_supplied, own))
        listed |= {row["id"]: row for row in (*supplied[: factor * need.prompts], *own[:size])}
    return list(listed.values())


def shortlist_keys(prompts: pa.Table, needs: Needs, factor: int, seed: int) -> pa.Table:
    return pa.Table.from_pylist(_shortlisted(_rows(prompts, seed), needs, factor), _SCHEMA)


def shortlist(keys: pa.Table, needs: Needs, factor: int) -> pa.Table:
    rows = _shortlisted(keys.to_pylist(), needs, factor)
    return _decisions(rows, drop=[None] * len(rows))


def selection_keys(prompts: pa.Table, seed: int) -> pa.Table:
    return pa.Table.from_pylist(_rows(prompts, seed), _SCHEMA)


def _decisions(rows: Sequence[Row], **changes: Sequence[Any]) -> pa.Table:
    return decisions.table([row[decisions.MEMBER] for row in rows], **changes)


def _topics(rows: Sequence[Row], count: int, encoder: Encoder, seed: int) -> list[int]:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    vectors = encoder.encode([row["text"] for row in rows]).astype(np.float64)
    count = min(count, len(np.unique(vectors, axis=0)))
    with threadpool_limits(1):  # threads would sum in an order of their own
        topics: list[int] = (
            KMeans(count, n_init=1, random_state=seed % 2**32).fit_predict(vectors).tolist()
        )
    return topics


def _spread(rows: list[Row], wanted: int, encoder: Encoder, seed: int) -> list[Row]:
    """One prompt from each topic in turn, so that no popular topic fills the subset."""
    if len(rows) <= wanted or not wanted:
        return rows[:wanted]
    by_topic: dict[int, list[Row]] = {}
    for row, topic in zip(
        rows, _topics(rows, -(-wanted // _PROMPTS_PER_TOPIC), encoder, seed), strict=True
    ):
        row["topic"] = topic
        by_topic.setdefault(topic, []).append(row)
    return interleave(by_topic.values())[:wanted]


def _fair_shares(fitting: Mapping[str, Sequence[Row]], needs: Needs) -> dict[str, int]:
    """Where several subsets could use a prompt, each has a claim in proportion to its size."""
    demand = Counter[str]()
    for name, rows in fitting.items():
        demand.update({row["id"]: needs[name].prompts for row in rows})
    return {
        name: math.floor(math.fsum(needs[name].prompts / demand[row["id"]] for row in rows))
        for name, rows in fitting.items()
    }


def select(keys: pa.Table, needs: Needs, encoder: Encoder, seed: int) -> pa.Table:
    """Route each prompt to at most one subset. In a scarce pool, none takes all of another's."""
    rows = sorted(keys.to_pylist(), key=lambda row: row["rank"])
    for row in rows:
        row["drop"] = Drop(
            "other_domain", f"no subset takes '{row['domain']}' prompts from this source"
        )
    plain = [row for row in rows if not any(need.is_supplied(row) for need in needs.values())]
    fitting = {name: list(filter(need.fits, plain)) for name, need in needs.items()}
    supplied = {name: list(filter(need.is_supplied, rows)) for name, need in needs.items()}
    room = {name: need.prompts for name, need in needs.items()}
    for name, need in needs.items():
        for row in (*supplied[name], *fitting[name]):
            row["drop"] = Drop("not_selected", f"{name} has its {need.prompts} prompts")
    for pool in (supplied, fitting):
        for most in (_fair_shares(pool, needs), room):
            for name in sorted(needs, key=lambda name: (len(pool[name]), name)):
                free, wanted = (
                    [row for row in pool[name] if row["drop"]],
                    min(most[name], room[name]),
                )
                for row in (
                    free[:wanted] if pool is supplied else _spread(free, wanted, encoder, seed)
                ):
                    row.update(drop=None, subset=name)
                    room[name] -= 1
    return _decisions(
        rows, **{name: [row.get(name) for row in rows] for name in ("drop", "subset", "topic")}
    )
