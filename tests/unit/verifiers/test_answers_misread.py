"""Answers that a lenient parser or reader misjudges. They are model-written and model-labelled."""

import pytest

from rewardsmith.verifiers.maths.answers import check_answer, final_answer, gold_answer


def pairs(table):
    return [tuple(line.split("  vs  ")) for line in table.strip().splitlines()]


def verdicts(answer, gold):
    """With the answer in a box, after a label, and changing places with the gold."""
    return {
        check_answer(gold, rf"So \boxed{{{answer}}}"),
        check_answer(gold, f"The answer is ${answer}$."),
        check_answer(answer, rf"So \boxed{{{gold}}}"),
    }


MAY_BE_EQUAL = r"""
\sqrt[3]{-8}  vs  -2
\sqrt[3]{1-x}  vs  -\sqrt[3]{x-1}
5C2  vs  10
C_5^2  vs  10
\begin{pmatrix}5\\2\end{pmatrix}  vs  10
5!!  vs  15
4 \text{ factorial}  vs  24
2-1/2  vs  2.5
30^\circ 30'  vs  30.5^\circ
0.1(6)  vs  1/6
0.1\dot{6}  vs  1/6
0.9\ldots  vs  1
\sin 30  vs  1/2
\log 8  vs  3
\ln 2/2  vs  \frac{\ln 2}{2}
2^3^2  vs  512
3+4j  vs  3+4i
XIV  vs  14
\text{three quarters}  vs  0.75
101₂  vs  5
2.5bn  vs  2500000000
5K  vs  5000
3 hundreds  vs  300
5 \Omega  vs  5
22/7  vs  \pi
\frac{\pi}{2}+k\pi  vs  -\frac{\pi}{2}+k\pi
x^2+C_1  vs  x^2+3+C_1
x_1=2, x_2=3  vs  x_1=3, x_2=2
x=y=2  vs  (2,2)
x<2 \text{ and } x>3  vs  (-\infty,2)\cup(3,\infty)
greater  vs  larger
2,125  vs  2.125
0,125  vs  1/8
3,5  vs  3,50
2,5x  vs  2.5x
1.234,5  vs  1234.5
1.250.000  vs  1250000
12,34,567  vs  1234567
"""
MAY_DIFFER = r"""
Mgh  vs  mgh
\frac12 Mv^2  vs  \frac12 mv^2
5 mW  vs  5 MW
\Delta  vs  \delta
x<R  vs  x<r
AB-BA  vs  0
f''(x)+1  vs  f'(x)+1
1:2:3  vs  1/6
1:10:20  vs  2:20:40
2,2,3  vs  2,3,3
3,5  vs  5,3
(3,8)  vs  y=3, x=8
x=3, y=8  vs  8, 3
(x,y)=(3,8)  vs  y=3, x=8
3 \text{ cats and } 4 \text{ dogs}  vs  4 \text{ cats and } 3 \text{ dogs}
3 cats  vs  3 dogs
5 km north  vs  5 km south
3 apples  vs  3 dollars
2 pq  vs  2
3!!  vs  720
0.3...  vs  0.3
10-20  vs  -10
2024-01-05  vs  2024-05-01
(A) 5  vs  (A) 7
\text{fewer than } 7  vs  7
\text{every integer after } 7  vs  7
x \text{ is a multiple of } 7  vs  7
7 \text{ or more}  vs  7
7 \text{ doubled}  vs  7
7 \text{ is too small}  vs  7
\frac12 \text{ million}  vs  0.5
"""
EQUAL = r"""
R+r  vs  r+R
\binom52  vs  10
2:3:5  vs  4:6:10
1:\sqrt3:2  vs  2:2\sqrt3:4
1/2:1/3  vs  3:2
2,2,3  vs  3,2,2
(x,y)=(3,8)  vs  y=8, x=3
3 \text{ cats and } 4 \text{ dogs}  vs  4 \text{ dogs and } 3 \text{ cats}
2\text{ and }\frac12  vs  2.5
1'250'000  vs  1250000
1,200  vs  1200
\$2,125  vs  2125
"""
UNEQUAL = r"""
R-r  vs  r-R
\frac{n}{N}  vs  \frac{N}{n}
\Omega-\omega  vs  \omega-\Omega
1:2:3  vs  1:3:2
2,125  vs  7
3,5  vs  5
\text{even}  vs  \text{odd}
"""


@pytest.mark.parametrize(("answer", "gold"), pairs(MAY_BE_EQUAL))
def test_notation_that_may_mean_the_gold_is_never_wrong(answer, gold):
    assert False not in verdicts(answer, gold)


@pytest.mark.parametrize(("answer", "gold"), pairs(MAY_DIFFER))
def test_notation_that_may_mean_something_else_is_never_right(answer, gold):
    assert True not in verdicts(answer, gold)


@pytest.mark.parametrize(
    ("answer", "gold", "verdict"),
    [(*pair, True) for pair in pairs(EQUAL)] + [(*pair, False) for pair in pairs(UNEQUAL)],
)
def test_plain_cases_of_the_same_notation_are_decided(answer, gold, verdict):
    assert check_answer(gold, rf"So \boxed{{{answer}}}") is verdict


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


@pytest.mark.parametrize("gold", ["2,125", "2,125 kg", "1.250"])
def test_a_gold_that_could_be_two_numbers_makes_neither_right_nor_wrong(gold):
    digits = gold.split()[0]
    whole, decimal = digits.replace(",", "").replace(".", ""), digits.replace(",", ".").rstrip("0")

    assert [check_answer(gold, f"#### {one}") for one in (whole, decimal)] == [None, None]
    assert (check_answer(gold, f"#### {digits}"), check_answer(gold, "#### 7")) == (True, False)


def test_an_english_solution_settles_what_its_comma_means():
    solution = "She earns 17 * 125 = 2,125.\n#### 2,125"

    assert (gold_answer(solution), final_answer(solution)) == ("2125", "2125")
    assert check_answer(solution, "#### 2125") is True


def test_a_power_of_an_area_is_no_unit():
    assert check_answer("7", r"\boxed{5 \text{ acres}^2}") is not True
