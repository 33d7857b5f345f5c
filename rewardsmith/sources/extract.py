"""Copies the listed fields out of one parsed row. Nothing else leaves a source."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal, Self

from rewardsmith.schemas.models import public_name
from rewardsmith.schemas.records import Drop, Instruction, Message
from rewardsmith.schemas.source import stem
from rewardsmith.sources import fields, replies, shapes, strings
from rewardsmith.sources.chats import Chat, NotAChat
from rewardsmith.sources.formats.streams import DataFile
from rewardsmith.sources.raw import Unreadable
from rewardsmith.sources.shapes import Shape
from rewardsmith.text import numbers
from rewardsmith.text.repair import repaired

Wanted = Literal["prompts", "replies", "messages", "strings", "strings and answers"]
"""What is read beside the prompts: recorded replies, the conversation, or an audit's texts."""
UNREADABLE = "unreadable"
BASE_PROMPT = "base_prompt"
"""Where our releases keep a prompt as it was before a subset added to it."""
_BARE_LINK = re.compile(r"(?:\[\d+\])?\s*(?:https?://\S+)?")
_INSTRUCTION_IDS = "instruction_id_list"
_NEED_A_CLOSER_LOOK = {*fields.HISTORY, _INSTRUCTION_IDS, BASE_PROMPT}


@dataclass(frozen=True)
class Extractor:
    """Turns the rows of one file into the cells of a `Prompt`."""

    file: DataFile
    shape: Shape
    wanted: Wanted
    decimal: numbers.Mark
    response_field: str | None
    model_field: str | None
    is_release: bool

    @classmethod
    def fit(cls, sample: Sequence[Any], file: DataFile, wanted: Wanted) -> Self:
        """Guesses from a sample of rows whatever the source leaves unset."""
        source = file.source
        shape = shapes.detect(sample, source, file.name)
        for key, given in source:
            if given and key.endswith("_field"):
                fields.require_column(sample, file.name, given)
        columns = fields.columns(sample)
        numeric = filter(None, (source.gold_field, source.score_field))
        cells = [fields.get(row, field) for field in numeric for row in sample]
        return cls(
            file,
            shape,
            wanted,
            source.decimal or numbers.mark_of(cells, file.delimiter),
            source.response_field or fields.first_key(columns, fields.RESPONSE),
            source.model_field or fields.first_key(columns, fields.MODEL),
            not source.field and BASE_PROMPT in columns,
        )

    def cells(self, row: Any, begun: set[str]) -> dict[str, Any]:
        """Reads a row, or sets it aside. `begun` holds the conversations that a log has begun."""
        try:
            return self._cells(row, begun)
        except NotAChat as problem:
            cells = {"text": "", "drop": Drop(UNREADABLE, repaired(str(problem)))}
        is_audited = self.wanted.startswith("strings") and not self.file.source.field
        return cells | {"strings": strings.of_unknown_row(row)} if is_audited else cells

    def plain_texts(self, values: Sequence[Any]) -> list[str]:
        """Gives each row's text where one lookup is all that the row needs, and "" elsewhere."""
        source, key = self.file.source, self.shape.field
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

    def chat(self, row: Any) -> Chat:
        """Reads a row's conversation. In joined logs, a row may have a shape of its own."""
        if isinstance(row, Unreadable):
            raise NotAChat(row.cause)
        if self.file.source.field or isinstance(row, str) or self.shape.kind == "message":
            return self.shape.read(row)
        try:
            chat = self.shape.read(row)
        except NotAChat:
            chat = (shapes.of_row(row) or self.shape).read(row)
        # Tables fill the other shapes' columns with blanks. But beside an empty prompt, a plain
        # column such as `text` may well be the answer.
        other = None if chat.said("user") else shapes.of_row(row)
        if other and (other.kind != "column" or fields.get(row, self.shape.field) is None):
            chat = other.read(row)
        return shapes.in_context(row, chat)

    def _cells(self, row: Any, begun: set[str]) -> dict[str, Any]:
        source, chat = self.file.source, self.chat(row)
        turns = chat.said("user")
        base = fields.get(row, BASE_PROMPT) if self.is_release else None
        if isinstance(base, str) and [base] != turns:  # a leak would hold it without our additions
            chat.others.append(Message("user", base))
        session = fields.first(row, fields.SESSION) if self.shape.kind == "message" else None
        if turns and session is not None:
            chat.skip = "later_turn" if str(session) in begun else chat.skip
            begun.add(str(session))
        text, *later = [*turns, *(m.content for m in chat.others if m.role == "user")] or [""]
        order = row.get("evaluation_order") if isinstance(row, dict) else None
        follows = chat.opener() == "assistant" or (type(order) is int and order > 1)
        cells: dict[str, Any] = {
            "text": text,
            "drop": Drop(chat.skip or "no_prompt_text") if chat.skip or not turns else None,
            "needs": "attachment" if chat.has_attachment else "earlier_turn" if follows else None,
        }
        if self.wanted.startswith("strings"):
            with_answers = self.wanted == "strings and answers"
            found = strings.of_row(row, chat, source, self.shape.field, with_answers)
            return cells | {"strings": found}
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
            cells["gold"] = fields.text_of(numbers.as_gold(gold, self.decimal, self.file.is_table))
        return cells | {"instructions": _instructions(row)}

    def _model(self, row: Any) -> str:
        value = fields.get(row, self.model_field) if self.model_field else None
        if isinstance(value, dict) and len(value) == 1:  # a reply filed under its model's name
            (value,) = value
        named = fields.text_of(value) or stem(self.file.relative)
        return self.file.source.model or public_name(named)


def _repaired(messages: Iterable[Message]) -> list[Message]:
    return [Message(message.role, repaired(message.content)) for message in messages]


def _passages(cell: Any) -> list[str]:
    """Reads texts, or objects with a `text`. A bare link is a citation, with nothing to read."""
    listed = given if isinstance(given := fields.decoded(cell), list) else [cell]
    texts = (fields.get(part, "text") if isinstance(part, dict) else part for part in listed)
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
    arguments = (json.dumps(kwargs, sort_keys=True, default=str) for kwargs in used)
    return tuple(map(Instruction, names, arguments))
