"""Whether a reply was cut off."""

import pytest

from rewardsmith.text.endings import looks_cut_off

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


def test_a_reply_too_short_to_reach_a_token_cap_is_whole():
    assert not looks_cut_off("The last step is to fold the flour gently")
