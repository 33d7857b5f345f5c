"""Chooses which prompts a subset gets: a shortlist by hash, then a spread over topics."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rewardsmith.curation import decisions
from rewardsmith.curation.decisions import MEMBER
from rewardsmith.models.protocols import Encoder
from rewardsmith.schemas.records import Drop
from rewardsmith.text.hashing import draw
from rewardsmith.text.interleave import interleave

_PROMPTS_PER_TOPIC = 3
Key = dict[str, Any]
"""One row of `keys_of`."""


class Need(NamedTuple):
    """The prompts that one subset wants."""

    prompts: int
    sources: tuple[str, ...] | None
    domains: tuple[str, ...]
    """Empty for all."""
    claims_rows_with: str | None
    """A field of `Prompt`. Rows that have it go to this subset, whatever their domain."""
    takes_plain: bool
    """Whether other rows will do too."""

    def takes_source(self, row: Key) -> bool:
        return self.sources is None or row["source"] in self.sources

    def fits(self, row: Key) -> bool:
        in_domain = not self.domains or row["domain"] in self.domains
        return self.takes_plain and self.takes_source(row) and in_domain

    def claims(self, row: Key) -> bool:
        return self.takes_source(row) and row.get(f"has_{self.claims_rows_with}", False)


Needs = Mapping[str, Need]


def keys_of(prompts: pa.Table, needs: Needs, seed: int) -> pa.Table:
    """Reduces prompts to what choosing among them needs, with a random rank for each."""
    table = prompts.select([MEMBER, "id", "source", "domain", "text"])
    for field in sorted({*filter(None, (need.claims_rows_with for need in needs.values()))}):
        table = table.append_column(f"has_{field}", prompts[field].is_valid())
    ranks = [draw(seed, id, "select") for id in prompts["id"].to_pylist()]
    return table.append_column("rank", pa.array(ranks, pa.float64()))


def shortlisted(keys: pa.Table, needs: Needs, factor: int) -> pa.Table:
    """Keeps the keys of the rows that models will read, so that cost follows the recipe's size."""
    rows, size = keys.sort_by("rank").to_pylist(), sum(need.prompts for need in needs.values())
    listed: dict[str, Key] = {}
    for need in needs.values():
        claimed = [*filter(need.claims, rows)][: factor * need.prompts]
        allowed = [*filter(need.takes_source, rows)][: factor * size]
        listed |= {row["id"]: row for row in claimed + allowed}
    return pa.Table.from_pylist([*listed.values()], keys.schema)


def shortlist(keys: pa.Table, needs: Needs, factor: int) -> pa.Table:
    members = shortlisted(keys, needs, factor)[MEMBER].to_pylist()
    return decisions.table(members, drop=[None] * len(members))


def _spread(rows: list[Key], wanted: int, encoder: Encoder, seed: int) -> list[Key]:
    """Takes one prompt from each topic in turn, so that no popular topic fills the subset."""
    if len(rows) <= wanted or not wanted:
        return rows[:wanted]
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    vectors = encoder.encode([row["text"] for row in rows]).astype(np.float64)
    count = min(math.ceil(wanted / _PROMPTS_PER_TOPIC), len(np.unique(vectors, axis=0)))
    with threadpool_limits(1):  # threads would sum in an order of their own
        topics = KMeans(count, n_init=1, random_state=seed % 2**32).fit_predict(vectors)
    by_topic: dict[int, list[Key]] = {}
    for row, topic in zip(rows, topics.tolist(), strict=True):
        row["topic"] = topic
        by_topic.setdefault(topic, []).append(row)
    return interleave(by_topic.values())[:wanted]


def _fair_shares(fitting: Mapping[str, Sequence[Key]], needs: Needs) -> dict[str, int]:
    """Splits each prompt among the subsets that could use it, in proportion to their sizes."""
    demand = Counter[str]()
    for name, rows in fitting.items():
        demand.update({row["id"]: needs[name].prompts for row in rows})
    return {
        name: math.floor(math.fsum(needs[name].prompts / demand[row["id"]] for row in rows))
        for name, rows in fitting.items()
    }


def select(keys: pa.Table, needs: Needs, encoder: Encoder, seed: int) -> pa.Table:
    """Gives each prompt to at most one subset. In a scarce pool, none takes all of another's."""
    rows = keys.sort_by("rank").to_pylist()
    for row in rows:
        evidence = f"no subset takes '{row['domain']}' prompts from this source"
        row["drop"] = Drop("other_domain", evidence)
    plain = [row for row in rows if not any(need.claims(row) for need in needs.values())]
    fitting = {name: list(filter(need.fits, plain)) for name, need in needs.items()}
    claimed = {name: list(filter(need.claims, rows)) for name, need in needs.items()}
    room = {name: need.prompts for name, need in needs.items()}
    for name, need in needs.items():
        for row in claimed[name] + fitting[name]:
            row["drop"] = Drop("not_selected", f"{name} has its {need.prompts} prompts")
    for pool in (claimed, fitting):
        for most in (_fair_shares(pool, needs), room):
            for name in sorted(needs, key=lambda name: (len(pool[name]), name)):
                free = [row for row in pool[name] if row["drop"]]
                wanted = min(most[name], room[name])
                taken = free[:wanted] if pool is claimed else _spread(free, wanted, encoder, seed)
                for row in taken:
                    row.update(drop=None, subset=name)
                room[name] -= len(taken)
    changes = {name: [row.get(name) for row in rows] for name in ("drop", "subset", "topic")}
    return decisions.table([row[MEMBER] for row in rows], **changes)
