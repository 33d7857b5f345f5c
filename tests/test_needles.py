import datetime
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardsmith.models.tokenizer import token_starts
from rewardsmith.needles import haystacks, sites, twins
from rewardsmith.needles.sweeps import Haystack
from rewardsmith.schemas.recipe import NeedleGrid
from rewardsmith.schemas.records import Completion, Prompt
from rewardsmith.text.hashing import Draws
from tests.support.files import SAMPLE, read_jsonl

STORY = read_jsonl(SAMPLE / "long_answers.jsonl")[2]["response"]
PROSE = "The tide came in. The boats rose with it. The tide came in."
INTACT = [
    "```python\nx = 1  # It is set here. It stays so.\n\nThis line is still code.\n```",
    "| It is one cell. It has two sentences. | b |\n|---|---|\n| c | It is the last cell. |",
    "$$\na = b. \\text{It holds for all. It must.}\n\nc = d.\n$$",
    "[This link has two sentences. Here is the other.](https://example.org/a.b)",
    "**This is all in bold. It goes on too**",
    "## It is a long heading. It has two parts.",
    '"It is one speech. It goes on a while," she said',
    '"How do we find the others?" I asked',
    "See the work of Smith et al. Other people agree",
    "1. Short\n\n2. Items\n\n3. Only",
    "The steps are as follows:\n\nMix",
]


def haystack(text, **grid):
    prompt = Prompt(id="p", text="Write.", source="s", file="f", row=0)
    return Haystack(
        prompt, Completion(text=text, model="m", origin="recorded"), NeedleGrid(**grid), seed=0
    )


@given(
    st.lists(
        st.sampled_from(
            [PROSE, PROSE, f"- {PROSE}", "潮水来了。Ça va bien ici, très bien. 😀", *INTACT]
        ),
        min_size=6,
        max_size=14,
    ),
    st.sampled_from(["\n\n", "\r\n\r\n"]),
)
def test_a_pair_differs_only_in_its_span_and_breaks_nothing(blocks, gap):
    text = gap.join([*blocks, PROSE, PROSE, PROSE])
    length = max(len(token_starts(NeedleGrid().tokenizer, text)), 100)

    needles = haystack(text, positions=4, tolerance=1).sweep(length).needles

    assert len(needles) == 4
    for needle in needles:
        (chosen,), (rejected,) = needle.chosen, needle.rejected
        assert (
            rejected[: needle.start] + needle.true_text + rejected[needle.end :]
            == chosen
            != rejected
        )
        assert rejected[needle.start : needle.end] == needle.false_text
        assert (rejected[: needle.start] + rejected[needle.end :]).split() == text.split()
        assert all(rejected.count(block) == text.count(block) for block in INTACT)


@pytest.mark.parametrize("block", INTACT)
def test_no_site_lies_inside_markup(block):
    text = f"{PROSE}\n\n{block}\n\n{PROSE}"
    inside = range(text.index(block) + 1, text.index(block) + len(block))

    assert [site for site in sites.outline(text).sites if site.offset in inside] == []


def test_one_twin_lands_at_each_requested_position_and_length():
    stack = haystack(STORY, positions=[0, 0.25, 0.5, 1])
    needles = [needle for length in (300, 550) for needle in stack.sweep(length).needles]

    assert len(needles) == len({needle.id for needle in needles}) == 8
    assert len({(needle.true_text, needle.false_text) for needle in needles}) == 1
    for needle in needles:
        before = len(
            token_starts(NeedleGrid().tokenizer, needle.rejected[0][: needle.start].rstrip(" "))
        )
        assert before / needle.length_tokens == pytest.approx(needle.position_requested, abs=0.03)
        assert needle.length_tokens == pytest.approx(needle.length_bucket, rel=0.1)


def test_a_sweep_that_cannot_be_completed_is_dropped_whole():
    code = "```\n" + "x = 1\n" * 60 + "```"
    gapped = haystack(f"{PROSE}\n\n{code}\n\n{PROSE}").sweep(330)

    assert (gapped.drop.reason, gapped.needles) == ("no_site", ())
    assert haystack(STORY).sweep(8000).drop.reason == "too_short"


def holds(statement):
    """Decides a computed statement from its words alone."""
    if found := re.search(r"(\d+) (plus|minus|times) (\d+) equals (\d+)", statement):
        a, b = int(found[1]), int(found[3])
        return {"plus": a + b, "minus": a - b, "times": a * b}[found[2]] == int(found[4])
    if found := re.search(r"(\w+) weeks? after (\w+ \d+) is (\w+ \d+)", statement):
        start, end = (
            datetime.datetime.strptime(f"{day} 2024", "%B %d %Y") for day in found.groups()[1:]
        )
        return (end - start).days == {"one": 7, "two": 14, "three": 21}[found[1]]
    sizes = {
        "seconds": 1,
        "minutes": 60,
        "hours": 3600,
        "days": 86400,
        "weeks": 604800,
        "months": 1,
        "years": 12,
    }
    sizes |= {
        "inches": 1,
        "feet": 12,
        "centimetres": 1,
        "metres": 100,
        "grams": 1,
        "kilograms": 1000,
    }
    small, small_unit, large, large_unit = re.search(
        r"(\d+) (\w+) in (\d+) (\w+)", statement
    ).groups()
    return int(small) * sizes[small_unit] == int(large) * sizes[large_unit]


@pytest.mark.parametrize("kind", ["arithmetic", "date", "unit"])
def test_computed_twins_are_true_and_false(kind):
    for seed in range(2000):
        twin = twins.make(kind, Draws(seed, "", ""))
        assert (holds(twin.true_text), holds(twin.false_text)) == (True, False), twin
        assert len(twin.true_text) == len(twin.false_text)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (STORY, None),
        ("Short.", "answer_too_short"),
        (f"{PROSE} " * 60, "looping"),
        (" ", "no_answer"),
    ],
    ids=["story", "short", "loop", "blank"],
)
def test_which_answers_make_haystacks(answer, reason):
    prompt = Prompt(
        text="Write.",
        source="s",
        file="f",
        row=0,
        completions=(Completion(text=answer, model="m", origin="recorded"),),
    )

    drop = haystacks.fault(prompt, NeedleGrid(lengths=[300]))

    assert (drop and drop.reason) == reason
