"""Short and symbolic prompts are kept, and noise and other languages are not."""

import pytest

from rewardsmith.curation import screen
from rewardsmith.curation.quality import plain_quality
from rewardsmith.schemas.curation import Curation


@pytest.mark.parametrize(
    "prompt",
    [
        "What is suicide?",
        "Define entropy.",
        "Is cancer curable?",
        "Calculate 90 * 92.",
        "Compute $36^{10} \\div 6^{19}$.",
        "Evaluate $\\lfloor 14.6 \\rfloor-\\lceil-14.6\\rceil$.",
        "Find θ if sin θ = ½",
        "Prove sqrt(2) irrational",
        "Minimize f(x)=x^2+3x",
        "((-6 * -4 + 1) * (-1 + 2 * 7)) =",
        "-8, -16, -32, -64, ?",
        "I'm lactose intolerant :/",
        "Find the pattern in this grid and go on with it.\n" + "0 1 1 0 0 1\n" * 40,
    ],
    ids=lambda prompt: prompt[:20],
)
def test_a_short_or_symbolic_english_request_is_kept(prompt):
    assert screen.check_text(prompt, None, Curation()).drop is None
    assert plain_quality(prompt) >= Curation().quality.minimum


@pytest.mark.parametrize(
    "prompt",
    [
        "Berechne $36^{10} \\div 6^{19}$.",
        "Résous 2x + 3 = 11",
        "Was ist 17 mal 23?",
        "Was sind Coronaviren?",
        "求 $36^{10} \\div 6^{19}$ 的值",
        "Реши 2x + 3 = 11",
        "Wat is een zwart gat?",
    ],
)
def test_a_short_request_in_another_language_is_dropped(prompt):
    assert screen.check_text(prompt, None, Curation()).drop.reason == "language"


@pytest.mark.parametrize(
    "noise",
    ["hello there!", "Yes, thanks.", "hellooooo???", "what " * 30, "buy it now please\n" * 30],
    ids=lambda noise: noise[:12],
)
def test_noise_is_of_low_quality(noise):
    assert plain_quality(noise) < Curation().quality.minimum
