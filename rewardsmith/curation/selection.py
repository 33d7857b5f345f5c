"""Choosing which prompts a subset gets: a shortlist by hash, then a spread over topics."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from rewardsmith.curation import decisions
from rewardsmith.models.ports import Encoder
from rewardsmith.schemas.recipe import SubsetPlan
from rewardsmith.schemas.records import Drop
from rewardsmith.storage.shards import Shard
from rewardsmith.text.hashing import draw

# Models read only the shortlist, so their cost follows the size of the benchmark, not of the pool.
SHORTLIST_FACTOR = 10
_PROMPTS_PER_TOPIC = 3

Row = dict[str, Any]
Plans = Mapping[str, SubsetPlan]
_COLUMNS = {"id": pa.string(), "source": pa.string(), "domain": pa.string(), "text": pa.string()}
_SCHEMA = pa.schema(
    {"shard": pa.string(), "position": pa.int64(), "is_plain": pa.bool_(), "rank": pa.float64()}
    | _COLUMNS
)


def _rows(shard: Shard, seed: int) -> list[Row]:
    table = shard.table.select(list(_COLUMNS)).append_column(
        "is_plain", shard.table["instructions"].is_null()
    )
    return [
        row | {"shard": shard.name, "position": i, "rank": draw(seed, row["id"], "select")}
        for i, row in enumerate(table.to_pylist())
    ]


def _in_order(rows: Sequence[Row]) -> list[Row]:
    """Prompts that bring their own instructions were supplied for a purpose, and go first."""
    return sorted(rows, key=lambda row: (row["is_plain"], row["rank"]))


def _from_sources(rows: Sequence[Row], plan: SubsetPlan) -> list[Row]:
    return [row for row in rows if plan.sources is None or row["source"] in plan.sources]


def _shortlisted(rows: Sequence[Row], plans: Plans) -> list[Row]:
    ordered = _in_order(rows)
    lists = (
        _from_sources(ordered, plan)[: SHORTLIST_FACTOR * plan.prompts] for plan in plans.values()
    )
    return list({row["id"]: row for rows in lists for row in rows}.values())


def shortlist_keys(shard: Shard, plans: Plans, seed: int) -> pa.Table:
    return pa.Table.from_pylist(_shortlisted(_rows(shard, seed), plans), _SCHEMA)


def shortlist(keys: pa.Table, plans: Plans) -> pa.Table:
    rows = _shortlisted(keys.to_pylist(), plans)
    return _decisions(rows, drop=[None] * len(rows))


def selection_keys(shard: Shard, seed: int) -> pa.Table:
    return pa.Table.from_pylist(_rows(shard, seed), _SCHEMA)


def _decisions(rows: Sequence[Row], **changes: Sequence[Any]) -> pa.Table:
    return decisions.table(
        [row["shard"] for row in rows], [row["position"] for row in rows], **changes
    )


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
    return [row for turn in zip_longest(*by_topic.values()) for row in turn if row][:wanted]


def select(keys: pa.Table, plans: Plans, encoder: Encoder, seed: int) -> pa.Table:
    """Route each prompt to at most one subset that takes its source and its domain."""
    rows = _in_order(keys.to_pylist())
    for row in rows:
        row["drop"] = Drop(
            "other_domain", f"no subset takes '{row['domain']}' prompts from this source"
        )
    for name, plan in plans.items():
        open_rows = [row for row in _from_sources(rows, plan) if row["drop"]]
        prepared = [row for row in open_rows if not row["is_plain"]]
        plain = [
            r
            for r in open_rows
            if r["is_plain"] and (not plan.domains or r["domain"] in plan.domains)
        ]
        for row in (*prepared, *plain):
            row["drop"] = Drop("not_selected", f"{name} has its {plan.prompts} prompts")
        chosen = prepared[: plan.prompts]
        for row in (*chosen, *_spread(plain, plan.prompts - len(chosen), encoder, seed)):
            row.update(drop=None, subset=name)
    return _decisions(
        rows, **{name: [row.get(name) for row in rows] for name in ("drop", "subset", "topic")}
    )
