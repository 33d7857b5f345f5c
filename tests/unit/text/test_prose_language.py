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
