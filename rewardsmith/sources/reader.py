"""The one reader of prompts, evals and completions: a location in, `Prompt` tables out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from rewardsmith.errors import InputError
from rewardsmith.schemas.settings import validated
from rewardsmith.schemas.source import Source
from rewardsmith.sources import columnar, delimited, fields, json_document, json_lines, workbook
from rewardsmith.sources.extract import Extractor, Wanted
from rewardsmith.sources.locate import Location
from rewardsmith.sources.raw import MAX_ROW_BYTES, Layout, RawRow, Unreadable, too_large
from rewardsmith.sources.sniff import sniff

SAMPLE_ROWS = 500
# A batch ends at whichever limit comes first, so that a shard of long texts still fits in memory.
BATCH_ROWS = 20_000
BATCH_BYTES = 16 << 20
_READERS = {
    "jsonl": json_lines.rows,
    "text": json_lines.rows,
    "json": json_document.rows,
    "csv": delimited.rows,
    "xlsx": workbook.rows,
    "parquet": columnar.rows,
    "arrow": columnar.rows,
    "hub": columnar.rows,
}


def rows_of(location: Location, layout: Layout) -> Iterator[RawRow]:
    return _READERS[layout.container](location, layout)


@dataclass(frozen=True)
class Input:
    """A file whose format and shape are known."""

    location: Location
    layout: Layout
    extractor: Extractor

    def raw_rows(self) -> Iterator[RawRow]:
        return rows_of(self.location, self.layout)

    def warnings(self) -> Iterator[str]:
        for sheet in self.layout.unread_sheets:
            yield (
                f"Sheet '{sheet}' of {self.location.name} was not read, and is in no result. If it "
                "holds prompts, head their column as in the other sheets."
            )

    def tables(self, limit: int | None = None) -> Iterator[pa.Table]:
        first_row, begun = 0, set[str]()
        for batch in self._batches(islice(self.raw_rows(), limit)):
            lines, values = [row.line for row in batch], [row.value for row in batch]
            yield self.extractor.table(values, lines, first_row, begun)
            first_row += len(batch)

    def _batches(self, rows: Iterable[RawRow]) -> Iterator[list[RawRow]]:
        batch, size = list[RawRow](), 0
        for number, row in enumerate(rows):
            if (own := fields.characters(row.value)) > MAX_ROW_BYTES:
                raise too_large(f"{self.location.name}, row {number}")
            batch.append(row)
            if (size := size + own) >= BATCH_BYTES or len(batch) >= BATCH_ROWS:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch


def open_input(location: Location, *, dates: bool = False, wanted: Wanted = "prompts") -> Input:
    """Detects a file's format and shape from its first rows."""
    layout = sniff(location)
    head = list(islice(rows_of(location, layout), SAMPLE_ROWS))
    sample = [row.value for row in head if not isinstance(row.value, Unreadable)]
    if not head:
        raise InputError(f"{location.name} has no rows. Check the step that wrote it.")
    if not sample:
        raise InputError(
            f"{location.name}, line {head[0].line or 1}: {head[0].value.cause}. No row of the "
            f"file can be read as {layout.container}; check its format."
        )
    return Input(location, layout, Extractor.fit(sample, location, layout, dates, wanted))


def read_values(values: Sequence[Any], wanted: Wanted, **options: str | None) -> pa.Table:
    """Reads rows that are in memory already. `options` are a source's, such as its `field`."""
    source = validated(Source, path="rows", **options)
    location = Location(source, "", "the data", "rows")
    fit = partial(Extractor.fit, location=location, layout=Layout("jsonl"), dated=False)
    sample = values[:: 1 + len(values) // SAMPLE_ROWS]
    try:
        extractor = fit(sample, wanted=wanted)
    except InputError:  # a runner may make a batch of only the rows whose prompt is blank
        filled = (row for row in sample if isinstance(row, dict))
        extractor = fit([{k: v or "?" for k, v in row.items()} for row in filled], wanted=wanted)
    return extractor.table(values, [None] * len(values), 0)
