"""Verifies IFEval's constraints on the words, letters and language of a reply."""

import re
import unicodedata
from collections.abc import Callable
from typing import Annotated

import pycld2
from pydantic import AfterValidator, Field

from rewardsmith.text.language import UNKNOWN, is_foreign, language_of, likely_language
from rewardsmith.verifiers.instructions.arguments import Bound, Number, Phrase, Phrases, compare
from rewardsmith.verifiers.instructions.keywords import word_patterns
from rewardsmith.verifiers.instructions.registry import Readings, ifeval

# Hebrew and Javanese, which CLD2 lists under withdrawn codes.
_LANGUAGES = {code.partition("-")[0] for _, code in pycld2.LANGUAGES} | {"he", "jv"}
# A detector takes one of these for another too often for its word to make a reply wrong.
_ALIKE = (
    {"hi", "mr", "ne", "bh", "sa"},
    {"id", "ms"},
    {"bs", "hr", "sr"},
    {"da", "nn", "no"},
    {"es", "gl", "pt"},
    {"cs", "sk"},
    {"be", "bg", "mk", "ru", "sr", "uk"},
    {"as", "bn"},
    {"en", "sco"},
)
_LITERAL = re.compile(r"https?://\S+|`[^`\n]+`")


def _language_code(given: str) -> str:
    code = given.lower().partition("-")[0]
    if code not in _LANGUAGES - {"xx", "un", "iw", "jw"}:
        raise ValueError(f"'{given}' is not a language that can be detected; give a code like 'fr'")
    return code


def _occurrences(response: str, word: str) -> list[int]:
    """Counts a word three ways: anywhere, as a whole word, and in any regular form."""
    whole, _, inflected = word_patterns(word)
    patterns = (re.compile(re.escape(word), re.IGNORECASE), whole, inflected)
    return [len(pattern.findall(response)) for pattern in patterns]


@ifeval("punctuation:no_comma")
def no_comma(response: str) -> Readings:
    # The comma in 1,000 is arguably part of the number. Other scripts have their own commas.
    signs = set(re.sub(r"(?<=\d),(?=\d)|\w", "", response))
    names = (unicodedata.name(sign, "") for sign in signs)
    return ["," not in response, not any(name.endswith("COMMA") for name in names)]


@ifeval("keywords:existence")
def has_keywords(response: str, *, keywords: Phrases) -> Readings:
    counts = [_occurrences(response, word) for word in keywords]
    stems = [word.lower()[: max(4, len(word) - 3)] in response.lower() for word in keywords]
    # Each keyword may be there under a reading of its own.
    loosely = all(stem or any(found) for stem, found in zip(stems, counts, strict=True))
    return [*map(all, zip(*counts, strict=True)), loosely]


@ifeval("keywords:forbidden_words")
def lacks_words(response: str, *, forbidden_words: Phrases) -> Readings:
    def patterns(word: str) -> list[re.Pattern[str]]:
        return [re.compile(rf"(?<!\w){re.escape(word)}(?!\w)", re.IGNORECASE), *word_patterns(word)]

    readings = zip(*map(patterns, forbidden_words), strict=True)
    return [not any(pattern.search(response) for pattern in reading) for reading in readings]


@ifeval("keywords:frequency")
def keyword_frequency(
    response: str, *, keyword: Phrase, frequency: Number, relation: Bound
) -> Readings:
    return compare(_occurrences(response, keyword), relation, frequency)


@ifeval("keywords:letter_frequency")
def letter_frequency(
    response: str,
    *,
    letter: Annotated[str, Field(min_length=1, max_length=1)],
    let_frequency: Number,
    let_relation: Bound,
) -> Readings:
    return compare([response.lower().count(letter.lower())], let_relation, let_frequency)


@ifeval("language:response_language")
def in_language(
    response: str, *, language: Annotated[Phrase, AfterValidator(_language_code)]
) -> Readings:
    found = likely_language(response)
    alike = {language, UNKNOWN}.union(*(group for group in _ALIKE if language in group))
    lines = {language_of(line) for line in response.splitlines() if line.strip()}
    return [
        found == language or not any(map(str.isalpha, response)),
        found == language and lines <= alike,
        language_of(response) in alike,
    ]


def _in_case(response: str, has_case: Callable[[str], bool]) -> Readings:
    strict = has_case(response) and not is_foreign(response)
    # Many of IFEval's prompts ask only for the case, so another language alone is not wrong.
    return [strict, has_case(_LITERAL.sub("", response))]


@ifeval("change_case:english_capital")
def all_capitals(response: str) -> Readings:
    return _in_case(response, str.isupper)


@ifeval("change_case:english_lowercase")
def all_lowercase(response: str) -> Readings:
    return _in_case(response, str.islower)


@ifeval("change_case:capital_word_frequency")
def capital_words(response: str, *, capital_frequency: Number, capital_relation: Bound) -> Readings:
    whole = [word for word in re.findall(r"\w+(?:[-./]\w+)*", response) if word.isupper()]
    spaced = [word for word in response.split() if word.isupper()]
    parts = [word for word in re.findall(r"[^\W_]+", response) if word.isupper()]
    deliberate = [word for word in spaced if sum(map(str.isalpha, word)) > 1]  # not "I" or "A"
    counts = map(len, (whole, spaced, parts, deliberate))
    return compare(counts, capital_relation, capital_frequency)
