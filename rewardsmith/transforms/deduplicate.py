"""Removes copies and near-copies."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.curation import duplicates, pairs, survivors, templates
from rewardsmith.curation.decisions import MEMBER
from rewardsmith.curation.duplicates import Rules
from rewardsmith.errors import InputError
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Prompt
from rewardsmith.sources.reader import read_values
from rewardsmith.storage.runs import Limits
from rewardsmith.text.hashing import text_id
from rewardsmith.transforms import rows
from rewardsmith.transforms.base import Batch, Transform
from rewardsmith.transforms.regroup import (
    ApplyDecisions,
    MultiPass,
    found_about,
    split_by,
    with_members,
)
from rewardsmith.transforms.rows import RowTransform
from rewardsmith.transforms.shuffle import NOTHING, Reducer, Shuffle

_COMPARED = ["id", "text", "history", "gold", "source", MEMBER]


class Deduplicate(RowTransform, MultiPass):
    """Keeps one row of each set of copies and near-copies.

    Rows are compared by what their user says. A row is dropped only for being close to one that is
    kept, and the order of the input makes no difference to which that is.

    Args:
        field: The column that holds the prompt or the conversation. By default it is detected.
        threshold: The Jaccard similarity, from 0.5 to 1, at which a row is a near-copy.
        max_per_template: If more rows than this open with the same 12 tokens, they all go.
        dropped: Whether to give the dropped rows with their evidence, in place of the kept ones.
        buckets: How many parts the rows are shuffled into. Each must fit in a worker's memory.

    Example:
        unique = rows | Deduplicate(field="prompt")
    """

    field: str | None = None
    _: KW_ONLY
    threshold: float = 0.8
    max_per_template: int | None = None
    buckets: int = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0.5 <= self.threshold <= 1:
            raise InputError("`threshold` is a Jaccard similarity. Give one from 0.5 to 1.")
        if min(self.buckets, 1 if self.max_per_template is None else self.max_per_template) < 1:
            raise InputError("`buckets` and `max_per_template` must be 1 or more.")

    def passes(self) -> Sequence[Transform]:
        return DeduplicatePrompts(
            Rules(self.threshold, self.max_per_template), self.buckets
        ).passes()

    def read(self, values: Sequence[Any]) -> pa.Table:
        """Keeps only what the user says, so that nothing else decides which copy stays.

        A row in which the user says nothing gets no id, and is a copy of nothing.
        """
        table = read_values(values, "prompts", field=self.field)
        turns = zip(table["text"].to_pylist(), table["later_turns"].to_pylist(), strict=True)
        texts = [" ".join(" ".join([first, *(later or ())]).split()) for first, later in turns]
        columns = {name: table[name] for name in ("source", "file", "row")}
        columns |= {"text": texts, "id": [text and text_id(text) for text in texts]}
        ids = table["source_id"].to_pylist()
        names = [
            f"id {id}" if id else f'"{text[:60]}"' for id, text in zip(ids, texts, strict=True)
        ]
        prompts = arrow.from_columns(Prompt, columns, len(table))
        return prompts.append_column(duplicates.NAME, pa.array(names, pa.string()))

    def prepared(self, batches: Any) -> Any:
        """Numbers the rows by their content, as a runner may batch them anew for each pass."""
        return (
            batches
            | "Bucket" >> self.call(Deduplicate._bucketed, (), tuple[int, Any])
            | beam.GroupByKey()
            | "Number" >> self.call(_numbered, (), Batch)
        )

    def _bucketed(self, batch: Batch) -> Iterator[tuple[int, Any]]:
        numbers = np.array([int(id[:8] or "0", 16) for id in batch.table["id"].to_pylist()])
        for bucket, positions in enumerate(split_by(numbers % self.buckets, self.buckets)):
            if len(positions):
                yield bucket, (batch.table.take(positions), rows.taken(batch.originals, positions))


def _numbered(_: Transform, grouped: tuple[int, Iterable[Any]]) -> Iterator[Batch]:
    tables, parts = zip(*grouped[1], strict=True)
    table, originals = pa.concat_tables(tables), rows.concatenated(parts)
    spelled = [*map(repr, rows.values_of(originals))]
    order = sorted(range(len(table)), key=spelled.__getitem__)
    yield Batch(table.take(order), grouped[0], originals=rows.taken(originals, order))


class DeduplicatePrompts(MultiPass):
    """Removes copies from batches of `Prompt`s, by rules that may depend on their source."""

    rules: Rules
    buckets: int = 1
    limits: Limits = Limits()

    def passes(self) -> Sequence[Transform]:
        kinds = [
            _FindSharedKeys,
            _DropCopies,
            *[_DropTemplates] * bool(self.rules.max_per_template),
        ]
        shuffles = (kind(self.rules, buckets=self.buckets, limits=self.limits) for kind in kinds)
        return [*shuffles, ApplyDecisions()]


def _prompts(batch: Batch) -> pa.Table:
    return with_members(batch).select(_COMPARED).filter(pc.field("id") != "")


class _FindSharedKeys(Shuffle):
    """Finds the prompts that share an id or a MinHash band."""

    rules: Rules

    def keys(self, batch: Batch) -> pa.Table:
        return duplicates.keys_of(_prompts(batch), self.rules, is_new=not batch.is_context)

    def reducers(self) -> Sequence[Reducer]:
        return [Reducer(pairs.shared_keys)]


class _DropCopies(Shuffle):
    """Compares the prompts that share a key, and decides which of them go."""

    rules: Rules

    def keys(self, batch: Batch) -> pa.Table:
        if not (shared := found_about(batch, self.found)):
            return NOTHING
        return duplicates.sketch(with_members(batch), shared, self.rules, not batch.is_context)

    def reducers(self) -> Sequence[Reducer]:
        threshold = self.rules.threshold or 1.0
        return [
            Reducer(partial(pairs.similar_pairs, threshold=threshold)),
            Reducer(partial(survivors.displaced, threshold=threshold), is_sequential=True),
        ]


class _DropTemplates(Shuffle):
    """Counts the prompts that are left by their openings, and adds to the decisions."""

    rules: Rules

    def keys(self, batch: Batch) -> pa.Table:
        if batch.is_context:
            return NOTHING
        return duplicates.openings(_prompts(batch), found_about(batch, self.found), self.rules)

    def reducers(self) -> Sequence[Reducer]:
        return [Reducer(partial(templates.overfilled, most=self.rules.max_per_template or 0))]
