"""Checking a reply against constraints by id. docs/verifiers.md lists them."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import Any

from pydantic import ValidationError, validate_call

from rewardsmith.errors import InputError, choices, first_line
from rewardsmith.schemas.records import Instruction, Label
from rewardsmith.schemas.settings import describe
from rewardsmith.verifiers.instructions.ifeval import formats, lengths, words
from rewardsmith.verifiers.instructions.keywords import UNSPACED, as_seen
from rewardsmith.verifiers.instructions.original import layout, paragraphs, sentences
from rewardsmith.verifiers.instructions.readings import Readings

OwnVerifier = Callable[..., bool | None]

_BY_ID: dict[str, Callable[..., Readings]] = {
    "punctuation:no_comma": words.no_comma,
    "keywords:existence": words.has_keywords,
    "keywords:forbidden_words": words.lacks_words,
    "keywords:frequency": words.keyword_frequency,
    "keywords:letter_frequency": words.letter_frequency,
    "language:response_language": words.in_language,
    "change_case:capital_word_frequency": words.capital_words,
    "change_case:english_capital": words.all_capitals,
    "change_case:english_lowercase": words.all_lowercase,
    "length_constraints:number_words": lengths.number_of_words,
    "length_constraints:number_sentences": lengths.number_of_sentences,
    "length_constraints:number_paragraphs": lengths.number_of_paragraphs,
    "length_constraints:nth_paragraph_first_word": lengths.paragraph_first_word,
    "detectable_content:number_placeholders": formats.has_placeholders,
    "detectable_content:postscript": formats.has_postscript,
    "detectable_format:number_bullet_lists": formats.number_of_bullets,
    "detectable_format:constrained_response": formats.has_fixed_answer,
    "detectable_format:number_highlighted_sections": formats.has_highlights,
    "detectable_format:multiple_sections": formats.has_sections,
    "detectable_format:json_format": formats.is_json,
    "detectable_format:title": formats.has_title,
    "combination:two_responses": formats.two_responses,
    "combination:repeat_prompt": formats.repeats_prompt,
    "startend:end_checker": formats.ends_with,
    "startend:quotation": formats.is_quoted,
    "opening:acrostic": sentences.acrostic,
    "opening:word_count": sentences.first_word_count,
    "opening:without_letter": sentences.first_without_letter,
    "opening:paragraph_initials": paragraphs.paragraph_initials,
    "closing:short_words": sentences.last_of_short_words,
    "closing:same_length": sentences.ends_of_same_length,
    "closing:echo": sentences.last_echoes_first,
    "closing:no_shared_words": sentences.ends_share_no_word,
    "closing:held_back_word": sentences.held_back_word,
    "cadence:shrinking_paragraphs": paragraphs.shrinking_paragraphs,
    "cadence:paragraph_sentences": paragraphs.paragraph_sentences,
    "cadence:long_short": sentences.long_then_short,
    "placement:once_per_paragraph": paragraphs.once_per_paragraph,
    "placement:ordered_words": paragraphs.ordered_words,
    "placement:one_question": sentences.one_question,
    "placement:comma_counts": sentences.comma_counts,
    "layout:countdown": layout.countdown,
    "layout:table": layout.table,
    "layout:question_headings": layout.question_headings,
    "layout:equal_bullets": layout.equal_bullets,
    "layout:sorted_bold": layout.sorted_bold,
    "layout:asides": layout.asides,
}
VERIFIERS = {name: validate_call(verifier) for name, verifier in _BY_ID.items()}
_NO_EXTRA: Mapping[str, OwnVerifier] = MappingProxyType({})


def _ask(id: str, verifier: OwnVerifier, response: str, arguments: dict[str, Any]) -> Readings:
    import numpy as np

    try:
        verdict: object = verifier(response, **arguments)
    except Exception as error:
        raise InputError(
            f"The verifier for '{id}' raised {type(error).__name__}: {first_line(error)}."
        ) from error
    if verdict is None:
        return [False, True]
    if not isinstance(verdict, bool | np.bool_):
        raise InputError(
            f"The verifier for '{id}' returned {type(verdict).__name__}. "
            "It must return True, False or None."
        )
    return [bool(verdict)]


def _seen(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_seen, value))
    return as_seen(value) if isinstance(value, str) else value


def _further_readings(name: str, response: str, given: dict[str, Any]) -> Readings:
    """Those that any constraint has, where a reply's characters are not what they look like."""
    is_own = ".own_" in _BY_ID[name].__module__
    if is_own and re.search(f"[{UNSPACED}]{{8}}", response):
        return [False, True]  # Most of ours count words, which such a script does not mark.
    seen, arguments = as_seen(response), {key: _seen(value) for key, value in given.items()}
    if (seen, arguments) != (response, given) and not name.startswith("language:"):
        with suppress(ValidationError, InputError):  # Two keywords may now be one.
            return VERIFIERS[name](seen, **arguments) if seen.strip() else [False]
    return []


def _readings(
    id: str, response: str, arguments: dict[str, Any], extra: Mapping[str, OwnVerifier]
) -> Readings:
    name = id if id in extra else id.removeprefix("en:")
    given = {key: value for key, value in arguments.items() if value is not None}
    if name in extra:
        return _ask(id, extra[name], response, given) if response.strip() else [False]
    if name not in VERIFIERS:
        raise InputError(f"There is no verifier for '{id}'. {choices(name, [*VERIFIERS, *extra])}")
    try:
        readings = VERIFIERS[name](response, **given)
    except ValidationError as error:
        raise InputError(f"Bad arguments for '{id}': {describe(error)}") from None
    except InputError as error:  # arguments that contradict each other
        raise InputError(f"Bad arguments for '{id}': {error}") from None
    return readings + _further_readings(name, response, given) if response.strip() else [False]


def _arguments(instruction: Instruction) -> dict[str, Any]:
    try:
        arguments = json.loads(instruction.arguments)
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        raise InputError(f"Bad arguments for '{instruction.id}': they must be a JSON object")
    return arguments


def check_instruction(id: str, response: str, **kwargs: Any) -> bool:
    """Whether a response obeys a constraint; for IFEval's, as its strict check reads them.

    An id may start with `en:`. Arguments that are None are ignored.
    """
    return _readings(id, response, kwargs, _NO_EXTRA)[0]


def label(
    response: str,
    instructions: Sequence[Instruction],
    extra: Mapping[str, OwnVerifier] = _NO_EXTRA,
) -> Label:
    """Right if every reading of every constraint passes; wrong if one constraint fails them all.

    `extra` holds the user's own verifiers by id, which go before the built-in ones. Each is called
    as `f(response, **arguments)`, and returns True, False, or None for unknown.
    """
    verdicts = [_readings(one.id, response, _arguments(one), extra) for one in instructions]
    if not all(map(any, verdicts)):
        return "wrong"
    return "right" if all(map(all, verdicts)) else "unknown"
