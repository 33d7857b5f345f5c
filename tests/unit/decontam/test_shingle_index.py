"""The index proposes few references, however many are alike."""

import random

import numpy as np
import pytest

from rewardsmith.decontam.corpus import Corpus
from rewardsmith.decontam.lexical import LexicalCheck
from rewardsmith.decontam.templates import COMMON
from rewardsmith.text import tokens
from tests.support.files import sentence, words

FAMILIES = {
    "a long prefix": lambda r: f"{sentence(200)} {sentence(8, r.random())}",
    "one word of its own": lambda r: f"{sentence(200)} {sentence(1, r.random())}",
    "new numbers": lambda r: f"{sentence(20)} {r.randrange(10**6)} {sentence(20, 1)}",
    "stock phrases": lambda r: " ".join(f"{sentence(2, n)} {r.choice(words(6))}" for n in range(5)),
}


@pytest.mark.parametrize("make", FAMILIES.values(), ids=FAMILIES)
def test_a_text_is_measured_against_few_items_however_many_are_like_it(make):
    rng = random.Random(0)
    corpus = Corpus([make(rng) for _ in range(1000)])
    texts = [*corpus.texts[-20:], *(make(rng) for _ in range(20))]

    proposals = LexicalCheck(corpus).scan(tokens.pack(texts)).proposals

    assert np.bincount(proposals[:, 0]).max() <= 2 * COMMON
    copies = {(n, len(corpus.texts) - 20 + n) for n in range(20)}
    assert copies <= {(text, item) for text, item, _, _ in proposals.tolist()}
