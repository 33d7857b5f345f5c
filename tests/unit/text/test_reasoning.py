"""Splitting thoughts from a reply, by every mark in use."""

import pytest

from rewardsmith.models import guard
from rewardsmith.text.reasoning import (
    has_reasoning_marks,
    split_expected_reasoning,
    split_reasoning,
    without_reasoning,
)
from tests.support.asking import asked

FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"
MARKS = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<Thought>", "</Thought>"),
    ("<seed:think>", "</seed:think>"),
    ("<longcat_think>", "</longcat_think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>\n\n<|begin_of_solution|>"),
    ("<|channel|>analysis<|message|>", FINAL),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<unused94>thought\n", "<unused95>"),
    ("analysis", "assistantfinal"),
]


@pytest.mark.parametrize(("opening", "closing"), MARKS)
def test_every_mark_splits_whole_lone_and_unclosed(opening, closing):
    whole, lone = f"{opening}We need a city.{closing}Paris.", f"We need a city.{closing}Paris."

    assert split_reasoning(whole) == split_reasoning(whole, True) == ("We need a city.", "Paris.")
    assert split_reasoning(lone) == ("We need a city.", "Paris.")
    assert split_reasoning(lone, True) == ("", lone)
    assert split_reasoning(f"{opening}We need a") == ("We need a", "")
    assert split_expected_reasoning(f"Hm {closing} Paris.") == ("Hm", "Paris.")
    assert without_reasoning(lone) == "Paris."
    assert has_reasoning_marks(lone)
    assert not any(has_reasoning_marks(f(whole)) for f in (guard.disarmed, guard.shown))


@pytest.mark.parametrize(
    ("reply", "thoughts"),
    [
        ('<details type="reasoning" done="true">\n<summary>1s</summary>Hm.</details>Paris.', "Hm."),
        ("Thinking...\nHm.\n...done thinking.\n\nParis.", "Hm."),
        ("[thinking]Hm.[/thinking]Paris.", "Hm."),
        ("<reasoning>Hm.</reasoning>Paris.", "Hm."),
        ("<|think|>Hm.<|end|><|begin|>assistant<|content|>Paris.", "Hm."),
        ("## Thinking\n\nHm.\n\n## Final Response\n\nParis.", "Hm."),
        ("Here is my thought process: Hm. Here's my response: Paris.", "Hm."),
        ("Hm.\n[BEGIN FINAL RESPONSE]\nParis.\n[END FINAL RESPONSE]<|end|>", "Hm."),
        ("\ufeff\n<think>One.</think>\n<think>Two.</think>Paris.", "One.\n\nTwo."),
        ("<think>Is `</think>` a tag?</think>Paris.", "Is `</think>` a tag?"),
        ("<|channel|>final<|message|>Paris.<|return|>", ""),
    ],
)
def test_other_layouts(reply, thoughts):
    assert split_reasoning(reply) == (thoughts, "Paris.")


@pytest.mark.parametrize(
    ("reply", "is_marked"),
    [
        ("analysis of variance compares means.", False),
        ("analysisResult = run()", False),
        ("Here is my thought process: add, then halve.", False),
        ("Use <reasoning>this</reasoning> as the root.", False),
        ("First half. <think>Hm.</think> Second half.", True),
        ("Close it:\n```\n</think>\n```\nDone.", True),
        ("thought\nWe need a city.Paris.", True),
    ],
)
def test_no_part_of_an_answer_is_taken_for_thoughts(reply, is_marked):
    assert split_reasoning(reply) == ("", reply)
    assert has_reasoning_marks(reply) == is_marked


def test_a_stored_reply_is_split_when_it_is_read_and_is_not_paid_for_again(tmp_path, model):
    model.script = lambda _: "analysisWe need a city.assistantfinalParis."
    asked(tmp_path, "hf:a/b", ["p"])
    (reply,), paid = asked(tmp_path, "hf:a/b", ["p"])

    assert (reply.reasoning, reply.text, paid) == ("We need a city.", "Paris.", 0)
