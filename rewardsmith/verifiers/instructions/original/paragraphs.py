"""Verifies the original constraints on a reply's paragraphs, and on where its words go."""

from itertools import pairwise
from typing import Annotated

from pydantic import Field

from rewardsmith.errors import InputError
from rewardsmith.verifiers.instructions import prose
from rewardsmith.verifiers.instructions.arguments import Letter, Phrase, Phrases, Positive
from rewardsmith.verifiers.instructions.keywords import word_patterns
from rewardsmith.verifiers.instructions.registry import Readings, original


@original("opening:paragraph_initials")
def paragraph_initials(response: str, *, letter: Letter, min_paragraphs: Positive) -> Readings:
    openings = ([paragraph.words[0] for paragraph in cut] for cut in prose.paragraphs(response))
    return [
        len(set(words)) == len(words) >= min_paragraphs
        and all(word.startswith(letter.lower()) for word in words)
        for words in openings
    ]


@original("cadence:shrinking_paragraphs")
def shrinking_paragraphs(response: str, *, num_paragraphs: Positive) -> Readings:
    return [
        len(cut) == num_paragraphs and all(len(a.words) > len(b.words) for a, b in pairwise(cut))
        for cut in prose.paragraphs(response)
    ]


@original("cadence:paragraph_sentences")
def paragraph_sentences(
    response: str, *, counts: Annotated[list[Positive], Field(min_length=1)]
) -> Readings:
    def by_line(text: str) -> list[str]:
        return [sentence for line in text.split("\n") for sentence in prose.split_at_stops(line)]

    return [
        len(cut) == len(counts)
        and [sum(map(prose.has_words, split(paragraph.text))) for paragraph in cut] == counts
        for cut in prose.paragraphs(response)
        for split in (prose.split_at_stops, prose.split_by_spacy, by_line)
    ]


@original("placement:once_per_paragraph")
def once_per_paragraph(response: str, *, keyword: Phrase, min_paragraphs: Positive) -> Readings:
    return [
        len(cut) >= min_paragraphs and all(len(pattern.findall(p.text)) == 1 for p in cut)
        for cut in prose.paragraphs(response)
        for pattern in word_patterns(keyword)
    ]


@original("placement:ordered_words")
def ordered_words(response: str, *, keywords: Phrases) -> Readings:
    if len({word.lower() for word in keywords}) < len(keywords):
        raise InputError("keywords must all be different")
    readings = []
    for body in prose.bodies(response):
        for patterns in zip(*map(word_patterns, keywords), strict=True):
            places = [[found.start() for found in pattern.finditer(body)] for pattern in patterns]
            readings.append(all(len(found) == 1 for found in places) and places == sorted(places))
    return readings
