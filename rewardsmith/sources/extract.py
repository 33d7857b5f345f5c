"""Copying the listed fields of parsed rows into a `Prompt` table. Nothing else leaves a source."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import itemgetter
from typing import Any, Literal, Self

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.errors import InputError
from rewardsmith.schemas import arrow
from rewardsmith.schemas.models import public_name
from rewardsmith.schemas.records import (
    Answered,
    Audited,
    Conversation,
    Drop,
    Instruction,
    Message,
    Prompt,
)
from rewardsmith.schemas.source import stem
from rewardsmith.sources import fields, replies, shapes, strings
from rewardsmith.sources.chats import OPENINGS, Chat, NotAChat
from rewardsmith.sources.locate import Location
from rewardsmith.sources.places import place_of
from rewardsmith.sources.raw import Layout, Unreadable
from rewardsmith.sources.shapes import Shape
from rewardsmith.text import dates, numbers
from rewardsmith.text.repair import SURROGATE, repaired

Wanted = Literal["prompts", "replies", "messages", "strings", "strings and answers"]
"""What is read beside the prompts: recorded replies, the conversation, or an audit's texts.

Under a named field, an audit's texts are only the user's turns, and the answers if asked for.
"""
_RECORDS: dict[Wanted, type] = {
    "prompts": Prompt,
    "replies": Answered,
    "messages": Conversation,
    "strings": Audited,
    "strings and answers": Audited,
}
UNREADABLE = "unreadable"
BASE_PROMPT = "base_prompt"
"""Where our releases keep a prompt as it was before a subset added to it."""
_BARE_LINK = re.compile(r"(?:\[\d+\])?\s*(?:https?://\S+)?")
_INSTRUCTION_IDS = "instruction_id_list"
# How a text begins that may be blank or hold turns. One lookup clears all the others.
_ODD_STARTS = {"", *(text[0] for text in OPENINGS), *filter(str.isspace, map(chr, range(0x3001)))}
_NEED_A_CLOSER_LOOK = {*fields.HISTORY, _INSTRUCTION_IDS, BASE_PROMPT}


@dataclass(frozen=True)
class Extractor:
    location: Location
    shape: Shape
    wanted: Wanted
    date_field: str | None
    day_first: bool | None
    decimal: numbers.Mark
    is_table: bool
    response_field: str | None
    model_field: str | None
    is_release: bool
    id_field: str | None = None

    @classmethod
    def fit(
        cls, sample: Sequence[Any], location: Location, layout: Layout, dated: bool, wanted: Wanted
    ) -> Self:
        source, name = location.source, location.name
        shape = shapes.detect(sample, source, name)
        for key, given in source:
            fields.column(sample, name, given if key.endswith("_field") else None)
        date_field = fields.column(sample, name, source.date_field, fields.DATE) if dated else None
        if dated and not date_field and shape.kind == "open_assistant" and shape.field:
            date_field = f"{shape.field}.created_date"
        day_first = source.day_first
        if date_field and day_first is None:
            day_first = dates.infer_day_first(fields.get(row, date_field) for row in sample)
        numeric = [field for field in (source.gold_field, source.score_field) if field]
        cells = [fields.get(row, field) for field in numeric for row in sample]
        fitted = cls(
            location,
            shape,
            wanted,
            date_field,
            day_first,
            source.decimal or numbers.mark_of(cells, layout.delimiter),
            layout.is_table,
            fields.column(sample, name, source.response_field, fields.RESPONSE),
            fields.column(sample, name, source.model_field, fields.MODEL),
            not source.field and BASE_PROMPT in fields.columns(sample),
        )
        return replace(fitted, id_field=source.id_field or fitted._guess_id(sample))

    def _guess_id(self, sample: Sequence[Any]) -> str | None:
        """Finds a column of rows' ids. One that is an address, or spans prompts, is a user's."""
        for key in filter(None, map(fields.keys(fields.columns(sample)).get, fields.ID)):
            ids = [fields.text_of(fields.get(row, key)) or "" for row in sample]
            counts, asked = Counter(ids), set[tuple[str, str]]()
            for id, row in zip(ids, sample, strict=True):
                with suppress(NotAChat):
                    if id and counts[id] > 1:
                        asked.update((id, text) for text in self._chat(row).said("user")[:1])
            if len(dict(asked)) == len(asked) and not any("@" in id for id in counts):
                return key
        return None

    def table(
        self, values: Sequence[Any], lines: Any, first_row: int, begun: set[str] | None = None
    ) -> pa.Table:
        """Reads a batch. `begun` carries a log's conversations from one batch to the next."""
        count, source = len(values), self.location.source
        sparse: dict[str, dict[int, Any]] = defaultdict(dict)
        texts = self._plain_column(values)
        for i in [i for i, text in enumerate(texts) if text[:1] in _ODD_STARTS]:
            if not (text := texts[i].lstrip()) or text.startswith(OPENINGS):
                try:
                    cells = self._cells(values[i], set() if begun is None else begun)
                except NotAChat as problem:
                    cells = {"text": "", "drop": Drop(UNREADABLE, repaired(str(problem)))}
                    if self.wanted.startswith("strings") and not source.field:
                        cells["strings"] = strings.of_unknown_row(values[i])
                except numbers.Ambiguous as error:
                    where = place_of(self.location.name, pa.array(lines)[i].as_py(), first_row + i)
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
            "source": pa.repeat(repaired(source.label), count),
            "file": pa.repeat(repaired(self.location.name), count),
            "row": pa.arange(first_row, first_row + count),
            "line": lines,
            "text": text_array,
        }
        if self.id_field:
            columns["source_id"] = _ids(values, self.id_field)
        if self.date_field:
            days = (fields.get(row, self.date_field) for row in values)
            columns["date"] = [dates.day_or_text(value, self.day_first) for value in days]
        table = arrow.from_columns(_RECORDS[self.wanted], columns, count)
        for name, own in sparse.items():
            table = arrow.with_cells(table, name, own)
        return table

    def _plain_column(self, values: Sequence[Any]) -> list[str]:
        """Gives each row's text where one lookup is all that the row needs, and "" elsewhere."""
        source, key = self.location.source, self.shape.field
        rows = values if self.shape.kind == "column" else []
        if set(map(type, rows)) != {dict}:
            rows = [row if type(row) is dict else {} for row in rows]
        others = set().union(*rows) - {key}
        brings_more = source.gold_field or source.category_field or source.passages_field
        if self.wanted.startswith("strings"):
            is_named = self.wanted == "strings" and source.field
            is_enough = is_named or strings.are_wordless(rows, others)
        else:
            is_enough = self.wanted == "prompts" and not brings_more
        if not (rows and is_enough and _NEED_A_CLOSER_LOOK.isdisjoint(map(fields.plain, others))):
            return [""] * len(values)
        return [text if type(text := row.get(key)) is str else "" for row in rows]

    def _chat(self, row: Any) -> Chat:
        """Reads a row's conversation. In joined logs, a row may have a shape of its own."""
        if isinstance(row, Unreadable):
            raise NotAChat(row.cause)
        if self.location.source.field or isinstance(row, str) or self.shape.kind == "message":
            return self.shape.read(row)
        try:
            chat = self.shape.read(row)
        except NotAChat:
            chat = (shapes.of_row(row) or self.shape).read(row)
        # Tables fill the other shapes' columns with blanks. But beside an empty prompt, a plain
        # column such as `text` may well be the answer.
        own = None if chat.said("user") else shapes.of_row(row)
        if own and (own.kind != "column" or fields.get(row, self.shape.field) is None):
            chat = own.read(row)
        return shapes.in_context(row, chat)

    def _cells(self, row: Any, begun: set[str]) -> dict[str, Any]:
        source, chat = self.location.source, self._chat(row)
        turns = chat.said("user")
        base = fields.get(row, BASE_PROMPT) if self.is_release else None
        if isinstance(base, str) and [base] != turns:  # a leak would hold it without our additions
            chat.others.append(Message("user", base))
        session = fields.first(row, fields.SESSION) if self.shape.kind == "message" else None
        if turns and session is not None:
            chat.skip = "later_turn" if str(session) in begun else chat.skip
            begun.add(str(session))
        text, *later = [*turns, *(one.content for one in chat.others if one.role == "user")] or [""]
        order = row.get("evaluation_order") if isinstance(row, dict) else None
        follows = chat.opener() == "assistant" or (type(order) is int and order > 1)
        cells: dict[str, Any] = {
            "text": text,
            "drop": Drop(chat.skip or "no_prompt_text") if chat.skip or not turns else None,
            "needs": "attachment" if chat.has_attachment else "earlier_turn" if follows else None,
        }
        if self.wanted.startswith("strings"):
            found = strings.of_row(row, chat, source, self.shape.field)
            roles = ("user",) if self.wanted == "strings" else ("user", "assistant")
            return cells | {"strings": [s for s in found if not source.field or s["role"] in roles]}
        cells["later_turns"] = tuple(map(repaired, later))
        cells["history"] = _repaired(takewhile(lambda m: m.role != "user", chat.messages))
        if self.wanted == "messages":
            cells["messages"] = _repaired(chat.messages)
        if self.wanted == "replies":
            column, model = self.response_field, self._model(row)
            cells["completions"] = replies.completions(
                row, chat, source, column, model, self.decimal
            )
        if source.category_field:
            cells["category"] = fields.text_of(fields.get(row, source.category_field))
        if source.passages_field:
            cells["passages"] = _passages(fields.get(row, source.passages_field))
        if len(chat.exchanges()) > 1:  # a row's answer and constraints are those of its last turn
            return cells
        if source.gold_field:
            gold = fields.get(row, source.gold_field)
            cells["gold"] = fields.text_of(numbers.as_gold(gold, self.decimal, self.is_table))
        return cells | {"instructions": _instructions(row)}

    def _model(self, row: Any) -> str:
        value = fields.get(row, self.model_field) if self.model_field else None
        if isinstance(value, dict) and len(value) == 1:  # a reply filed under its model's name
            (value,) = value
        named = fields.text_of(value) or stem(self.location.relative)
        return self.location.source.model or public_name(named)


def _repaired(messages: Iterable[Message]) -> list[Message]:
    return [Message(message.role, repaired(message.content)) for message in messages]


def _ids(rows: Sequence[Any], field: str) -> Any:
    """Reads ids as text. Arrow converts a column of one type far faster than `text_of`."""
    with suppress(pa.ArrowException, LookupError, TypeError, ValueError, OverflowError):
        column = pa.array(list(map(itemgetter(field), rows)))
        if column.type in (pa.string(), pa.int64()):
            ids = pc.utf8_trim_whitespace(column.cast(pa.string()))
            return pc.if_else(pc.equal(ids, ""), None, ids)
    return [fields.text_of(fields.get(row, field)) for row in rows]


def _passages(cell: Any) -> list[str]:
    """Reads texts, or objects with a `text`. A bare link is a citation, with nothing to read."""
    listed = given if isinstance(given := fields.decoded(cell), list) else [cell]
    texts = (fields.get(one, "text") if isinstance(one, dict) else one for one in listed)
    found = (repaired(text.strip()) for text in texts if isinstance(text, str))
    return [text for text in dict.fromkeys(found) if not _BARE_LINK.fullmatch(text)]


def _instructions(row: Any) -> tuple[Instruction, ...]:
    """Reads IFEval's columns. Copies prefix ids with a language and pad arguments with nulls."""
    ids, given = (fields.decoded(fields.get(row, name)) for name in (_INSTRUCTION_IDS, "kwargs"))
    if not ids or given is None:
        return ()
    if not (isinstance(ids, list) and isinstance(given, list) and len(ids) == len(given)):
        raise NotAChat(f"'{_INSTRUCTION_IDS}' and 'kwargs' are not lists of one length")
    if not all(isinstance(arguments, dict | None) for arguments in given):
        raise NotAChat("'kwargs' holds something other than objects")
    used = ({k: v for k, v in (kwargs or {}).items() if v is not None} for kwargs in given)
    names = (repaired(str(id)).removeprefix("en:") for id in ids)
    arguments = (json.dumps(one, sort_keys=True, default=str) for one in used)
    return tuple(map(Instruction, names, arguments))
