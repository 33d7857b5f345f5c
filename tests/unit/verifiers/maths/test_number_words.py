"""Numbers that are spelled out."""

import pytest

from rewardsmith.verifiers.maths.answers import check_answer


@pytest.mark.parametrize(
    ("said", "meant", "misread"),
    [
        ("twenty-fifth", "25", "4"),
        ("twenty-first", "21", "20"),
        ("the twenty-second term", "22", "20"),
        ("one hundred and fifth", "105", "20"),
        ("two thousand five hundred", "2500", "500"),
        ("five twelfths", "5/12", "5"),
        ("5 twelfths", "5/12", "5"),
        ("seven twentieths", "7/20", "7"),
        ("three twenty-fifths", "3/25", "3"),
        ("3 twenty-fifths", "3/25", "3"),
        ("a twenty-fifth", "1/25", "25"),
        ("one-twenty-fifth", "1/25", "25"),
        ("twenty fifth graders", "20", "25"),
        ("thirty seconds", "30", "32"),
        ("a thirty-second break", "30", "32"),
    ],
)
def test_ordinals_and_fractions_in_words(said, meant, misread):
    reply = f"The answer is {said}."

    assert (check_answer(meant, reply), check_answer(misread, reply)) == (True, False)


@pytest.mark.parametrize(
    ("said", "meant"), [("SİX", "6"), ("twenty-fırst", "21"), ("3 mıllıon", "3000000")]
)
def test_a_turkish_i_in_a_number_word_is_an_i(said, meant):
    assert check_answer(meant, f"The answer is {said}.") is True
