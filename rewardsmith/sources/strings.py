"""Lists all the text of a row that an audit checks, each piece with where it stands."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from rewardsmith.schemas.records import Message
from rewardsmith.schemas.source import Source
from rewardsmith.sources import chats, fields
from rewardsmith.sources.chats import Chat, NotAChat
from rewardsmith.text.repair import repaired

_HAS_MORE_THAN_IDS = re.compile(r"[^\w.:/@-]", re.ASCII)
_WORDS = re.compile(r"[^\w.:/@ -]|[A-Za-z] | [A-Za-z]", re.ASCII)
_THREE_TOKENS = re.compile(r"[^\0-\x7f]|\W\w++\W++\w", re.ASCII)
_ANSWERS = {*fields.RESPONSE, *fields.OTHER_RESPONSES}
_MOST_PARTS = 100


def _could_match(text: str) -> bool:
    """Rules out ids, paths, timestamps and labels, which are most of a log's strings."""
    return bool(_WORDS.search(text) and _THREE_TOKENS.search(text))


def are_wordless(rows: Sequence[dict[str, Any]], keys: Iterable[str]) -> bool:
    """Says whether these columns hold nothing to check, a column at a time for speed."""
    for key in keys:
        values: list[Any] = [row.get(key) for row in rows]
        if not (kinds := set(map(type, values))) <= {str, int, float, bool, type(None)}:
            return False
        texts = values if kinds == {str} else [value for value in values if type(value) is str]
        if _HAS_MORE_THAN_IDS.search("".join(texts)) and any(map(_could_match, set(texts))):
            return False
    return True


def of_row(
    row: Any, chat: Chat, source: Source, field: str, with_answers: bool
) -> list[dict[str, str]]:
    """Gives the row's texts as `Located` records, the user's turns first.

    Under a named field these are the user's turns, any JSON in them, and the answers if asked for.
    """
    paths: dict[str, str] = {}
    for path, text in fields.strings(row):
        paths.setdefault(text, path)
    turns = [*chat.messages, *chat.others]
    for key, value in row.items() if isinstance(row, dict) else ():
        inside, is_answer = [], fields.plain(key) in _ANSWERS
        with suppress(NotAChat):  # its strings are checked all the same
            inside = chats.from_turns((key != field and chats.turns_in(value)) or ()).messages
        turns += (m for m in inside if not source.field or (is_answer and m.role == "assistant"))
        if is_answer and not inside and key != field:
            turns += (Message("assistant", text) for _, text in fields.strings(value))
    if source.response_field:
        named = fields.strings(fields.get(row, source.response_field))
        turns += (Message("assistant", text) for _, text in named)
    roles: dict[str, str] = {m.content: "user" for m in turns if m.role == "user"}
    others: Iterable[str] = paths
    if source.field:
        others = [text for turn in roles for _, text in fields.strings(turn)]
        turns = [m for m in turns if with_answers and m.role == "assistant"]
    for text, role in [*((m.content, m.role) for m in turns), *((t, "other") for t in others)]:
        if text not in roles and _could_match(text):
            roles[text] = role

    def place(text: str) -> str:
        """Gives its path, or for text that was joined from several strings, theirs."""
        parts = (path for part, path in paths.items() if _could_match(part) and part in text)
        return paths.get(text) or "+".join(parts if len(paths) < _MOST_PARTS else ()) or field

    listed = ((text, role) for text, role in roles.items() if text.strip())
    return [{"field": repaired(place(t)), "role": role, "text": repaired(t)} for t, role in listed]


def of_unknown_row(row: Any) -> list[dict[str, str]]:
    """Gives the texts of a row that has no known shape. Any of them may be the user's."""
    found = ((path, text) for path, text in fields.strings(row) if _could_match(text))
    return [
        {"field": repaired(path), "role": "user", "text": repaired(text)} for path, text in found
    ]
