"""Reads prompts, evals and recorded replies: a location in, tables of `Prompt`s out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.errors import InputError
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Answered, Audited, Conversation, Prompt
from rewardsmith.schemas.settings import validated
from rewardsmith.schemas.source import Source
from rewardsmith.sources import fields, formats
from rewardsmith.sources.chats import OPENINGS, NotAChat
from rewardsmith.sources.extract import Extractor, Wanted
from rewardsmith.sources.formats.streams import DataFile
from rewardsmith.sources.locate import Location
from rewardsmith.sources.raw import MAX_ROW_BYTES, RawRow, Unreadable, no_rows, place_of, too_large
from rewardsmith.sources.shapes import FILTERED_ROWS
from rewardsmith.text import dates, numbers
from rewardsmith.text.repair import SURROGATE, repaired

SAMPLE_ROWS = 500
# A batch ends at whichever limit comes first, so that a shard of long texts still fits in memory.
BATCH_ROWS = 20_000
BATCH_BYTES = 16 << 20
_RECORDS: dict[Wanted, type] = {
    "prompts": Prompt,
    "replies": Answered,
    "messages": Conversation,
    "strings": Audited,
    "strings and answers": Audited,
}
# How a text begins that may be blank or hold turns. One lookup clears all the others.
_ODD_STARTS = {"", *(text[0] for text in OPENINGS), *filter(str.isspace, map(chr, range(0x3001)))}


@dataclass(frozen=True)
class Input:
    """A file whose format and shape are known. It is read a batch at a time."""

    file: DataFile
    extractor: Extractor
    id_field: str | None
    date_field: str | None
    day_first: bool | None

    @classmethod
    def fit(cls, sample: Sequence[Any], file: DataFile, wanted: Wanted, dated: bool) -> Self:
        source, extractor = file.source, Extractor.fit(sample, file, wanted)
        named = source.date_field or fields.first_key(fields.columns(sample), fields.DATE)
        date_field = (named or extractor.shape.date_field) if dated else None
        day_first = source.day_first
        if date_field and day_first is None:
            day_first = dates.infer_day_first(fields.get(row, date_field) for row in sample)
        id_field = source.id_field or _guess_id(sample, extractor)
        return cls(file, extractor, id_field, date_field, day_first)

    def raw_rows(self) -> Iterator[RawRow]:
        return formats.rows(self.file)

    def tables(self, limit: int | None = None) -> Iterator[pa.Table]:
        first_row, begun = 0, set[str]()
        for batch in self._batches(limit):
            lines, values = [row.line for row in batch], [row.value for row in batch]
            yield self.table(values, lines, first_row, begun)
            first_row += len(batch)

    def _batches(self, limit: int | None) -> Iterator[list[RawRow]]:
        batch, size = list[RawRow](), 0
        for number, row in enumerate(islice(self.raw_rows(), limit)):
            if (characters := fields.characters(row.value)) > MAX_ROW_BYTES:
                raise too_large(f"{self.file.name}, row {number}")
            batch.append(row)
            if (size := size + characters) >= BATCH_BYTES or len(batch) >= BATCH_ROWS:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def table(
        self, values: Sequence[Any], lines: Any, first_row: int, begun: set[str] | None = None
    ) -> pa.Table:
        """Reads a batch. `begun` carries a log's conversations from one batch to the next."""
        count, begun = len(values), set() if begun is None else begun
        sparse: dict[str, dict[int, Any]] = defaultdict(dict)
        texts = self.extractor.plain_texts(values)
        for i in [i for i, text in enumerate(texts) if text[:1] in _ODD_STARTS]:
            if not (text := texts[i].lstrip()) or text.startswith(OPENINGS):
                try:
                    cells = self.extractor.cells(values[i], begun)
                except numbers.Ambiguous as error:
                    where = place_of(self.file.name, pa.array(lines)[i].as_py(), first_row + i)
                    raise InputError(f"{where}: {error}") from None
                texts[i] = cells.pop("text")
                for name in filter(cells.get, cells):
                    sparse[name][i] = cells[name]
        try:
            text_array = pa.array(texts, pa.string())
        except UnicodeEncodeError:
            broken = (i for i, text in enumerate(texts) if SURROGATE.search(text))
            sparse["repair"] = dict.fromkeys(broken, "half of a surrogate pair became U+FFFD")
            text_array = pa.array(map(repaired, texts), pa.string())
        columns: dict[str, Any] = {
            "id": pa.repeat("", count),
            "source": pa.repeat(repaired(self.file.source.label), count),
            "file": pa.repeat(repaired(self.file.name), count),
            "row": pa.arange(first_row, first_row + count),
            "line": lines,
            "text": text_array,
        }
        if self.id_field:
            columns["source_id"] = _ids(values, self.id_field)
        if self.date_field:
            days = (fields.get(row, self.date_field) for row in values)
            columns["date"] = [dates.day_or_text(value, self.day_first) for value in days]
        table = arrow.from_columns(_RECORDS[self.extractor.wanted], columns, count)
        for name, by_row in sparse.items():
            table = arrow.with_cells(table, name, by_row)
        return table


def _guess_id(sample: Sequence[Any], extractor: Extractor) -> str | None:
    """Finds a column of rows' ids. One that is an address, or spans prompts, is a user's."""
    for key in filter(None, map(fields.keys(fields.columns(sample)).get, fields.ID)):
        ids = [fields.text_of(fields.get(row, key)) or "" for row in sample]
        counts, asked = Counter(ids), set[tuple[str, str]]()
        for id, row in zip(ids, sample, strict=True):
            with suppress(NotAChat):
                if id and counts[id] > 1:
                    asked.update((id, text) for text in extractor.chat(row).said("user")[:1])
        if len(dict(asked)) == len(asked) and not any("@" in id for id in counts):
            return key
    return None


def _ids(rows: Sequence[Any], field: str) -> Any:
    """Reads ids as text. Arrow converts a column of one type far faster than `text_of`."""
    with suppress(pa.ArrowException, LookupError, TypeError, ValueError, OverflowError):
        column = pa.array(list(map(itemgetter(field), rows)))
        if column.type in (pa.string(), pa.int64()):
            ids = pc.utf8_trim_whitespace(column.cast(pa.string()))
            return pc.if_else(pc.equal(ids, ""), None, ids)
    return [fields.text_of(fields.get(row, field)) for row in rows]


def open_input(location: Location, *, dates: bool = False, wanted: Wanted = "prompts") -> Input:
    """Detects a file's format and shape from its first rows."""
    file = formats.sniff(location)
    head = list(islice(formats.rows(file), SAMPLE_ROWS))
    sample = [row.value for row in head if not isinstance(row.value, Unreadable)]
    if not head:
        raise no_rows(file.name)
    if not sample:
        raise InputError(
            f"{file.name}, line {head[0].line or 1}: {head[0].value.cause}. No row of the file can "
            f"be read as {file.container}; check its format."
        )
    return Input.fit(sample, file, wanted, dates)


def read_values(values: Sequence[Any], wanted: Wanted, **options: str | None) -> pa.Table:
    """Reads rows that are in memory already. `options` are a source's, such as its `field`."""
    if (named := next(filter(None, options.values()), None)) and str in map(type, values):
        raise InputError(
            f"A row is a string, which has no column '{named}'. If it is a line of JSON, parse it "
            "first. If it is the prompt itself, name no column."
        )
    source = validated(Source, path="rows", **options)
    file = DataFile(source, "", FILTERED_ROWS, "rows", stamp=None, container="jsonl")
    sample = values[:: 1 + len(values) // SAMPLE_ROWS]
    try:
        opened = Input.fit(sample, file, wanted, dated=False)
    except InputError:  # a runner may make a batch of only the rows whose prompt is blank
        filled = [{k: v or "?" for k, v in row.items()} for row in sample if isinstance(row, dict)]
        if wanted == "strings" and not source.field:  # rows of no known shape give all their text
            filled = [{"prompt": "?"}]
        opened = Input.fit(filled, file, wanted, dated=False)
    return opened.table(values, [None] * len(values), 0)
