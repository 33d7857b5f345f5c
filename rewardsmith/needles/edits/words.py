"""Splits a sentence into words, so that two statements can be compared around one value."""

import re
from functools import lru_cache
from typing import NamedTuple

from rewardsmith.needles.edits.sentences import Sentence

NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)|\d{1,18})(?:\.\d{1,12})?"
NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# Chinese has no spaces, so each of its characters counts as a word.
_WORD = re.compile(rf"{NUMBER}|[%$€£¥一-鿿]|[^\W\d_一-鿿]+")
_COMMON = re.compile(
    r"an?|the|and|or|but|of|in|on|at|to|for|from|by|with|as|into|than|that|this|these|those|it|its"
    r"|is|are|was|were|be|been|being|has|have|had|do|does|did|can|could|may|might|will|would|should"
    r"|he|she|they|we|you|i|his|her|their|them|our|your|my|which|who|when|where|while|also|such|s"
    r"|so|if|there|both|some|about|only|very|[的了是在和有一个于为与年]"
)
_ENDING = re.compile(r"(?<=\w{3})(?:(?<=([gmnprt]))\1(?:ing|ed)|ing|ed|es|e|s|ly)\Z")
_SUBJECT = re.compile(r"['’]s| [A-Z]| (?:was|is|has|had|\w+ed|[a-z]+s)\b|, an? ")
_STEM_LETTERS = 7
_REACH = 8


class Word(NamedTuple):
    start: int
    end: int
    text: str
    key: str
    """What is left without case and ending, or the digits of a number. Empty for common words."""


@lru_cache(maxsize=1 << 16)
def key_of(text: str) -> str:
    if text[0].isdecimal():
        digits = text.replace(",", "")
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    lower = text.lower()
    if lower in NUMBER_WORDS:
        return str(NUMBER_WORDS.index(lower) + 2)
    if lower == "percent":
        return "%"
    if _COMMON.fullmatch(lower) and text != "May":
        return ""
    return _ENDING.sub("", lower)[:_STEM_LETTERS]


class Mention(NamedTuple):
    """One word in its sentence."""

    sentence: Sentence
    words: list[Word]
    at: int

    @property
    def word(self) -> Word:
        return self.words[self.at]

    @property
    def before(self) -> str:
        return self.sentence.masked[: self.word.start]

    @property
    def after(self) -> str:
        return self.sentence.masked[self.word.end :]

    def neighbour(self, step: int) -> str:
        """Returns the key of the nearest content word on one side, up to any punctuation."""
        for at in range(self.at + step, self.at + 4 * step, step):
            if not 0 <= at < len(self.words):
                break
            left, right = sorted((self.words[at], self.words[at - step]))
            if self.sentence.masked[left.end : right.start].strip(" -*'’"):
                break
            if self.words[at].key:
                return self.words[at].key
        return ""

    def context(self) -> set[str]:
        near = self.words[max(0, self.at - _REACH) : self.at + _REACH + 1]
        return {word.key for word in near} - {"", self.word.key}

    def names(self) -> set[str]:
        """Finds the capitalised words nearby. A sentence's first must look like its subject."""
        near = self.words[max(0, self.at - 2 * _REACH) : self.at + _REACH + 1]
        return {
            word.key
            for word in near
            if word.text[0].isupper()
            and len(word.text) > 1
            and (word is not self.words[0] or _SUBJECT.match(self.sentence.masked, word.end))
        } - {"", self.word.key}

    def quote(self) -> str:
        """Returns the words around this one, as they are written."""
        near = self.words[max(0, self.at - 2 * _REACH) : self.at + 2 * _REACH + 1]
        start = 0 if near[0] is self.words[0] else near[0].start
        end = None if near[-1] is self.words[-1] else near[-1].end
        return self.sentence.text[start:end].strip()


def mentions(sentence: Sentence) -> list[Mention]:
    """Lists every content word of a sentence."""
    words = [
        Word(found.start(), found.end(), found[0], key_of(found[0]))
        for found in _WORD.finditer(sentence.masked)
    ]
    return [Mention(sentence, words, at) for at, word in enumerate(words) if word.key]
