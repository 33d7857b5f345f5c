"""Replies whose characters, word forms or layout hide whether they obey a constraint."""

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
