"""Verifiers for constraints on a reply, under IFEval's ids and argument names.

A constraint can often be read in more than one way: is "well-known" one word or two? So each
verifier returns its verdict under every sensible reading, IFEval's first. A reply is labelled
only when the readings agree.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, validate_call

from rewardsmith.errors import InputError, choices
from rewardsmith.schemas.records import Instruction, Label
from rewardsmith.schemas.source import describe
from rewardsmith.text.sentences import sentence_spans

Readings = list[bool]
Relation = Literal["less than", "at least"]
Number = Annotated[int, Field(ge=0)]
Phrase = Annotated[str, Field(pattern=r"\S")]
Phrases = Annotated[list[Phrase], Field(min_length=1)]

_LIST_NUMBER = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)


def _compare(counts: Iterable[int], relation: Relation, limit: int) -> Readings:
    return [count < limit if relation == "less than" else count >= limit for count in counts]


def _occurrences(response: str, word: str) -> tuple[int, int]:
    """Anywhere, and as a whole word."""
    pattern = re.escape(word.strip())
    anywhere, whole = (
        re.findall(p, response, re.IGNORECASE) for p in (pattern, rf"(?<!\w){pattern}(?!\w)")
    )
    return len(anywhere), len(whole)


def no_comma(response: str) -> Readings:
    # The comma in 1,000 is arguably part of the number.
    return ["," not in response, not re.search(r"(?<!\d),|,(?!\d)|[，、]", response)]


def has_keywords(response: str, *, keywords: Phrases) -> Readings:
    counts = [_occurrences(response, word) for word in keywords]
    stems = (word.lower()[: max(4, len(word) - 3)] for word in keywords)  # "city" for "cities"
    return [
        all(c[0] for c in counts),
        all(c[1] for c in counts),
        all(s in response.lower() for s in stems),
    ]


def lacks_words(response: str, *, forbidden_words: Phrases) -> Readings:
    inflected = (rf"(?<!\w){re.escape(word)}(s|es|ed|ing)?(?!\w)" for word in forbidden_words)
    return [
        not any(_occurrences(response, word)[1] for word in forbidden_words),
        not any(re.search(pattern, response, re.IGNORECASE) for pattern in inflected),
    ]


def keyword_frequency(
    response: str, *, keyword: Phrase, frequency: Number, relation: Relation
) -> Readings:
    return _compare(_occurrences(response, keyword), relation, frequency)


def letter_frequency(
    response: str,
    *,
    letter: Annotated[str, Field(min_length=1, max_length=1)],
    let_frequency: Number,
    let_relation: Relation,
) -> Readings:
    return _compare([response.lower().count(letter.lower())], let_relation, let_frequency)


def number_of_words(response: str, *, num_words: Number, relation: Relation) -> Readings:
    spaced = [part for part in _LIST_NUMBER.sub("", response).split() if re.search(r"\w", part)]
    return _compare([len(re.findall(r"\w+", response)), len(spaced)], relation, num_words)


def number_of_sentences(response: str, *, num_sentences: Number, relation: Relation) -> Readings:
    prose = _LIST_NUMBER.sub("", response)
    by_line = sum(
        len(sentence_spans(line)) for line in prose.splitlines() if re.search(r"\w", line)
    )
    return _compare(
        [len(sentence_spans(response)), len(sentence_spans(prose)), by_line],
        relation,
        num_sentences,
    )


def number_of_bullets(response: str, *, num_bullets: Number) -> Readings:
    patterns = (r"^[ \t]*(\*[^*]|-)", r"^[ \t]*[*•+-] ", r"^[*•+-] ", r"^- ")
    return [len(re.findall(pattern, response, re.MULTILINE)) == num_bullets for pattern in patterns]


def has_title(response: str) -> Readings:
    return [any(title.strip("<> ") for title in re.findall(r"<<[^\n]+>>", response))]


def has_postscript(response: str, *, postscript_marker: Phrase) -> Readings:
    marker = re.escape(postscript_marker.strip().rstrip(".")).replace(r"\.", r"\.\s?")
    closing = r"\." if postscript_marker.strip().endswith(".") else ""
    patterns = (marker + closing, rf"(?<![\w.]){marker}\b\W+\w", r"\bP\.?\s?(P\.?\s?)?S\b")
    found = [re.search(pattern, response, re.IGNORECASE) for pattern in patterns]
    follows_text = found[0] and re.search(r"\w", response[: found[0].start()])
    return [*map(bool, found), bool(follows_text)]


def ends_with(response: str, *, end_phrase: Phrase) -> Readings:
    def words(text: str) -> str:
        return " ".join(re.findall(r"\w+", text.lower()))

    exact = response.strip().strip('"').lower().endswith(end_phrase.strip().lower())
    return [exact, words(response).endswith(words(end_phrase))]


def is_quoted(response: str) -> Readings:
    text = response.strip()
    return [
        len(text) > 1 and text[0] == '"' == text[-1],
        bool(re.fullmatch(r'(?s)["“].*["”]\.?', text)),
    ]


_BY_ID: dict[str, Callable[..., Readings]] = {
    "punctuation:no_comma": no_comma,
    "keywords:existence": has_keywords,
    "keywords:forbidden_words": lacks_words,
    "keywords:frequency": keyword_frequency,
    "keywords:letter_frequency": letter_frequency,
    "length_constraints:number_words": number_of_words,
    "length_constraints:number_sentences": number_of_sentences,
    "detectable_format:number_bullet_lists": number_of_bullets,
    "detectable_format:title": has_title,
    "detectable_content:postscript": has_postscript,
    "startend:end_checker": ends_with,
    "startend:quotation": is_quoted,
}
VERIFIERS = {name: validate_call(verifier) for name, verifier in _BY_ID.items()}


def _readings(id: str, response: str, arguments: dict[str, Any]) -> Readings:
    if id not in VERIFIERS:
        raise InputError(f"There is no verifier for '{id}'. {choices(id, VERIFIERS)}")
    try:
        readings = VERIFIERS[id](response, **{k: v for k, v in arguments.items() if v is not None})
    except ValidationError as error:
        raise InputError(f"Bad arguments for '{id}': {describe(error)}") from None
    return readings if response.strip() else [False]


def check_instruction(id: str, response: str, **kwargs: Any) -> bool:
    """Whether a response obeys a constraint, as IFEval's strict check reads it."""
    return _readings(id, response, kwargs)[0]


def label(response: str, instructions: Sequence[Instruction]) -> Label:
    """Right if every reading of every constraint passes; wrong if one constraint fails them all."""
    verdicts = [_readings(one.id, response, json.loads(one.arguments)) for one in instructions]
    if not all(map(any, verdicts)):
        return "wrong"
    return "right" if all(map(all, verdicts)) else "unknown"
