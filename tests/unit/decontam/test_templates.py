"""Evals whose items share a template, or repeat. The texts are model-written."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardsmith import Detector
from tests.support.files import SAMPLE, read_jsonl, sentence, words

PROBLEMS = [row["question"] for row in read_jsonl(SAMPLE / "word_problems.jsonl")]
QUESTIONS = [
    "Which river runs through Vienna?",
    "Who wrote the novel Middlemarch?",
    "What is 4817 times 392?",
    "6120 + 7734 =",
    *PROBLEMS[:2],
]
OTHERS = ["Which river runs through Lisbon?", "What is 5566 times 71?", "88 + 1905 =", PROBLEMS[2]]


def shots(seed):
    return "".join(f"Question: {sentence(14, seed + n)}?\nAnswer: {n}\n\n" for n in range(4))


TEMPLATES = {
    "few-shot examples": lambda n, q: f"{shots(0)}Question: {q}\nAnswer:",
    "examples by subject": lambda n, q: (
        f"Subject {n % 2}.\n{shots(n % 2 * 9)}Question: {q}\nAnswer:"
    ),
    "a suffix": lambda n, q: f"{q}\n\n{sentence(60)}. Is that clear?",
    "both sides, with no stops": lambda n, q: f"{sentence(60)} {q} {sentence(60, 1)}",
    "examples after an id": lambda n, q: f"[{n}]\n{shots(0)}{q}",
}


def leaks(references, texts):
    found = Detector(references, mode="lexical").match(texts)
    return [[m.reference for m in matches if m.verdict == "contaminated"] for matches in found]


@pytest.mark.parametrize("name", list(TEMPLATES)[:4])
def test_an_item_is_found_by_its_own_part_and_never_by_its_template(name):
    wrap = TEMPLATES[name]
    items = [wrap(n, question) for n, question in enumerate(QUESTIONS)]
    itself = [[n] for n in range(len(items))]
    clean = [wrap(n, question) for n in (0, 1) for question in ("", *OTHERS)]

    assert leaks(items, QUESTIONS) == leaks(items, items) == itself
    assert Detector(items, mode="lexical").match(clean) == [[]] * len(clean)


def test_examples_that_follow_an_id_are_a_template_too():
    items = [TEMPLATES["examples after an id"](n, text) for n, text in enumerate(PROBLEMS[:4])]

    assert leaks(items, [PROBLEMS[3], shots(0)]) == [[3], []]


def test_a_short_wrapper_does_not_hide_a_short_question():
    items = [f"Question: {question}\nAnswer:" for question in QUESTIONS]

    assert leaks(items, QUESTIONS[:2]) == [[0], [1]]


def test_the_spans_of_a_match_are_the_own_part():
    items = [shots(0) + question for question in QUESTIONS]
    text = f"{shots(50)}{QUESTIONS[1]} Thanks!"

    ((match,),) = Detector(items, mode="lexical").match([text])

    assert text[match.prompt_start : match.prompt_end] == QUESTIONS[1].rstrip("?")
    assert items[1][match.reference_start : match.reference_end] == QUESTIONS[1].rstrip("?")


def test_what_two_items_share_may_be_the_question_and_so_may_what_they_do_not():
    items = [f"{sentence(80)}. {question}" for question in QUESTIONS[:2]]

    assert leaks(items, [QUESTIONS[1], sentence(80)]) == [[1], [0, 1]]


def test_a_plain_question_is_a_leak_with_its_passage_wherever_that_stands():
    passage, asked = f"{sentence(80)}.", ["Who won it?", "When was that?", "Where did they go?"]
    items = [f"{passage} {question}" for question in asked]
    texts = [
        f"{passage} Now use only what you have read above. {asked[0]}",
        f"Tell me: {asked[2]} Here is the text that you will need. {passage}",
        f"{sentence(80, 1)}. {asked[0]}",
    ]

    assert leaks(items, texts) == [[0], [2], []]


def test_a_passage_whose_question_is_a_stock_one_is_no_leak_with_another_question():
    asked = "How many yards was the longest field goal?"
    items = [
        f"{sentence(80, n)}. {question}"
        for n in range(30)
        for question in (asked, f"{sentence(6, n + 50)}?", f"{sentence(6, n + 100)}?")
    ]

    assert leaks(items, [items[0], f"{sentence(80)}. Who threw the first touchdown?"]) == [[0], []]


@pytest.mark.parametrize(
    "repeat",
    [
        lambda n: f"{sentence(60)}? (copy {n})",
        lambda n: f"{sentence(60)}?\n" + " ".join(random.Random(n).sample(words(6, 1), 6)),
        lambda n: f"{sentence(60)}?\n{sentence(6, n + 1)}",
        lambda n: f"{sentence(60)}\nA. {sentence(2, n + 1)}\nB. {sentence(2, n + 9)}",
    ],
    ids=["tagged", "options shuffled", "other options", "other options, no question mark"],
)
def test_a_question_that_repeats_is_no_template(repeat):
    assert leaks([repeat(n) for n in range(8)], [sentence(60)]) == [list(range(8))]


def test_a_question_under_several_templates_is_the_own_part_of_each():
    asked = [f"{sentence(50, 100 + n)}?" for n in range(12)]
    items = [f"{shots(seed)}{question}" for question in asked for seed in (0, 10, 20, 30)]

    assert leaks(items, [asked[1], shots(10)]) == [[4, 5, 6, 7], []]


PIECES = [
    *(f"{sentence(size, size)}{end}" for size in (1, 3, 8, 25, 60) for end in (" ", ". ", "?\n")),
    *("7 ", "31 + ", "A. ", "Answer: ", "🙂"),
]


@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6), min_size=1, max_size=40))
def test_whatever_items_share_each_is_found_whole(pieces):
    items = ["".join(parts) for parts in pieces]

    assert all(n in found for n, found in enumerate(leaks(items, items)))
