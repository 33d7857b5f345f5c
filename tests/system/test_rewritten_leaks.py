"""Rewordings and translations are found by the real encoders. The texts are model-written."""

import pytest

import rewardsmith
from rewardsmith import Detector
from tests.support.files import SAMPLE, read_jsonl, sample_recipe
from tests.unit.decontam.test_templates import TEMPLATES

PROBLEMS = [row["question"] for row in read_jsonl(SAMPLE / "word_problems.jsonl")]
BEES_REWORDED = (
    "Each week a beekeeper harvests 12 jars of honey and hands 3 of the jars to her neighbours. "
    "After 6 weeks, what number of jars does she have left?"
)
FILLER = " ".join(row["response"] for row in read_jsonl(SAMPLE / "long_answers.jsonl")[1:]).replace(
    "\n", " "
)


def best(references, text, mode):
    (matches,) = Detector(references, mode=mode).match([text])
    return matches[0] if matches else None


def outcome(references, text, mode):
    match = best(references, text, mode)
    return (match.verdict, match.kind) if match else "clean"


@pytest.mark.parametrize("mode", ["full", "exhaustive"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (BEES_REWORDED, ("contaminated", "paraphrase")),
        (f"{FILLER} {BEES_REWORDED}", ("contaminated", "paraphrase")),
        (
            "图书馆的8个书架上共有240本书。如果从每个书架上拿走5本书，图书馆还剩多少本书？",
            ("contaminated", "translation"),
        ),
        (
            f"{FILLER}\n\nEine Bibliothek hat 240 Bücher in 8 Regalen. "
            "Wie viele Bücher bleiben übrig, wenn aus jedem Regal 5 Bücher entnommen werden?",
            ("contaminated", "translation"),
        ),
        ("How much honey can I expect from one hive in my first year of beekeeping?", "clean"),
        ("¿Qué libros me recomiendas para empezar una pequeña biblioteca en casa?", "clean"),
    ],
    ids=[
        "reworded",
        "reworded after 600 words",
        "Chinese",
        "German, quoted",
        "same topic",
        "same topic, Spanish",
    ],
)
def test_rewrites_are_found_by_the_real_encoders(mode, text, expected):
    assert outcome(PROBLEMS, text, mode) == expected


@pytest.mark.parametrize("others", [0, 3])
def test_a_long_preamble_does_not_make_two_questions_one(others):
    questions = [
        "Which tools does the repair need?",
        "Why should the glue be left to dry?",
        "What colour was the sky at dawn?",
        "How many loaves were baked?",
    ]
    references = [f"{FILLER} {question}" for question in questions[: 1 + others]]

    match = best(references, f"{FILLER} Who telephoned the aunt, and at what hour?", "exhaustive")

    assert match is None or match.verdict == "suspect"


def test_a_short_question_is_found_without_the_header_that_three_items_share():
    header = (
        "Read the question below with care, think about it step by step, and then give your final "
        "answer on one line."
    )
    questions = [
        "Which river runs through Vienna?",
        "How many moons does Mars have?",
        "Who wrote the novel Middlemarch?",
    ]
    references = [f"{header} {question}" for question in questions]

    assert outcome(references, questions[2], "full")[0] == "contaminated"


def leaks(references, texts, mode):
    found = Detector(references, mode=mode).match(texts)
    return [[m.reference for m in matches if m.verdict == "contaminated"] for matches in found]


@pytest.mark.parametrize("wrap", list(TEMPLATES.values())[1:3], ids=list(TEMPLATES)[1:3])
def test_a_rewording_of_the_own_part_is_found_in_full_mode(wrap):
    items = [wrap(n, text) for n, text in enumerate(PROBLEMS)]
    reworded = (
        "Each week a beekeeper harvests 12 jars of honey and hands 3 of the jars to her "
        "neighbours. After 6 weeks, what number of jars does she have left?"
    )

    assert leaks(items, [reworded, wrap(1, reworded), wrap(1, "")], "full") == [[3], [3], []]


def test_a_build_drops_every_planted_leak_and_nothing_else(tmp_path, model):
    built = rewardsmith.build(sample_recipe(tmp_path), tmp_path / "out", until="decontaminate")
    ids = [row["id"] for row in read_jsonl(SAMPLE / "prompts.jsonl")]

    fates = [rewardsmith.explain(built.work, id) for id in ids if id.startswith("leak-")]

    assert [(fate.dropped_at, fate.prompt.drop.reason) for (fate,) in fates] == [
        ("decontaminate", "contaminated")
    ] * 6
    assert built.funnel[-1].dropped == {"contaminated": 6}
