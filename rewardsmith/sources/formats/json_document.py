"""Reads the rows of a JSON document: an array, or an object that holds rows or columns."""

import codecs
import json
import re
from collections.abc import Iterator, Set
from typing import IO, Any

import ijson

from rewardsmith.errors import InputError, first_line
from rewardsmith.sources import chats, fields
from rewardsmith.sources.formats.streams import DataFile
from rewardsmith.sources.raw import BLANK, TOO_DEEP, RawRow, cut_off, too_deep
from rewardsmith.sources.shapes import row_test

# A longer array is streamed. The rest is loaded, because ijson refuses NaN, which Python writes.
LOADED_CHARACTERS = 64 << 20
_BETWEEN = re.compile(f"[{BLANK},]*")
_TEXT_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*[\]}])')
_PROMPTS = re.compile(r"(?!.*system)(.*_)?(prompt|question|instruction|problem)s(?!_id)(_.*)?")
_ROWS = re.compile("data|items|texts|rows|examples|records|results|train|test|dev|validation")
_PROSE = re.compile(r"\s\S+\s\S+\s\S+\s|[?。？]$")


def rows(file: DataFile) -> Iterator[RawRow]:
    documents = _load(file)
    for row in _streamed(file) if documents is None else _rows(documents, file):
        yield RawRow(None, TOO_DEEP if too_deep(row.value) else row.value)


def copy_without(file: DataFile, gone: Set[int], out: IO[bytes]) -> None:
    # This handler writes a lone surrogate as JSON escapes it.
    out.writelines(codecs.iterencode(_text_without(file, gone), file.encoding, "backslashreplace"))


def _text_without(file: DataFile, gone: Set[int]) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=not file.encoding.startswith("utf"), indent=2).encode
    if (documents := _load(file)) is None:
        kept = (row.value for n, row in enumerate(_streamed(file)) if n not in gone)
        yield "["
        yield from (f"{',' * (n > 0)}\n{encode(value)}" for n, value in enumerate(kept))
        yield "\n]\n"
        return
    places = [row.extent for n, row in enumerate(_rows(documents, file)) if n in gone]
    for holders, key in reversed(places):
        for holder in holders:
            del holder[key]
    yield from (f"{encode(document)}\n" for document in documents or [[]])


def _load(file: DataFile) -> list[Any] | None:
    """Parses the file's values, of which `jq` writes several. None stands for a long array."""
    with file.open_text() as stream:
        text = stream.read(LOADED_CHARACTERS)
        if len(text) == LOADED_CHARACTERS and text[0] == "[" and file.encoding == "utf-8":
            return None
        text = _TEXT_OR_LAST_COMMA.sub(r"\1", text + stream.read()).rstrip(BLANK + ",")
    documents, at, decoder = [], 0, json.JSONDecoder(strict=False)
    try:
        while at < len(text) and (gap := _BETWEEN.match(text, at)):
            document, at = decoder.raw_decode(text, gap.end())
            documents.append(document)
    except RecursionError:
        raise InputError(f"{file.name} has a row {TOO_DEEP.cause}. Remove it.") from None
    except json.JSONDecodeError as error:
        if error.pos > len(text) - 6 or "Unterminated" in error.msg:
            raise cut_off(file.name, f"its JSON ends early, at line {error.lineno}") from None
        raise InputError(
            f"{file.name}, line {error.lineno}: not valid JSON ({error.msg}). Correct it."
        ) from None
    return documents


def _streamed(file: DataFile) -> Iterator[RawRow]:
    parser = ijson.get_backend("python")  # the C one changes or refuses lone surrogates
    with file.open_bytes() as stream:
        try:
            yield from (RawRow(None, row) for row in parser.items(stream, "item", use_float=True))
        except ijson.JSONError as error:
            raise InputError(
                f"{file.name} is cut off, or is not strict JSON ({first_line(error, 80)}). "
                "Save it again, as JSON Lines."
            ) from None


def _members(holder: Any) -> Iterator[RawRow]:
    if isinstance(holder, list):
        return (RawRow(None, row, ([holder], at)) for at, row in enumerate(holder))
    return (RawRow(None, {"id": key} | row, ([holder], key)) for key, row in holder.items())


def _rows(documents: list[Any], file: DataFile) -> Iterator[RawRow]:
    source, is_row = file.source, row_test(file.source)
    for document in _members(documents):
        held = fields.get(document.value, source.rows) if source.rows else document.value
        if source.rows and not isinstance(held, list | dict):
            raise InputError(f"{file.name} has no rows under '{source.rows}'. Check the key.")
        if isinstance(held, list):
            yield from _members(held)
        elif not isinstance(held, dict) or (len(documents) > 1 and is_row(held)):
            yield document
        elif found := _columns(held, file) or _lists(held, file):
            yield from found
        elif held and all(isinstance(row, dict) and is_row(row) for row in held.values()):
            yield from [document] if is_row(held) else _members(held)
        else:
            yield document


def _is_prompts(key: str, values: Any) -> bool:
    named = _ROWS.fullmatch(fields.plain(key)) or _PROMPTS.fullmatch(fields.plain(key))
    return bool(named) and isinstance(values, list) and isinstance(values[0], str)


def _columns(held: dict[str, Any], file: DataFile) -> list[RawRow]:
    """Reads an object of columns, as `dataset[:]` and `DataFrame.to_json` give."""
    is_row = row_test(file.source)
    columns = {key: part for key, part in held.items() if isinstance(part, list | dict) and part}
    keys = {
        tuple(part) if isinstance(part, dict) else range(len(part)) for part in columns.values()
    }
    is_a_row = is_row({key: cells for key, cells in held.items() if key not in columns})
    if len(keys) != 1 or is_a_row or any(map(chats.is_turn_list, held.values())):
        return []
    holders, places = list(columns.values()), keys.pop()
    first = {key: cells[places[0]] for key, cells in columns.items()}
    if not is_row(first):  # as in {"questions": [...], "answers": [...]}
        texts = [key for key, cells in columns.items() if _is_prompts(key, cells)]
        if len(texts) != 1 or any(map(is_row, first.values())):
            return []
        columns["prompt"] = columns.pop(texts[0])
    return [RawRow(None, {k: v[at] for k, v in columns.items()}, (holders, at)) for at in places]


def _listed_within(value: Any) -> Iterator[Any]:
    """Yields the members of every list within a value, at any depth."""
    stack = [value]
    while stack:
        if isinstance(part := stack.pop(), list):
            yield from part
        stack += part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()


def _lists(held: dict[str, Any], file: DataFile) -> list[RawRow]:
    """Reads the lists of rows in an object. Refuses it if text could be passed over."""
    is_row, found, unsure = row_test(file.source), list[str](), list[str]()
    is_a_row = is_row(held)
    for key, part in held.items():
        if not (isinstance(part, list | dict) and part):
            continue
        if isinstance(part, dict):
            if is_a_row:
                continue
            if all(isinstance(row, dict) and is_row(row) for row in part.values()):
                found.append(key)
            elif any(map(is_row, _listed_within(part))):
                unsure.append(key)
        elif key == "turns" or (chats.is_turn_list(part) and is_row({key: part})):
            continue
        elif is_row(part[0]) or _is_prompts(key, part) or (_ROWS.fullmatch(key) and not is_a_row):
            found.append(key)
        elif not is_a_row and any(map(is_row, _listed_within(part))):
            unsure.append(key)
        elif not (file.source.field or chats.is_turn_list(part)):
            unsure += [key] if any(_PROSE.search(text) for _, text in fields.strings(part)) else []
    if unsure := (found + unsure if is_a_row else unsure if found else []):
        raise InputError(
            f"{file.name} could hold its rows under '{unsure[0]}', or elsewhere. Name their "
            f"list, as in '{file.name}#rows={unsure[0]}', or the prompts' key with --field."
        )
    return [row for key in found for row in _members(held[key])]
