"""Whether two bare answers agree."""

import pytest

from rewardsmith.verifiers.maths.answers import same_answer


def pairs(table):
    return [tuple(line.split("  vs  ")) for line in table.strip().splitlines()]


SAME = r"""
1200  vs  $1,200.00
3:16 pm  vs  15:16
3:05  vs  15:05
10,\!080  vs  10{,}080
1 000 000  vs  10^6
-5  vs  −$5
0.5  vs  ½
2.5  vs  2½
\frac43  vs  1 1/3
137 \frac{1}{2}  vs  137.5
50%  vs  \dfrac{1}{2}
50\%  vs  50
50 percent  vs  0.5
1/3  vs  0.\overline{3}
1/3  vs  0.3333
\pi  vs  3.14159
6.02e23  vs  6.02 \times 10^{23}
$3k  vs  3000
1.5 hours  vs  90 minutes
36 km/h  vs  10 m/s
15\mbox{ cm}^2  vs  15 square centimetres
$0.50  vs  50 cents
90^\circ  vs  90 degrees
18 eggs  vs  18
3rd  vs  3
x = 5  vs  5
x = 5  vs  5 = x
\sqrt{2}  vs  \frac{2}{\sqrt2}
2\sqrt{2}  vs  sqrt(8)
4\sqrt{2} \text{ cm}  vs  \sqrt{32}
2(3)  vs  6
3\binom{5}{2}  vs  30
2\sin x \cos x  vs  \sin 2x
1/2^70  vs  2^{-70}
0.1x  vs  x/10
(x+1)^2  vs  x**2 + 2*x + 1
(1+i)^2  vs  2i
\cot x  vs  \frac{\cos x}{\sin x}
\sin 30^\circ  vs  1/2
y = 2x + 3  vs  2x - y + 3 = 0
y = 2x + 3  vs  3 + 2x
4 and 9  vs  9, 4
\{1, 2\}  vs  {2, 1}
x = 1, y = 2  vs  y = 2, x = 1
x = 1, y = 2  vs  (1, 2)
1 \pm \sqrt{2}  vs  1 - \sqrt2, 1 + \sqrt2
\left( 3, \frac{\pi}{2} \right)  vs  (3, π/2)
\begin{pmatrix} 1/5 \\ 2 \end{pmatrix}  vs  (0.2, 2)
x \in [-2,7]  vs  -2 \le x \le 7
(2,\infty)  vs  x > 2
(-\infty, 2) \cup (3, \infty)  vs  x < 2 or x > 3
(0,1) \cup (2,3)  vs  (2,3) U (0,1)
1:2  vs  1/2
52_8  vs  52
3:30 PM  vs  15:30
\text{(C)}  vs  C
(B) 18  vs  18
\text{B, E}  vs  E and B
\text{Evelyn}  vs  evelyn
no solution  vs  \emptyset
3 pm  vs  3
1:2:3  vs  1:2.0:3
(1, 2)  vs  1, 2
25 degrees  vs  25 °C
"""
DIFFERENT = r"""
18  vs  19
18  vs  -18
18  vs  18.5
18  vs  $1800
18  vs  20 hours
1000000  vs  1000001
0.5  vs  0.6
0.25  vs  1/3
2  vs  7/3
50%  vs  5
2 hours  vs  3 hours
1/2^70  vs  1/2^71
\frac{1}{2^{70}}  vs  0
2^{300}  vs  2^{300}+1
\sqrt{2}  vs  \sqrt{3}
\sqrt{2}  vs  1.5
2(3)  vs  5
x^2 + 1  vs  x^2 - 1
x^2 + 1  vs  5
6 - 5i  vs  6 + 5i
\ln 2  vs  \ln 3
x = 5  vs  x = 6
y = 2x + 3  vs  y = 2x - 3
x + y = 1  vs  x - y = 1
4 and 9  vs  9
4 and 9  vs  4 and 8
x = 1, y = 2  vs  x = 2, y = 1
(1, 2)  vs  (2, 1)
(3, 4]  vs  (3, 4)
x > 2  vs  x \ge 2
(0,1) \cup (2,3)  vs  (0,3)
52_8  vs  53_8
3:30 PM  vs  3:30 AM
A  vs  (B)
Evelyn  vs  Carla
yes  vs  no
(1, 2)  vs  (1, 2, 3)
(1, 2)  vs  1, 3
36 km/h  vs  7
2 m^2  vs  7
"""
UNCLEAR = r"""
1/3  vs  0.33
2/3  vs  0.66
33.33  vs  33
2/3  vs  67%
400\pi  vs  1256
1234  vs  about 1200
1,234,567  vs  1.2 million
3  vs  3 million
90  vs  1.5 hours
20  vs  0.33 hours
83  vs  1.4 hours
5 hours  vs  5 minutes
1800  vs  $18
3 boxes  vs  36 eggs
8 km  vs  5 miles
\frac{\pi}{2}  vs  90°
25 °C  vs  77
2.5  vs  2,5
52_8  vs  42
\log 2  vs  \ln 2
x^2 + C  vs  x^2
\frac{x^2}{2} + C  vs  \frac{x^2 + 1}{2} + C
2k  vs  2n
x/2  vs  1/2 x
2x + y = 5  vs  5
x > 2  vs  3, 4, 5, ...
B  vs  18
Monday  vs  Mon
18  vs  18 or 20
1/0  vs  18
7:10  vs  14:20
3:16  vs  15:16
3 pm  vs  4
52_8  vs  1/2
59_8  vs  53_8
x = 1, y = 2  vs  (1, 2, 3)
(1, 2)  vs  2, 1
\begin{pmatrix}1&2\\3&4\end{pmatrix}  vs  (1, 2, 3, 4)
1, 2  vs  (0,1) \cup (2,3)
5 kg  vs  5 km
36 km/h  vs  10
2 m^2  vs  20000
"""


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        (a, b, verdict)
        for table, verdict in ((SAME, True), (DIFFERENT, False), (UNCLEAR, None))
        for a, b in pairs(table)
    ],
)
def test_pairs(a, b, verdict):
    assert same_answer(a, b) is verdict
    assert same_answer(b, a) is verdict
