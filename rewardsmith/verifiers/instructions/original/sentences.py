"""Verifies the original constraints on a reply's sentences.

Most bind only the first or last few, so that a shorter reply obeys them no more easily.
"""

import re
from collections.abc import Callable
from itertools import product
from typing import Annotated

from pydantic import Field

from rewardsmith.verifiers.instructions import prose
from rewardsmith.verifiers.instructions.arguments import Letter, Number, Phrase, Positive
from rewardsmith.verifiers.instructions.keywords import word_patterns
from rewardsmith.verifiers.instructions.prose import Segment
from rewardsmith.verifiers.instructions.registry import Readings, original

_COMMAS = (re.compile(","), re.compile(r"(?<!\d),|,(?!\d)"))


def _per_cut(response: str, at_least: int, obeys: Callable[[list[Segment]], object]) -> Readings:
    return [len(cut) >= at_least and bool(obeys(cut)) for cut in prose.sentences(response)]


@original("opening:acrostic")
def acrostic(response: str, *, word: Annotated[str, Field(pattern=r"^\p{L}+$")]) -> Readings:
    def obeys(cut: list[Segment]) -> bool:
        return "".join(sentence.words[0][0] for sentence in cut[: len(word)]) == word.lower()

    return _per_cut(response, len(word), obeys)


@original("opening:word_count")
def first_word_count(response: str, *, num_words: Positive) -> Readings:
    return _per_cut(response, 1, lambda cut: len(cut[0].words) == num_words)


@original("opening:without_letter")
def first_without_letter(response: str, *, letter: Letter, min_words: Positive) -> Readings:
    def obeys(cut: list[Segment]) -> bool:
        return len(cut[0].words) >= min_words and letter.lower() not in cut[0].text.lower()

    return _per_cut(response, 1, obeys)


@original("closing:short_words")
def last_of_short_words(response: str, *, min_words: Positive, max_letters: Positive) -> Readings:
    def obeys(cut: list[Segment]) -> bool:
        lengths = [sum(map(str.isalpha, word)) for word in cut[-1].words]
        return len(lengths) >= min_words and max(lengths) <= max_letters

    return _per_cut(response, 1, obeys)


@original("closing:same_length")
def ends_of_same_length(response: str, *, min_words: Positive) -> Readings:
    def obeys(cut: list[Segment]) -> bool:
        first, last = cut[0].words, cut[-1].words
        return first != last and len(first) == len(last) >= min_words

    return _per_cut(response, 2, obeys)


@original("closing:echo")
def last_echoes_first(response: str, *, num_words: Positive) -> Readings:
    def obeys(cut: list[Segment]) -> bool:
        first, last = cut[0].words, cut[-1].words
        return len(first) >= num_words and first[:num_words] == last[-num_words:]

    # A reply of one sentence is arguably its own first and last.
    return _per_cut(response, 2, obeys) + _per_cut(response, 1, obeys)


@original("closing:no_shared_words")
def ends_share_no_word(response: str, *, min_words: Positive) -> Readings:
    def obeys(cut: list[Segment], key: Callable[[str], str]) -> bool:
        first, last = cut[0].words, cut[-1].words
        shared = set(map(key, first)) & set(map(key, last))
        return min(len(first), len(last)) >= min_words and not shared

    # "It's" and "it" are arguably one word.
    keys = (str, lambda word: word.partition("'")[0])
    return [len(cut) >= 2 and obeys(cut, key) for key in keys for cut in prose.sentences(response)]


@original("closing:held_back_word")
def held_back_word(response: str, *, keyword: Phrase, min_sentences: Positive) -> Readings:
    readings = []
    for cut, pattern in product(prose.sentences(response), word_patterns(keyword)):
        uses = [len(pattern.findall(sentence.text)) for sentence in cut]
        ends_with_it = len(uses) >= min_sentences and uses[-1] > 0
        # The first total takes in headings too.
        totals = (len(pattern.findall(response)), sum(uses))
        readings += [ends_with_it and uses[-1] == total for total in totals]
    return readings


@original("cadence:long_short")
def long_then_short(
    response: str, *, num_sentences: Positive, long: Positive, short: Positive
) -> Readings:
    def obeys(cut: list[Segment]) -> bool:
        lengths = [len(sentence.words) for sentence in cut[:num_sentences]]
        return all(n >= long for n in lengths[::2]) and all(n <= short for n in lengths[1::2])

    return _per_cut(response, num_sentences, obeys)


@original("placement:one_question")
def one_question(response: str, *, position: Positive) -> Readings:
    def obeys(cut: list[Segment]) -> bool:
        _, mark, after = cut[position - 1].text.partition("?")
        return response.count("?") == 1 and bool(mark) and not prose.has_words(after)

    return _per_cut(response, position, obeys)


@original("placement:comma_counts")
def comma_counts(
    response: str, *, counts: Annotated[list[Number], Field(min_length=1)]
) -> Readings:
    return [
        [len(comma.findall(sentence.text)) for sentence in cut[: len(counts)]] == counts
        for cut in prose.sentences(response)
        for comma in _COMMAS
    ]
