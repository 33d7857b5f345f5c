"""Which split a prompt goes to."""

import pytest

from rewardsmith.release import splits
from rewardsmith.schemas.records import Candidate
from tests.support.files import sentence


def prompt(text):
    return Candidate(
        id=text, text=text, posed=text, subset="s", source="s", source_id="1", file="f", row=0
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_prompts_variants_share_a_split(seed):
    words = sentence(6, seed)
    variants = [f"Add 12 to {words}?", f"ADD 3.5 to  {words}", f"add 1,000 to: {words}!"]

    assert len({splits.split_of(prompt(text), 0.5) for text in variants}) == 1


def test_of_near_copies_in_opposite_splits_the_dev_one_goes_unless_it_is_published():
    text = sentence(40)
    rows = [("t", ("test", f"{text} one")), ("d", ("dev", f"{text} two"))]
    other = ("o", ("dev", sentence(40, 1)))

    fresh = splits.in_other_split([*rows, other], set())
    extending = splits.in_other_split([rows[0], other], {rows[1][1]})

    assert {id: drop.reason for id, drop in fresh.items()} == {"d": "in_test"}
    assert {id: drop.reason for id, drop in extending.items()} == {"t": "in_dev"}
