"""Code and data are no foreign language, however they look. The texts are model-written."""

import pytest

from rewardsmith.text.language import UNKNOWN, is_foreign, prose_language


def test_code_that_only_looks_foreign_has_no_language():
    text = "maxPathSum([[1, 0], [4, 8]], 2)\n * 14\n * > maxPathSum([[13, 0], [7, 4]], 2)\n * 24"

    assert is_foreign(text)
    assert prose_language(text) == UNKNOWN


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Was sind Coronaviren?", "de"),
        ("Was ist mit |x + 10| < 5", "de"),
        ("Schreibe eine Funktion, die zwei Zahlen addiert.\nint add(int a, int b);", "de"),
        ("Je, mtoto ana machungwa mangapi baada ya kula mawili?", "sw"),
        ("写一个函数，把两个数相加。", "zh"),
    ],
)
def test_foreign_prose_keeps_its_language(text, language):
    assert prose_language(text) == language


@pytest.mark.parametrize(
    "text",
    [
        "Harry durmió 7 horas anoche. Su amigo James durmió solo 1/2 de lo que durmió Harry.",
        "Trace le cercle qui passe aux points (0, 2), (-4, 1) et (5, 3), puis donne son rayon.",
    ],
)
def test_names_and_formulas_do_not_hide_a_language(text):
    assert prose_language(text) not in ("en", UNKNOWN)


def test_english_with_a_borrowed_word_stays_english():
    assert prose_language("The café on the corner serves crème brûlée until late at night.") == "en"
