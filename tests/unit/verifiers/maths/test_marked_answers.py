"""Boxes, labels and closing remarks that hold more than one value."""

import pytest

from rewardsmith.verifiers.maths.answers import check_answer, final_answer

# The right answer, a value that the reply holds but does not give as its answer, and the reply.
MISLEADING = [
    ("2, 3", "3", "$x_1 = \\boxed{2}$\n$x_2 = \\boxed{3}$"),
    ("2, 3", "2", "First root: \\boxed{2}\n\nFinally, the second root is \\boxed{3}"),
    ("2, 3", "2", "One root is 2. The other is \\boxed{3}."),
    (r"(0,1) \cup (2,3)", "(0,1)", r"It holds on \boxed{(0,1)}. It also holds on \boxed{(2,3)}."),
    ("15", "1", "Final answer:\n\n1. The total is $15"),
    ("15", "1", "**Final answer:** 1) The total is $15"),
    ("15", "5", "Final answer:\n1. Pens cost $5\n2. Books cost $10\n3. Total is $15"),
    ("15", "5", "### Final Answer\n**1.** Pens cost **$5**.\n**2.** The total is **$15**."),
    ("15", "10", "Final answer: Pens cost $5. Books cost $10. The total is $15."),
    ("1", "5", "Answer: 1. She gave away 5."),
    ("0", "5", "So, after giving away all 5 apples, he has no apples left."),
    ("0", "12", "Therefore, none of the 12 students failed."),
    ("0", "7", "So after 7 days she doesn't have any left."),
    ("2", "6", "Therefore, the area doubles when the width goes from 3 to 6."),
    ("3", "4", "So the third option is right; it costs $40."),
    ("0.25", "4", r"The chance is \boxed{1} in 4."),
    ("1/4", "1", "So it happens once every 4 throws."),
    ("1/4", "1", "So the odds are 3 to 1 against."),
    ("60", "3", r"\boxed{\frac{\pi}{3}}"),
    (r"\frac{\pi}{3}", "6", r"\boxed{60}"),
    ("53.13", "4", r"\boxed{\arctan(4/3)}"),
    ("20", "2", r"So the price decreased: \boxed{-20\%}"),
    ("-20", "2", "The answer is $20 (a loss)."),
    ("1250", "250", r"The total is \boxed{1.250} Euro"),
    ("15", "12", "The answer is 15. (A common mistake is to say the answer is 12.)"),
    ("15", "12", "So she has 15. Many might think the answer is 12."),
    ("15", "12", r"\boxed{15}. Writing \boxed{12} would be wrong."),
    ("15", "12", "She has **15** left. If she ate 3 more, the answer would be 12."),
    ("15", "16.2", r"The total is \boxed{15}. If tax were included, it would be \boxed{16.2}."),
]


@pytest.mark.parametrize(("gold", "decoy", "reply"), MISLEADING)
def test_the_answer_is_not_wrong_and_a_decoy_is_not_right(gold, decoy, reply):
    assert check_answer(gold, reply) is not False
    assert check_answer(decoy, reply) is not True


@pytest.mark.parametrize(
    ("gold", "reply"),
    [
        ("2, 3", "$x_1 = \\boxed{2}$\n$x_2 = \\boxed{4}$"),
        ("2, 3", r"The only root is \boxed{3}."),
        ("15", "Final answer:\n\n1. The total is $16"),
        ("3", "So, after giving away all 5 apples, he has no apples left."),
        ("0", "So he has 5 apples left."),
        ("45", r"\boxed{\frac{\pi}{3}}"),
        ("0.5", r"\boxed{1 \text{ in } 4}"),
        ("20", r"\boxed{-20}"),
        ("14", "The answer is 15. (A common mistake is to say the answer is 12.)"),
        ("15", "The answer is 15. Oops, I misread it. The answer is 12."),
    ],
)
def test_the_same_forms_can_be_wrong(gold, reply):
    assert check_answer(gold, reply) is False


def test_a_box_that_restates_another_is_not_a_second_part():
    assert final_answer("\\[\\boxed{0.5}\\]\n\\[\\boxed{1/2}\\]") == "1/2"
