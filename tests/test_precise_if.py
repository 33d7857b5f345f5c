import json
from dataclasses import replace

import pytest

from rewardsmith import InputError, check_instruction
from rewardsmith.schemas.recipe import PreciseIfPlan
from rewardsmith.schemas.records import Completion, Instruction, Prompt
from rewardsmith.subsets import items
from rewardsmith.subsets.precise_if import PreciseIf
from rewardsmith.verifiers import instructions
from tests.support.files import read_jsonl

LESS = {"relation": "less than"}
# (id, arguments, a reply that is right, one that is wrong, one that depends on the reading)
CASES = [
    ("punctuation:no_comma", {}, "a b", "a, b", "1,000"),
    ("keywords:existence", {"keywords": ["city"]}, "The City.", "The town.", "Electricity."),
    ("keywords:forbidden_words", {"forbidden_words": ["cat"]}, "A catalogue.", "A CAT.", "Cats."),
    (
        "keywords:frequency",
        {"keyword": "c++", "frequency": 2, "relation": "at least"},
        "C++ or c++",
        "c++",
        "c++ abc++",
    ),
    (
        "keywords:letter_frequency",
        {"letter": "#", "let_frequency": 2, "let_relation": "at least"},
        "#a #b",
        "#a",
        None,
    ),
    ("length_constraints:number_words", {"num_words": 3} | LESS, "a b", "a b c", "well-known fact"),
    (
        "length_constraints:number_sentences",
        {"num_sentences": 2} | LESS,
        "Dr. Who is here.",
        "Go. Stop.",
        "Title\nIt is here.",
    ),
    (
        "detectable_format:number_bullet_lists",
        {"num_bullets": 2},
        "**Hi**\n- a\n- b",
        "- a",
        "- a\n- b\n  - c",
    ),
    ("detectable_format:title", {}, "<<Hi>>", "<< >>", None),
    (
        "detectable_content:postscript",
        {"postscript_marker": "P.S."},
        "Bye.\nP.S. Hi",
        "Bye.",
        "Bye.\nPS: Hi",
    ),
    (
        "startend:end_checker",
        {"end_phrase": "Over to you."},
        "So. Over to you.",
        "Over to you. So.",
        "Over to you!",
    ),
    ("startend:quotation", {}, '"Hi"', 'He said "hi"', "“Hi”"),
]
PROMPT = Prompt(
    id="p", text="Why does bread go stale?", source="s", file="f", row=0, subset="Precise IF"
)
SUBSET = PreciseIf(PreciseIfPlan(prompts=1, constraints=("punctuation:no_comma",)), seed=0)
RIGHT = "Bread turns firm because its starch slowly crystallises and pushes water out."


@pytest.mark.parametrize(("id", "arguments", "right", "wrong", "arguable"), CASES)
def test_a_reply_is_labelled_only_when_every_reading_agrees(id, arguments, right, wrong, arguable):
    constraint = [Instruction(id, json.dumps(arguments))]

    assert check_instruction(id, right, **arguments) is True
    assert (
        check_instruction(id, wrong, **arguments)
        is check_instruction(id, " ", **arguments)
        is False
    )
    assert [instructions.label(reply, constraint) for reply in (right, wrong)] == ["right", "wrong"]
    assert arguable is None or instructions.label(arguable, constraint) == "unknown"


@pytest.mark.parametrize(
    ("id", "arguments"),
    [
        ("no:such", {}),
        ("punctuation:no_comma", {"extra": 1}),
        ("keywords:existence", {}),
        ("length_constraints:number_words", {"num_words": 3, "relation": "about"}),
    ],
)
def test_bad_arguments_raise(id, arguments):
    with pytest.raises(InputError, match=id):
        check_instruction(id, "reply", **arguments)


def test_every_verifier_has_a_case_and_can_be_posed():
    assert {case[0] for case in CASES} == set(instructions.VERIFIERS)
    for id in instructions.VERIFIERS:
        posed = PreciseIf(PreciseIfPlan(prompts=1, constraints=(id,)), 0).pose(
            replace(PROMPT, text="Why are oranges sweet?")
        )
        assert instructions.label("A reply.", posed.instructions) in ("right", "wrong")
        assert "{" not in posed.posed


def test_a_constraint_does_not_contradict_its_prompt():
    short = PreciseIf(PreciseIfPlan(prompts=1, constraints=("length_constraints:number_words",)), 0)

    assert (
        short.pose(replace(PROMPT, text="Write 500 words on bread.")).drop.reason
        == "no_fitting_constraint"
    )


def judged(*replies):
    made = (
        r if isinstance(r, Completion) else Completion(text=r, model="m", origin="generated")
        for r in replies
    )
    return items.labelled(replace(SUBSET.pose(PROMPT), completions=tuple(made)), SUBSET)


def test_unusable_replies_are_dropped_and_never_rejected():
    cut = Completion(text="Bread, when left", model="m", origin="generated", finish="length")
    evasions = [
        "Your answer can contain a single comma.",
        "Why does bread go stale?",
        "Here are some very nice thoughts about quite another matter entirely.",
    ]

    replies = judged(
        RIGHT, f" {RIGHT}\n", "", cut, "Stale bread is hard, so it is. " * 9, *evasions
    )

    assert [reply.drop.reason if reply.drop else reply.label for reply in replies] == [
        "right",
        "duplicate",
        "empty",
        "cut_off",
        "looping",
        *["not_an_answer"] * 3,
    ]


def test_all_four_replies_come_from_one_model():
    posed, replies = SUBSET.pose(PROMPT), judged(RIGHT, *(f"Well, {n} {RIGHT}" for n in range(3)))

    assert SUBSET.assemble(posed, replies).chosen == (RIGHT,)
    assert SUBSET.assemble(posed, replies) == SUBSET.assemble(posed, replies[::-1])
    assert (
        SUBSET.assemble(posed, [replace(replies[0], model="other"), *replies[1:]]).reason
        == "too_few_wrong"
    )


def test_the_verifiers_agree_with_ifeval_on_real_replies(data):
    arguments = {
        row["prompt"]: row["kwargs"]
        for row in read_jsonl(data / "evals" / "ifeval_input_data.jsonl")
    }
    agreed = [
        check_instruction(id[3:], row["response"] or "", **kwargs) == theirs
        for path in (data / "completions" / "ifeval").iterdir()
        for row in read_jsonl(path)
        for id, kwargs, theirs in zip(
            row["instruction_id_list"],
            arguments[row["prompt"]],
            row["follow_instruction_list"],
            strict=True,
        )
        if id[3:] in instructions.VERIFIERS
    ]

    assert len(agreed) > 2000
    assert sum(agreed) / len(agreed) >= 0.98
