"""The blind baselines, the gate, and the balance."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardsmith.schemas.records import Drop
from rewardsmith.shortcuts import gate, rules
from rewardsmith.shortcuts.balance import balance
from rewardsmith.subsets import assembly
from tests.support.files import sentence
from tests.support.subsets import prompt, recorded


def item(number, texts, models="mmmm", subset="Focus", **others):
    replies = [recorded(text, model=model) for text, model in zip(texts, models, strict=True)]
    asked = prompt(f"q{number}", subset=subset, posed=f"q{number}", **others)
    return assembly.make(asked, replies[:1], replies[1:])


def ranked(number, rank, **others):
    """An item whose chosen reply has `rank` shorter ones beside it."""
    texts = [sentence(5 + size, 4 * number + size) for size in range(4)]
    return item(number, [texts.pop(rank), *texts], **others)


def scored(items, waive=None):
    name = items[0].subset
    records = gate.baselines({name: items}, {name: waive or {}})
    return {one.name: one for one in records[name]}, gate.failures(records)


LEANING = [ranked(n, 0 if n < 30 else 1 + n % 3) for n in range(40)]


def test_a_shortcut_fails_the_gate_and_names_its_subset():
    found, failure = scored(LEANING)

    assert (found["shortest"].score.value, found["shortest"].outcome) == (0.75, "failed")
    assert failure.startswith("Focus: the 'shortest' baseline scores 75.0%")
    assert found["longest"].outcome == "passed"
    assert found["classifier"].score.low > 0.5


def test_a_waiver_covers_only_its_own_baseline():
    assert scored(LEANING, waive={"longest": "no matter"})[1] is not None
    found, failure = scored(LEANING, waive={"shortest": "brevity is the test"})
    assert (found["shortest"].waiver, failure) == ("brevity is the test", None)


def test_under_thirty_items_nothing_passes():
    found, failure = scored(LEANING[:29])

    assert {one.outcome for one in found.values()} == {"too few to test", "not gated"}
    assert failure is None


def test_the_bound_is_corrected_for_the_number_of_tests():
    found, failure = scored([ranked(n, 0 if n < 16 else 1 + n % 3) for n in range(40)])

    assert found["shortest"].bound < 0.25 < found["shortest"].score.low
    assert failure is None


def test_the_interval_is_wilsons():
    interval = gate.wilson(30 / 50, 50)

    assert (interval.low, interval.high) == pytest.approx((0.4618, 0.7239), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("generator", lambda n: ranked(n, n % 4, models="abcd")),
        ("most markdown", lambda n: item(n, [f"# {n}", f"a {n}", f"b {n}", f"c {n}"])),
        ("least markdown", lambda n: item(n, [f"a {n}", f"# {n}", f"- {n}", f"> {n}"])),
        ("second longest", lambda n: ranked(n, 2)),
        ("declining", lambda n: ranked(n, n % 4, subset="Safety", category="decline:privacy")),
    ],
)
def test_each_gated_baseline_finds_its_own_shortcut(name, make):
    found, _ = scored([make(n) for n in range(32)])

    assert [one.name for one in found.values() if one.outcome == "failed"] == [name]


def test_the_learned_baselines_never_see_the_item_that_they_score():
    found, _ = scored([ranked(n, n % 4, models=[f"{n}{x}" for x in "abcd"]) for n in range(40)])

    assert found["generator"].score.value == 0.25
    assert found["classifier"].score.value < 0.5


def test_ties_share_the_credit():
    assert [rules.earned(LEANING[0], s).credit for s in ([1, 1, 1, 1], [2, 2, 0, 1])] == [0.25, 0.5]


def balanced(offers, max_trim):
    picks = balance([[rules.giveaways([one]) for one in own] for own in offers], max_trim)
    return [own[pick] for own, pick in zip(offers, picks, strict=True) if isinstance(pick, int)]


def test_trimming_reaches_a_balance_or_does_not_start():
    offers = [[one] for one in LEANING]

    assert balanced(offers, 0.5) == LEANING
    kept = balanced(offers, 0.8)
    assert len(kept) >= 13
    assert sum(one in LEANING[:30] for one in kept) <= len(kept) / 4 + 2


def test_assembly_evens_out_a_pool_whose_right_replies_are_shorter_and_from_one_model():
    rng, offers = random.Random(0), []
    for n in range(200):
        labelled = [
            (model, "right" if rng.random() < skill else "wrong")
            for model, skill in (("strong", 0.6), ("weak", 0.15))
            for _ in range(6)
        ]
        replies = [
            recorded(
                sentence(rng.randint(5, 40 if label == "right" else 60), rng.random()), label, model
            )
            for model, label in labelled
        ]
        made = assembly.offers(prompt(f"q{n}", *replies, subset="Focus", posed="q"), 0, True)
        offers += [] if isinstance(made, Drop) else [[offer.items[0] for offer in made]]

    kept = balanced(offers, 0.5)

    ranks = Counter(sum(len(t) < len(one.chosen[0]) for t in one.rejected) for one in kept)
    assert len(kept) >= 190
    assert max(ranks.values()) - min(ranks.values()) <= 12
    assert scored(kept)[0]["generator"].score.value < 0.3


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans(), st.sampled_from("ab")), max_size=12))
def test_an_offer_is_one_right_reply_against_three_wrong_ones(drawn):
    replies = [
        recorded(f"{n:02}{'x' * size}", "right" if is_right else "wrong", model)
        for n, (size, is_right, model) in enumerate(drawn)
    ]
    labels = {reply.text: reply.label for reply in replies}

    offers = assembly.offers(prompt("q", *replies, posed="q"), 0, True)

    counts = Counter(labels.values())
    assert isinstance(offers, Drop) == (counts["right"] < 1 or counts["wrong"] < 3)
    for (made,) in () if isinstance(offers, Drop) else (offer.items for offer in offers):
        assert [labels.get(text) for text in made.replies] == ["right", "wrong", "wrong", "wrong"]
        assert len(set(made.replies)) == 4
