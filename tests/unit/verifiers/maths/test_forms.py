"""Notation that a lenient parser misjudges. The pairs are model-written and model-labelled."""

import pytest

from rewardsmith.verifiers.maths.answers import check_answer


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


def test_a_power_of_an_area_is_no_unit():
    assert check_answer("7", r"\boxed{5 \text{ acres}^2}") is not True
