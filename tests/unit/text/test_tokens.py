"""Folded tokens and their positions."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from rewardsmith.text import tokens


@given(st.text())
def test_tokens_lie_in_order_within_their_text_whatever_its_composition(text):
    found = tokens.tokenize([text, unicodedata.normalize("NFD", text)])

    assert all(0 <= token["start"] < token["end"] <= len(text) for token in found.of(0))
    assert list(found.of(0)["start"]) == sorted(found.of(0)["start"])
    assert list(found.of(0)["word"]) == list(found.of(1)["word"])
