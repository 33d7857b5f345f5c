"""Our own constraints on a reply's sentences.

Most bind only the first or last few, so that a shorter reply obeys them no more easily.
"""

import re
from collections.abc import Callable
from itertools import product
from typing import Annotated

from pydantic import Field

from rewardsmith.verifiers.instructions import prose
from rewardsmith.verifiers.instructions.keywords import word_patterns
from rewardsmith.verifiers.instructions.prose import Passage
from rewardsmith.verifiers.instructions.readings import Letter, Number, Phrase, Positive, Readings

_COMMAS = (re.compile(","), re.compile(r"(?<!\d),|,(?!\d)"))


def _judge(response: str, at_least: int, obeys: Callable[[list[Passage]], object]) -> Readings:
    return [len(cut) >= at_least and bool(obeys(cut)) for cut in prose.sentences(response)]


def acrostic(response: str, *, word: Annotated[str, Field(pattern=r"^\p{L}+$")]) -> Readings:
    def obeys(cut: list[Passage]) -> bool:
        return "".join(sentence.words[0][0] for sentence in cut[: len(word)]) == word.lower()

    return _judge(response, len(word), obeys)


def first_word_count(response: str, *, num_words: Positive) -> Readings:
    return _judge(response, 1, lambda cut: len(cut[0].words) == num_words)


def first_without_letter(response: str, *, letter: Letter, min_words: Positive) -> Readings:
    def obeys(cut: list[Passage]) -> bool:
        return len(cut[0].words) >= min_words and letter.lower() not in cut[0].text.lower()

    return _judge(response, 1, obeys)


def last_of_short_words(response: str, *, min_words: Positive, max_letters: Positive) -> Readings:
    def obeys(cut: list[Passage]) -> bool:
        lengths = [sum(map(str.isalpha, word)) for word in cut[-1].words]
        return len(lengths) >= min_words and max(lengths) <= max_letters

    return _judge(response, 1, obeys)


def ends_of_same_length(response: str, *, min_words: Positive) -> Readings:
    def obeys(cut: list[Passage]) -> bool:
        first, last = cut[0].words, cut[-1].words
        return first != last and len(first) == len(last) >= min_words

    return _judge(response, 2, obeys)


def last_echoes_first(response: str, *, num_words: Positive) -> Readings:
    def obeys(cut: list[Passage]) -> bool:
        first, last = cut[0].words, cut[-1].words
        return len(first) >= num_words and first[:num_words] == last[-num_words:]

    # A reply of one sentence is arguably its own first and last.
    return _judge(response, 2, obeys) + _judge(response, 1, obeys)


def ends_share_no_word(response: str, *, min_words: Positive) -> Readings:
    def obeys(cut: list[Passage], key: Callable[[str], str]) -> bool:
        first, last = cut[0].words, cut[-1].words
        shared = set(map(key, first)) & set(map(key, last))
        return min(len(first), len(last)) >= min_words and not shared

    return _judge(response, 2, lambda cut: obeys(cut, str)) + _judge(
        response, 2, lambda cut: obeys(cut, lambda word: word.partition("'")[0])
    )


def held_back_word(response: str, *, keyword: Phrase, min_sentences: Positive) -> Readings:
    readings = []
    for cut, pattern in product(prose.sentences(response), word_patterns(keyword)):
        uses = [len(pattern.findall(sentence.text)) for sentence in cut]
        ends_with_it = len(uses) >= min_sentences and uses[-1] > 0
        # The first total takes in headings too.
        totals = (len(pattern.findall(response)), sum(uses))
        readings += [ends_with_it and uses[-1] == total for total in totals]
    return readings


def long_then_short(
    response: str, *, num_sentences: Positive, long: Positive, short: Positive
) -> Readings:
    def obeys(cut: list[Passage]) -> bool:
        lengths = [len(sentence.words) for sentence in cut[:num_sentences]]
        return all(n >= long for n in lengths[::2]) and all(n <= short for n in lengths[1::2])

    return _judge(response, num_sentences, obeys)


def one_question(response: str, *, position: Positive) -> Readings:
    def obeys(cut: list[Passage]) -> bool:
        _, mark, after = cut[position - 1].text.partition("?")
        return response.count("?") == 1 and bool(mark) and not prose.has_words(after)

    return _judge(response, position, obeys)


def comma_counts(
    response: str, *, counts: Annotated[list[Number], Field(min_length=1)]
) -> Readings:
    return [
        [len(comma.findall(sentence.text)) for sentence in cut[: len(counts)]] == counts
        for cut in prose.sentences(response)
        for comma in _COMMAS
    ]
