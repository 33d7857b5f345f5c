"""Column names that data sets use, and looking values up by name or by nested path."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

# Each tuple is in order of preference.
CHAT = (
    "messages", "conversation", "conversations", "conversation_a", "turns", "chat", "dialog",
    "dialogue", "chosen",
)  # fmt: skip
PROMPT = (
    "prompt", "question", "instruction", "problem", "query", "user_prompt", "prompt_text",
    "question_text", "user_message", "user_input", "input", "inputs", "text", "content", "message",
)  # fmt: skip
ID = (
    "id", "uuid", "prompt_id", "question_id", "task_id", "message_id", "conversation_id",
    "conversation_hash", "message_tree_id", "custom_id", "unique_id", "uid", "key", "idx",
    "index",
)  # fmt: skip
DATE = (
    "timestamp", "date", "created_date", "created_at", "create_time", "created", "tstamp",
    "datetime", "time",
)  # fmt: skip
RESPONSE = ("response", "completion", "output", "answer", "reply", "solution")
OTHER_RESPONSES = (
    "chosen", "rejected", "conversation_b", "responses", "completions", "outputs", "answers",
    "response_a", "response_b", "response_1", "response_2", "output_1", "output_2",
    "chosen_response", "rejected_response",
)  # fmt: skip
MODEL = ("model", "model_name", "generator")


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip(" \t\ufeff\xa0\"'*:"))
    return re.sub(r"[\s_-]+", "_", spaced).lower()


def plain(name: object) -> str:
    """A column name without its letter case, padding or choice of separator."""
    return _plain(name) if isinstance(name, str) and len(name) < 100 else ""


def first_key(keys: Iterable[str], names: Iterable[str]) -> str | None:
    """The key, as it is spelt, for the first of `names` that is there."""
    spelt = {plain(key): key for key in reversed(list(keys))}
    return next((spelt[name] for name in names if name in spelt), None)


def decoded(value: Any) -> Any:
    """Tables hold nested values as JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value, strict=False)
        except (ValueError, RecursionError):
            return value
    return value


def _each(children: Iterable[Any], path: str) -> list[Any] | None:
    """One flat list. A child that lacks the path gives None, which a label has to notice."""
    found = (get(decoded(child), path) if path else child for child in children)
    return [one for own in found for one in (own if isinstance(own, list) else [own])] or None


def get(row: Any, path: str) -> Any:
    """The value at a name or a path such as `turns.0.text` or `turns[0].text`, or None.

    A `*` stands for every element or value, and makes the result a list.
    """
    if isinstance(row, dict):
        if path in row:
            return row[path]
        if key := first_key(row, [plain(path)]):
            return row[key]
    step, _, rest = re.sub(r"\[(-?\d+|\*)\]", r".\1", path).lstrip(".").partition(".")
    if step == "*" and isinstance(row, dict | list):
        return _each(row.values() if isinstance(row, dict) else row, rest)
    if isinstance(row, list) and re.fullmatch(r"-?\d+", step):
        child = row[int(step)] if -len(row) <= int(step) < len(row) else None
    elif isinstance(row, dict) and step != path:
        child = get(row, step)
    else:
        return None
    return get(decoded(child), rest) if rest else child
