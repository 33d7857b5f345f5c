"""Looking up a verifier, checking its arguments, and making a label of its readings."""

import json

import numpy as np
import pytest

from rewardsmith.errors import InputError
from rewardsmith.schemas.records import Instruction
from rewardsmith.verifiers.instructions.checks import check_instruction, label


@pytest.mark.parametrize(
    ("id", "arguments"),
    [
        ("no:such", {}),
        ("os:getcwd", {}),
        ("punctuation:no_comma", {"extra": 1}),
        ("keywords:existence", {}),
        ("keywords:existence", {"keywords": [" "]}),
        ("length_constraints:number_words", {"num_words": 3, "relation": "about"}),
        ("length_constraints:number_paragraphs", {"num_paragraphs": True}),
        (
            "length_constraints:nth_paragraph_first_word",
            {"num_paragraphs": 2, "nth_paragraph": 3, "first_word": "a"},
        ),
        ("language:response_language", {"language": "French"}),
        ("opening:without_letter", {"letter": "ab", "min_words": 3}),
        ("placement:ordered_words", {"keywords": ["a", "A"]}),
    ],
)
def test_bad_arguments_raise(id, arguments):
    with pytest.raises(InputError, match=id):
        check_instruction(id, "reply", **arguments)


@pytest.mark.parametrize("arguments", ["[1]", "{"])
def test_arguments_must_be_a_json_object(arguments):
    with pytest.raises(InputError, match="JSON object"):
        label("reply", [Instruction("punctuation:no_comma", arguments)])


def test_a_row_of_a_data_set_can_be_passed_as_it_stands():
    row = {"num_words": 3.0, "relation": "less than", "keyword": None}

    assert check_instruction("en:length_constraints:number_words", "a b", **row) is True


def test_one_broken_constraint_makes_a_reply_wrong_whatever_the_others():
    both = [Instruction("punctuation:no_comma"), Instruction("detectable_format:title")]

    assert [label(r, both) for r in ("<<a>>", "<<1,000>>", "1,000")] == [
        "right",
        "unknown",
        "wrong",
    ]


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        (True, "right"),
        (False, "wrong"),
        (None, "unknown"),
        (np.True_, "right"),
        (np.False_, "wrong"),
    ],
)
def test_a_users_verifier_is_called_with_the_arguments(verdict, expected):
    calls = []

    def verifier(response, **arguments):
        calls.append((response, arguments))
        return verdict

    assert label("Hi", [Instruction("my:own", '{"n": 2}')], {"my:own": verifier}) == expected
    assert calls == [("Hi", {"n": 2})]


def labelled(reply, id, **arguments):
    return label(reply, [Instruction(id, json.dumps(arguments))])


CHINESE = "面包变干是因为淀粉慢慢地重新结晶并且失去了水分。"
FEW_E = {"letter": "e", "let_relation": "less than", "let_frequency": 1}
SHORT = {"relation": "less than", "num_words": 5}
FIRST = {"num_paragraphs": 1, "nth_paragraph": 1, "first_word": "面包"}


@pytest.mark.parametrize(
    ("id", "arguments", "reply"),
    [
        ("punctuation:no_comma", {}, "One﹐ two"),
        ("punctuation:no_comma", {}, "One፣ two"),
        ("keywords:letter_frequency", FEW_E, "A café"),
        ("length_constraints:number_words", SHORT, CHINESE),
        ("length_constraints:nth_paragraph_first_word", FIRST, CHINESE),
        ("startend:end_checker", {"end_phrase": "end."}, "Enjoy the weekend."),
        ("startend:quotation", {}, '**"Bread dries."**'),
        ("startend:quotation", {}, '\ufeff"Bread dries."'),
        ("detectable_format:title", {}, "Compute a << 2 and then b >> 1."),
        ("detectable_format:title", {}, "&lt;&lt;Bread&gt;&gt;\nIt dries."),
        ("detectable_format:number_bullet_lists", {"num_bullets": 3}, "* a\n* b\n\n* * *"),
        ("detectable_format:number_bullet_lists", {"num_bullets": 2}, "● one\n● two"),
        ("detectable_format:number_highlighted_sections", {"num_highlights": 1}, "It is 2*3*4."),
        ("detectable_format:constrained_response", {}, "My answer is yes. my answer is no!"),
        ("detectable_content:number_placeholders", {"num_placeholders": 1}, "Read rows[index]."),
        ("opening:word_count", {"num_words": 12}, CHINESE),
        ("opening:without_letter", {"letter": "e", "min_words": 2}, "A café shuts."),
        ("opening:acrostic", {"word": "ea"}, "Élan helps. Always."),
        ("placement:one_question", {"position": 1}, "Why? Who knows？"),
        ("layout:sorted_bold", {"num_words": 2}, "Try __rye__ or __oat__."),
    ],
)
def test_an_arguable_reply_is_unknown(id, arguments, reply):
    assert labelled(reply, id, **arguments) == "unknown"
