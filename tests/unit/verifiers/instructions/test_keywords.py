"""Finding a word whose characters or form are disguised."""

import json

import pytest

from rewardsmith.schemas.records import Instruction
from rewardsmith.verifiers.instructions.checks import label


def labelled(reply, id, **arguments):
    return label(reply, [Instruction(id, json.dumps(arguments))])


@pytest.mark.parametrize(
    ("word", "reply"),
    [
        ("secret", "The _secret_ is out."),
        ("secret", "The **sec**ret is out."),
        ("secret", "The se\u00adcret is out."),
        ("secret", "The ｓｅｃｒｅｔ is out."),
        ("don't", "Please don’t."),
        ("don’t", "Please don't."),
        ("R&D", "It funds R&amp;D."),
        ("ice cream", "Add ice\ncream."),
        ("ice cream", "Add ice-cream."),
        ("ice cream", "Add **ice** cream."),
        ("café", "A cafe\u0301 opened."),
        ("Straße", "DIE STRASSE"),
        ("city", "Two cities."),
        ("bake", "She is baking."),
        ("stop", "It stopped."),
        ("enzymes", "One enzyme."),
        ("苹果", "秋天吃苹果和梨。"),
        ("Python", "可以从Python开始。"),
        ("사과", "사과를 드세요."),
    ],
)
def test_a_disguised_word_is_neither_absent_nor_missing(word, reply):
    few = {"keyword": word, "relation": "less than", "frequency": 1}

    assert labelled(reply, "keywords:forbidden_words", forbidden_words=[word]) != "right"
    assert labelled(reply, "keywords:frequency", **few) != "right"
    assert labelled(reply, "keywords:existence", keywords=[word]) != "wrong"


@pytest.mark.parametrize(
    ("word", "reply", "expected"),
    [
        ("art", "They start apart.", "right"),
        ("care", "A red car.", "right"),
        ("can", "I can't.", "unknown"),
        ("राम", "यह रामायण है।", "unknown"),
        ("art", "Modern Art.", "wrong"),
    ],
)
def test_part_of_another_word_is_not_a_forbidden_word(word, reply, expected):
    assert labelled(reply, "keywords:forbidden_words", forbidden_words=[word]) == expected
