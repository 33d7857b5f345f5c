"""The words, signs and turns around a value. The replies are model-written and model-labelled."""

import pytest

from rewardsmith.verifiers.maths.answers import check_answer


@pytest.mark.parametrize(
    ("meant", "misread", "reply"),
    [
        ("14", "21", "#### 14\n\nQuestion: A box has 3 rows of 7 eggs. How many?\n#### 21"),
        ("14", "21", "A: 14\n\nTom buys 3 packs of 7. Work out the total.\nA: 21"),
        ("14", "21", "So he has 14.\n\nA box has 3 rows of 7 eggs. How many eggs?\nAnswer: 21"),
        ("14", "21", "So he has 14.\n\n[Question]\nMultiply 3 by 7.\n[Answer]\n#### 21"),
        ("14", "21", "So he has 14. User: and 3 times 7? Assistant: \\boxed{21}"),
        ("14", "21", "So he has 14.<|endoftext|>Find 3*7. \\boxed{21}"),
        ("14", "21", "So he has 14.\n\nHere is a similar problem: find 3*7.\nAnswer: 21"),
        ("14", "12", "<draft>Maybe \\boxed{12}</draft>He has 14 pens."),
        ("14", "12", "<|draft|>Maybe \\boxed{12}<|end_draft|>He has 14 pens."),
        ("14", "12", "<thinking>Maybe \\boxed{12}</thinking>He has 14 pens."),
        ("14", "12", "The answer is 12. Sorry, I meant 14."),
        ("14", "12", "The answer is 12. That is wrong."),
        ("14", "12", "It cannot be \\boxed{12}."),
        ("14", "12", "\\boxed{10} \\boxed{14} \\boxed{12}"),
        ("14", "21", "So he has 14.Human: and 3 times 7?\n\nAssistant: \\boxed{21}"),
        ("14", "21", "So he has 14.\n\nPrompt: Compute 3*7.\nResponse: \\boxed{21}"),
        ("14", "21", "So he has 14.\n\n# Question #2 of 5\nCompute 3*7.\nAnswer: 21"),
        ("14", "21", "So he has 14.\n\nNew question: Compute 3*7.\nAnswer: 21"),
        ("19", "8", "The answer is the 8th prime."),
        ("21", "8", "So it is the 8th Fibonacci number."),
        ("n+5", "5", "The answer is n plus 5."),
        ("5-n", "5", "The answer is 5 minus n."),
        ("y=3", "x=3", "Therefore, $y = 3$."),
        ("y=3", "x=3", "So y is \\boxed{3}."),
        ("x=8, y=3", "x=3, y=8", "Therefore (y, x) = (3, 8)."),
        ("3/4", "3", "So it is \\boxed{3}/4."),
        ("8", "3", "So it is 2^{\\boxed{3}}."),
        ("6", "7", "So she has fewer than 7 pens."),
        ("1/8", "8", "So it is the reciprocal of 8."),
        ("9", "8", "Answer: the number after 8"),
        ("9", "8", "So it is everything except 8."),
        ("-8", "8", "So it is 8 below zero."),
        ("120", "5", "So there are 5! ways."),
        ("2", "8", "So it is ∛8."),
        ("30.5", "30", "So the angle is 30°30'."),
        ("5.5", "6", "So he is 5 feet 6."),
        ("(8, 3)", "(3, 8)", "So y = 3 and x = 8."),
        ("x=8, y=3", "x=3, y=8", "y = \\boxed{3}, x = \\boxed{8}"),
        ("20% decrease", "20% increase", "So it is a 20% decrease."),
        ("3", "2", "The solutions are $-1, 0, 2$."),
        ("220", "440", "That makes 22 * 20 = 440. We then halve it by dividing."),
        ("A", "16", "It ends on 16.\n<answer>A → C</answer>"),
    ],
)
def test_what_stands_around_a_value_is_not_dropped(meant, misread, reply):
    assert check_answer(meant, reply) is not False
    assert check_answer(misread, reply) is not True


@pytest.mark.parametrize(
    "reply",
    [
        "Question: what is 2 * 7?\nIt is \\boxed{N}.",
        "The answer is \\boxed{N}.<|im_end|>",
        "The angle is $\\boxed{N}^\\circ$.",
        "It is \\boxed{N}. [asy] draw((0,0)--(14,1)); [/asy]",
        "I get 9.\n\nIt has 2 rows of 7. How many is that?\n\nWait, it is \\boxed{N}.",
        "<answer>\\boxed{N}</answer>",
        "2x = 2 * N => \\boxed{N}",
        "**Answer:**\n> \\boxed{N}",
        "Therefore $a + b = 6 + 8 = N$.",
        "Take p = 2q: it gives 9. So it is \\boxed{N}.",
    ],
)
def test_harmless_surroundings_leave_the_verdict(reply):
    assert check_answer("14", reply.replace("N", "14")) is True
    assert check_answer("14", reply.replace("N", "23")) is False


def test_the_gold_s_own_name_and_a_plain_ordinal_are_right():
    assert check_answer("x = 3", "Since y = 3, we get x = 3.") is True
    assert check_answer("8", "So it ends on the 8th day.") is True
