"""Alignment, with vectors in which a word in capitals translates the same word in lower case."""

import random
import re

import numpy as np
import pytest

from rewardsmith.decontam.alignment import Aligner
from rewardsmith.models.word_vectors import Pieces

WORDS = 2000


class Cipher:
    def __init__(self):
        shared, own = np.random.default_rng(0).normal(size=(2, WORDS, 256))
        rows = np.vstack([shared, shared + 1.5 * own]).astype(np.float32)
        self._rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def split(self, texts):
        words = ([*re.finditer(r"([wW])(\d+)", text)] for text in texts)
        ids = ([int(word[2]) + WORDS * (word[1] == "W") for word in own] for own in words)
        return [Pieces(np.array(own, np.int32), np.arange(len(own))) for own in ids]

    def of(self, ids):
        return self._rows[ids]


def sentence(rng, length=15):
    return " ".join(f"w{rng.randrange(WORDS)}" for _ in range(length))


RNG, VECTORS = random.Random(0), Cipher()
ITEMS = [*(sentence(RNG) for _ in range(300)), ""]


@pytest.fixture(scope="module")
def aligner():
    return Aligner(VECTORS, ITEMS)


def best(aligner, *sentences):
    pieces = [each.ids for each in VECTORS.split([text.upper() for text in sentences])]
    bounds = np.cumsum([0, *map(len, pieces)])
    window = [0, bounds[-1], 0, len(sentences)]
    (found,) = aligner.align(np.concatenate(pieces), bounds, np.array([window]))
    return found[found["nats"].argmax()]


def test_a_translation_aligns_with_its_item_and_an_unrelated_text_with_none(aligner):
    found = best(aligner, ITEMS[7])

    assert (found["entry"], found["item_unmatched"]) == (7, 0)
    assert found["nats"] > 60
    assert max(best(aligner, sentence(random.Random(n)))["nats"] for n in range(1, 20)) < 25


def test_the_sentences_that_hold_the_item_are_picked_out(aligner):
    rng, words = random.Random(1), ITEMS[7].split()
    halves = " ".join(words[:8]), " ".join(words[8:])

    found = best(aligner, sentence(rng), *halves, sentence(rng))

    assert (found["entry"], found["first"], found["stop"]) == (7, 1, 3)


def test_another_ending_and_another_order_each_count_against_a_pair(aligner):
    words = ITEMS[7].split()
    whole = best(aligner, ITEMS[7])
    other_ending = best(aligner, " ".join([*words[:10], sentence(random.Random(2), 5)]))

    assert other_ending["weakest_third"] < 0 < whole["weakest_third"]
    assert other_ending["item_unmatched"] == pytest.approx(1 / 3, abs=0.05)
    assert 0 < best(aligner, " ".join(reversed(words)))["nats"] < whole["nats"] - 15


def test_a_score_does_not_depend_on_the_texts_before_it(aligner):
    for item in ITEMS[:20]:
        best(aligner, item)

    assert best(aligner, ITEMS[7], ITEMS[9]) == best(Aligner(VECTORS, ITEMS), ITEMS[7], ITEMS[9])
