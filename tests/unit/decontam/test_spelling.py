"""One text in other spellings, and the symbols that make another text of it."""

import html
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardsmith import Detector
from rewardsmith.text import spelling

FRENCH = 'Qu\'est-ce qui a déclenché la "grève" générale\nà Genève en février ?'
FORMULA = r"Evaluate $\left(\dfrac{\pi}{4}\right)^4 \times 2\cdot3$."
ENCODINGS = {
    "entities": lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    "entities twice": lambda text: html.escape(html.escape(text)),
    "JSON": lambda text: json.dumps(text)[1:-1],
    "bytes": lambda text: repr(text.encode()),
    "URL": quote,
    "Latin-1": lambda text: text.encode().decode("latin-1"),
}


def verdict(item, prompt):
    (found,) = Detector([item], mode="lexical").match([prompt])
    return found[0].verdict if found else "clean"


@pytest.mark.parametrize("text", [FRENCH, FORMULA, "一个水池有两根进水管，同时开几小时注满？"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_an_encoded_copy_leaks_whichever_side_is_encoded(text, encoding):
    encoded = ENCODINGS[encoding](text)

    assert [verdict(text, encoded), verdict(encoded, text)] == ["contaminated"] * 2


@pytest.mark.parametrize(
    "spellings",
    [
        (
            FORMULA,
            r"Evaluate \((\frac{\pi}{4})^4 \cdot 2\times3\).",
            "Evaluate (π/4)⁴ × 2·3.",
            "Evaluate (pi/4)^4 * 2*3",
        ),
        (
            r"Is $10^{2} \ge 3\frac{1}{2}\sqrt{5}$ if $\angle B = 30^\circ$?",
            "Is 10² ≥ 3½√5 if ∠B = 30°?",
        ),
        (
            r"Find $a_{12}$ where $\Delta x \neq \theta$.",
            "Find a₁₂ where Δx ≠ θ.",
            "Find a_12 where delta x != theta.",
        ),
    ],
)
def test_every_spelling_of_a_formula_leaks_every_other(spellings):
    assert {verdict(item, prompt) for item in spellings for prompt in spellings} == {"contaminated"}


@pytest.mark.parametrize("damage", [str.upper, lambda text: text.replace("\\", "")])
def test_a_copy_with_damaged_latex_still_leaks(damage):
    assert verdict(FORMULA, damage(FORMULA)) == "contaminated"


@pytest.mark.parametrize(
    ("item", "prompt", "expected"),
    [
        ("How do I read a file in C#?", "How do I read a file in C++?", "suspect"),
        ("How do I read a file in C++?", "How do I read a file in C?", "suspect"),
        ("Play the C minor chord.", "Play the C♯ minor chord.", "suspect"),
        ("What is 48 + 16?", "What is 48 − 16?", "suspect"),
        (r"Solve $2x \le 14$ for x.", "Solve 2x ≥ 14 for x.", "suspect"),
        ("What does the && operator do?", "What does the || operator do?", "suspect"),
        ("How do I read a file in C++?", "how do i read a file in c", "contaminated"),
        ("How do I read a file in C++?", "## How do I **read** a file in `C++`!", "contaminated"),
        ("Name a well-known river, please.", "Name a well known river… please!", "contaminated"),
        ("What is 2^8 / 4 - 1?", "What is 2**8 ÷ 4 – 1?", "contaminated"),
    ],
)
def test_only_a_symbol_that_changes_the_question_lowers_the_verdict(item, prompt, expected):
    assert verdict(item, prompt) == expected


def test_a_match_is_placed_in_the_texts_as_they_were_given():
    leak, item = html.escape(FRENCH)[:-2], f"$\\frac{{}}{{}}$ {FRENCH}"
    prompt = f"&lt;&lt;&lt; \\u00e9\n\n{leak}"

    ((match,),) = Detector([item], mode="lexical").match([prompt])

    assert prompt[match.prompt_start : match.prompt_end] == leak
    assert item[match.reference_start : match.reference_end] == FRENCH[:-2]


PIECES = [
    "&amp;",
    "&#233;",
    "\\ud83d",
    "\\u00e9",
    "\\xff",
    "\\frac",
    "\\n",
    "Ã©",
    "²",
    "π",
    "%20a",
    "b'",
    "'",
    " ",
    "x",
]


@given(*[st.lists(st.sampled_from(PIECES)).map("".join)] * 2)
def test_a_word_maps_back_to_itself_between_any_spellings(before, after):
    text = f"{before} QQQ {after}"
    new = spelling.respelled(text)

    start = new.text.index("QQQ")

    assert text[slice(*new.given_span((start, start + 3)))] == "QQQ"
    assert any(spelling.changes(spelling.as_array([text]))) == (new.text != text)
    assert new.text.encode()
