"""The index proposes few references, however many are alike."""

import random

import numpy as np
import pytest

from rewardsmith.decontam import catalogue, holders
from rewardsmith.decontam.lexical import LexicalCheck
from rewardsmith.decontam.templates import COMMON
from rewardsmith.schemas.records import Reference
from rewardsmith.text import tokens
from tests.support.files import sentence, words

FAMILIES = {
    "a long prefix": lambda r: f"{sentence(200)} {sentence(8, r.random())}",
    "one word of its own": lambda r: f"{sentence(200)} {sentence(1, r.random())}",
    "new numbers": lambda r: f"{sentence(20)} {r.randrange(10**6)} {sentence(20, 1)}",
    "stock phrases": lambda r: " ".join(f"{sentence(2, n)} {r.choice(words(6))}" for n in range(5)),
}


def indexed(items):
    return catalogue.of_references([Reference(eval="e", id="0", text=text) for text in items])


def proposed(items, texts):
    known = indexed(items)
    return LexicalCheck(known.corpus, known.shingles).scan(tokens.pack(texts)).proposals


@pytest.mark.parametrize("make", FAMILIES.values(), ids=FAMILIES)
def test_a_text_is_measured_against_few_items_however_many_are_like_it(make):
    rng = random.Random(0)
    items = list(dict.fromkeys(make(rng) for _ in range(1000)))
    texts = [*items[-20:], *(make(rng) for _ in range(20))]

    proposals = proposed(items, texts)

    assert np.bincount(proposals[:, 0]).max() <= 2 * COMMON
    copies = {(n, len(items) - 20 + n) for n in range(20)}
    assert copies <= {(text, item) for text, item, _, _ in proposals.tolist()}


def test_other_spellings_take_no_items_place_in_the_index():
    items = [f"{sentence(9)} {'&amp; ' * n}" for n in range(1, COMMON + 1)]

    known = indexed(items)

    assert set(known.shingles.postings["entry"]) == set(range(2 * COMMON))


def test_an_index_is_the_same_in_chunks_of_any_size(monkeypatch):
    rng = random.Random(0)
    items = [make(rng) for make in FAMILIES.values() for _ in range(60)]
    items += ["", "?", "two words", r"\alpha + \beta^2", items[0], sentence(900, 5)]
    rng.shuffle(items)
    whole = indexed(items)

    monkeypatch.setattr(holders, "CHUNK_BYTES", 5000)
    monkeypatch.setattr(holders, "KEYS_AT_A_TIME", 1000)

    np.testing.assert_equal(indexed(items), whole)
