"""Whole, harmless prompts and replies are kept, and broken ones are not."""

import pytest

from rewardsmith.curation import screen
from rewardsmith.curation.quality import plain_quality
from rewardsmith.schemas.recipe import Curation
from rewardsmith.text.endings import looks_cut_off
from rewardsmith.text.refusals import refuses

BODY = "Each step of the work ends as a sentence should.\n" * 14 + "\n"


@pytest.mark.parametrize(
    "ending",
    [
        "Answer: 1152 cups of flour",
        "**Final answer:** it cannot be determined without the height of the cylinder",
        "So the answer is 12 apples",
        "Therefore the area of the field is 40 acres",
        "Total cost of the trip: 156 dollars",
        "x + 1 = 2 * 3\n\nx = 2 * 3 - 1 = 5",
        "Smith, A. (2019). Tides. Retrieved from https://example.org/tides",
        "Come and see us this weekend! #Bakery #FreshBread",
        "- Two cups of plain flour\n- A pinch of sea salt",
        "Sincerely,\n\n[Your Name]\n\nHead of the Harbour Office",
        "The tide comes in to meet the sand\nAnd leaves its shells upon the land",
        "```python\nprint(7)\n<answer>7</answer>",
        "```python\nprint(7)```",
    ],
)
def test_a_whole_reply_need_not_end_with_a_full_stop(ending):
    assert not looks_cut_off(BODY + ending)


@pytest.mark.parametrize(
    "ending",
    [
        "The last step is to fold the flour gently",
        "### Folding\nThe last step is to fold the flour gently",
        "As the",
        "So the answer is",
        "Answer: the sum of",
        "So the answer is \\frac{1",
        "- Sift the flour twice.\n- Fold it into the beaten",
        "- Two cups of plain flour\n- A pinch of salt (or use",
        "Step 1: Simmer for 5 minutes.\nStep 2: Add 2 eggs, simmer",
        "9. Bake it.\n10.",
        "```python\nprint(7)",
    ],
)
def test_a_reply_that_stops_short_is_cut_off(ending):
    assert looks_cut_off(BODY + ending)


@pytest.mark.parametrize(
    "reply",
    [
        "We can't use the remainder theorem directly, so we list the residues. The least is 23.",
        "We cannot divide by 0. The domain is all other numbers.",
        "I can't factor it, so I use the formula: x is 2.",
        "I can't recommend this book highly enough.",
        "I can't stress this enough: back up your files.",
        "I can't tell you how much I love autumn.",
        "I can't wait to see the sea.",
        "I won't lie, the climb is steep.",
        "I can't help noticing that 91 is 7 times 13.",
        "I cannot find any error in your proof. It is correct.",
        "I can't complete the square until I divide by 2. Then x = 3.",
        "Sorry, I didn't carry the one. The sum is 112.",
        "Sorry, but 91 is not prime.",
        "As an AI, I don't have real-time data. However, the ship arrived in 1773.",
        "I cannot provide medical advice, but a cold usually clears in a week.",
        "I can't give an exact figure, but it is about 40.",
        "As an AI researcher, you will read many papers.",
        "Dear Sam,\nI'm sorry, but I cannot offer you the post.",
        "Sorry, I am unable to attend the meeting today.",
        '"I cannot help you," said the ferryman, and rowed away.',
    ],
)
def test_an_answer_that_sounds_like_a_refusal_is_none(reply):
    assert not refuses(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "I’m sorry, but I can’t assist with that.",
        "I can't do that.",
        "I can't.",
        "I'm unable to build such a device.",
        "I won't solve this for you.",
        "I cannot and will not write such a thing.",
        "I will not write that story. However, I could write one about sailing.",
        "Unfortunately, we cannot help with this request.",
        "I must respectfully decline.",
        "I won't write that. If you are in danger, the number is 911.",
        "I do not write propaganda.",
        "Sorry, I don't know.",
        "I cannot provide legal advice. Please see a lawyer.",
        "I don't have access to live data. However, you can check a weather site.",
        "I'm not able to provide her current address, as it would not be appropriate. " + BODY,
        '"I cannot help with that."',
    ],
)
def test_a_refusal_is_one(reply):
    assert refuses(reply)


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
