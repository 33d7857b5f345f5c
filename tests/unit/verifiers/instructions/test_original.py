"""The constraints that no public eval uses."""

import json

import pytest

from rewardsmith.schemas.records import Instruction
from rewardsmith.subsets.precise_if.constraints import original_ids
from rewardsmith.verifiers.instructions.checks import check_instruction, label

TABLE = "Compare:\n\n| Place | Days |\n|:--|--:|\n| {} | 3 |\n| Freezer | 90 |\n\nSo freeze it."
# id: (arguments, a reply that is right, one that is wrong, *those that depend on the reading)
CASES = {
    "opening:acrostic": (
        {"word": "BUN"},
        '## Staling\n\n**B**read dries. "Use it soon," bakers say.\n\nNever chill it. Freeze it.',
        "Bread dries. Never chill it. Use it soon.",
        "Sure! Bread dries. Use it soon. Never chill it.",
    ),
    "opening:word_count": (
        {"num_words": 6},
        "Dr. Lee's 1,000 loaves don't last. They dry.",
        "The loaves do not last. They dry.",
        "Day-old loaves do not last long.",
        "Here is my answer:\n\nThe loaves do not last long.",
    ),
    "opening:without_letter": (
        {"letter": "a", "min_words": 4},
        "The crumb dries out. Starch is to blame.",
        "A crumb dries out. It sets.",
        "Staling\n\nThe crumb dries out.",
    ),
    "opening:paragraph_initials": (
        {"letter": "B", "min_paragraphs": 2},
        "# Staling\n\nBread dries.\n\n*Bakers* know it.",
        "Bread dries.\n\nBread sets.",
        "Bread dries.\nBakers know it.",
    ),
    "closing:short_words": (
        {"min_words": 5, "max_letters": 4},
        "Starch crystallises. So don't let it sit.",
        "It sets. So do not leave it out.",
        "It sets. So use the day-old loaf.",
        "It sets. So do not let it sit.\n\nLet me know whether that helps.",
    ),
    "closing:same_length": (
        {"min_words": 3},
        "Bread dries out. It sets. Freeze it soon.",
        "Bread dries out. It sets. Bread dries out.",
        "Day-old bread dries. Freeze it soon.",
    ),
    "closing:echo": (
        {"num_words": 2},
        "Stale bread is firm. Nobody wants stale bread!",
        "Stale bread is firm. Stale bread is dry.",
        "Stale bread is stale bread.",
    ),
    "closing:no_shared_words": (
        {"min_words": 3},
        "The loaf dries. The crumb sets. Freeze it soon.",
        "The loaf dries. Freeze the rest.",
        "It's drying out. Freeze it soon.",
    ),
    "closing:held_back_word": (
        {"keyword": "starch", "min_sentences": 2},
        "Something sets. It is starch.",
        "Starch sets. It is starch.",
        "Starches set. It is starch.",
        "# Starch\n\nSomething sets. It is starch.",
    ),
    "cadence:shrinking_paragraphs": (
        {"num_paragraphs": 2},
        "Bread dries out.\n\n---\n\nFreeze it.",
        "Bread dries.\n\nFreeze it.",
        "Day-old bread.\n\nFreeze it.",
    ),
    "cadence:paragraph_sentences": (
        {"counts": [2, 1]},
        "It lasts 2.5 days. Then it sets.\n\nAsk Mr. Lee.",
        "It dries.\n\nIt sets. Freeze it.",
        "It has vitamin B. Then it sets.\n\nFreeze it.",
    ),
    "cadence:long_short": (
        {"num_sentences": 3, "long": 4, "short": 2},
        "Bread dries out fast. Why? Its starch slowly sets. So freeze the rest of it.",
        "Bread dries out fast. Why is that? Its starch slowly sets.",
        "Day-old bread dries. Why? Its starch slowly sets.",
    ),
    "placement:once_per_paragraph": (
        {"keyword": "crust", "min_paragraphs": 2},
        "Crust softens.\n\nHeat the crust.",
        "Crust is crust.\n\nHeat the crust.",
        "Crusts soften.\n\nHeat the crust.",
    ),
    "placement:ordered_words": (
        {"keywords": ["but", "also"]},
        "But butter also helps.",
        "It also dries but slowly.",
        "But it is also an also-ran.",
    ),
    "placement:one_question": (
        {"position": 2},
        "Bread dries. *Why?* Starch sets.",
        "Bread dries. Why? Who knows?",
        "Of course! Bread dries. Why? Starch sets.",
    ),
    "placement:comma_counts": (
        {"counts": [1, 0]},
        "Sadly, it dries. It sets. So, well, freeze it.",
        "It dries. Sadly, it sets.",
        "Sadly, it dries. We lose 1,000 loaves.",
    ),
    "layout:countdown": (
        {"start": 3},
        "Tips:\n\n3. Wrap\n**2.** Slice\n1. Freeze",
        "1. Wrap\n2. Slice\n3. Freeze",
        "Tip 3: Wrap\nTip 2: Slice\nTip 1: Freeze",
    ),
    "layout:table": (
        {"num_columns": 2, "num_rows": 2, "max_words": 2},
        TABLE.format("**Bread bin**"),
        TABLE.format("A bread bin"),
        TABLE.format("Air-tight bin"),
    ),
    "layout:question_headings": (
        {"num_headings": 2, "num_words": 2},
        "## Why stale?\nStarch.\n## **What helps?**\nCold.",
        "## Why stale?\nStarch.\n## Freezing helps\nCold.",
        "## 1. Why stale?\nStarch.\n## 2. What helps?\nCold.",
    ),
    "layout:equal_bullets": (
        {"num_bullets": 2, "num_words": 2},
        "Do this:\n- **Wrap** it.\n- Freeze — quickly.",
        "- Wrap it.\n- Freeze it soon.",
        "* Wrap it.\n* Freeze it.",
    ),
    "layout:sorted_bold": (
        {"num_words": 2},
        "**Water** leaves the **crumb.**",
        "The **crumb** loses **water**.",
        "**Water** leaves **day-old** bread.",
    ),
    "layout:asides": (
        {"num_asides": 1, "num_words": 2},
        "It dries (quite fast).",
        "It dries (quite fast) and sets (slowly).",
        "1) It dries (quite fast).",
    ),
}


def test_all_of_our_constraints_have_a_case():
    assert set(CASES) == set(original_ids())
    assert len(CASES) >= 15


@pytest.mark.parametrize("id", CASES)
def test_a_reply_is_labelled_only_when_every_reading_agrees(id):
    arguments, right, wrong, *arguable = CASES[id]
    constraint = [Instruction(id, json.dumps(arguments))]

    checked = [check_instruction(id, reply, **arguments) for reply in (right, wrong, " ", "# Hi")]
    labels = [label(reply, constraint) for reply in (right, wrong, *arguable)]

    assert checked == [True, False, False, False]
    assert labels == ["right", "wrong"] + ["unknown"] * len(arguable)
    assert label(right.replace("\n", "\r\n"), constraint) == "right"


@pytest.mark.parametrize("id", CASES)
def test_a_reply_in_a_script_without_spaces_is_unknown(id):
    constraint = Instruction(id, json.dumps(CASES[id][0]))

    assert label("面包变干是因为淀粉慢慢地重新结晶。", [constraint]) == "unknown"
