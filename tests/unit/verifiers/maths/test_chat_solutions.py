"""Whole solutions in the styles of chat models. They are model-written and model-labelled."""

import pytest

from rewardsmith.verifiers.maths.answers import check_answer

# Each solution follows a line that holds "@" and its gold.
RIGHT = r"""
@ 84
Let's break it down:

1. **Adult tickets:** 4 × $12 = $48
2. **Child tickets:** 6 × $6 = $36
3. **Total:** $48 + $36 = $84

The family pays **$84** for all 10 tickets.
@ -4, 7
Factor: \(x^2 - 3x - 28 = (x - 7)(x + 4)\).

Setting each factor to zero:

\[
\boxed{x = 7} \qquad \text{or} \qquad \boxed{x = -4}
\]
@ 45
Since $\tan\theta = 1$ and $\theta$ is acute,
$$\theta = \arctan 1 = \frac{\pi}{4}.$$
So the ramp makes an angle of $\frac{\pi}{4}$ with the ground.
@ 0.05
Let the ball cost x. Then x + (x + 1) = 1.10, so 2x = 0.10.

The ball costs **5 cents**.

Most people blurt out 10 cents, but then the total would be $1.20.
@ 0
The shop starts with 40 loaves and sells 25 in the morning and 15 in the afternoon.

Thus all 40 loaves are sold and the shelf is bare at closing time.
@ \frac{1}{12}
There are 36 outcomes, and 3 of them sum to 10: (4,6), (5,5), (6,4).

So you can expect a sum of 10 about once in every 12 rolls.
@ 26
### Step 1: Find the width
The area is 40 and the length is 8, so the width is 5.

### Step 2: Find the perimeter
P = 2(8 + 5) = 26

### ✅ Final Answer
The perimeter is **26 cm**.
@ 9
Each van holds 6 people. 50 ÷ 6 = 8.33.

Since you can't hire part of a van, round up.

**They need 9 vans.** Eight will be full and the last will carry 2 people.
@ 12
Let Sam's age be s. Then 3s + 12 = 2(s + 12), so s = 12.

Sam is 12 and his father is 36.

Quick check: in 12 years they will be 24 and 48, and 48 = 2 × 24. ✔️
@ 3x^2 - 4
Using the power rule on each term:
- d/dx (x³) = 3x²
- d/dx (−4x) = −4
- d/dx (7) = 0

So **f′(x) = 3x² − 4**.
@ (3, -1)
Adding the equations gives 3x = 9, so x = 3. Then y = 2 - 3 = -1.

**Solution:**
$$\boxed{x = 3}$$
$$\boxed{y = -1}$$
@ 25
The price went from $80 to $60.

Change = (60 − 80) / 80 = −0.25

So the percent change is −25%, meaning the jacket is cheaper by that much.
@ 1102.5
A = P(1 + r)^t = 1000(1.05)^2 = 1102.5

After 2 years, the account will hold **$1,102.50**, of which $102.50 is interest.
@ 135
The trip is 180 km at 80 km/h.

Time = 180 / 80 = 2.25 hours

**Answer: 2 hours and 15 minutes**
@ 56
Order doesn't matter, so we use combinations:

$$\binom{8}{3} = \frac{8 \cdot 7 \cdot 6}{6} = 56$$

There are **56** possible committees. (If order mattered, the answer would be 336.)
@ 5\sqrt{2}
By the Pythagorean theorem, $d^2 = 5^2 + 5^2 = 50$.

Therefore the diagonal is $\sqrt{50} = 5\sqrt{2} \approx 7.07$ inches.
@ (-\infty, -3) \cup (3, \infty)
We need $x^2 > 9$, that is $|x| > 3$.

The solution is $\boxed{x < -3}$ or $\boxed{x > 3}$.
@ 14
Maya has 20 - 8 = 12 stickers. Hmm, wait, she also got 2 from her brother. Let me redo that.

20 - 8 + 2 = 14

She ends up with 14 stickers.
@ 6
Day 1: 1 cm. Day 2: 2 cm. Day 3: 4 cm. Day 4: 8 cm. Day 5: 16 cm. Next it reaches 32 cm.

So the plant first passes 30 cm on the sixth day.
@ 240
**Given:**
- Rate: 15 pages per minute
- Time: 16 minutes

**Calculation:** 15 × 16 = 240

**Answer:**
> The printer prints 240 pages in 16 minutes.
@ 18
| Day | Miles |
|---|---|
| Mon | 4 |
| Wed | 6 |
| Fri | 8 |
| Total | 18 |

So Priya ran 18 miles over the three days, an average of 6 miles per run.
@ 7
The last digits of powers of 3 cycle 3, 9, 7, 1. Since 2023 = 4·505 + 3, we want the third.

Hence $3^{2023} \equiv 7 \pmod{10}$.
@ 4
Together they fill 1/6 + 1/12 = 1/4 of the tank each hour.

So the two pipes fill the tank in four hours. That makes sense, as it's less than the 6 hours
that the faster pipe needs alone.
@ 37.5
3 of the 8 slices are left, and 3/8 = 0.375.

Multiply by 100 to convert: $\boxed{37.5\%}$
@ 2\pi
The circumference is $2\pi \cdot 6 = 12\pi$, and 60° is one sixth of the circle.

**Final answer:** the arc is $2\pi$ cm long (about 6.28 cm).
@ 30
Revenue: 50 × $3 = $150
Costs: $120

Profit = 150 − 120 = 30

So Leo comes out $30 ahead after selling all 50 cups.
@ 1, 2, 3
Testing x = 1 gives 0, so (x - 1) is a factor. The quotient is x² - 5x + 6 = (x - 2)(x - 3).

Therefore, the roots are:
1. x = 1
2. x = 2
3. x = 3
@ 64
To average 80 over 4 tests she needs 320 points. She has 256.

320 - 256 = 64

Therefore, she needs at least 64 on the last test. Anything from 65 up gives her some room.
@ 3
Sure! We have 2^x = 8 and 8 = 2³.

Comparing exponents, $x = 3$.

In other words, $\log_2 8 = 3$. Want to try a harder one, like 2^x = 1024?
@ 150
Half of the 600 seats is 300, and half of those are for students.

The answer is **150**.

*Tip: don't stop after the first step, or you'll think the answer is 300.*
"""
WRONG = r"""
@ 84
1. **Adult tickets:** 4 × $12 = $48
2. **Child tickets:** 6 × $8 = $48

The family pays **$96** in total.
@ -4, 7
Factor: \((x + 7)(x - 4) = 0\).

\[\boxed{x = -7}\]
\[\boxed{x = 4}\]
@ 45
Since $\sin\theta = 1/2$, the angle is $\boxed{\frac{\pi}{6}}$.
@ 0.05
The total is $1.10 and the bat costs $1.00.

So the ball costs **$0.10**.
@ 5
He had 5 apples and gave 2 to Ann and 3 to Bo.

So, after handing out all 5, he has none left.
@ \frac{1}{12}
There are 36 outcomes and 2 sum to 10.

The probability is $\boxed{1 \text{ in } 18}$.
@ 26
### Step 1
The width is 40 / 8 = 5.

### Final Answer
The perimeter is **13 cm**.
@ 9
50 ÷ 6 = 8.33, which rounds to 8.

**Answer: 8 vans**
@ 12
I get \boxed{12}. Wait, I forgot that the father also ages. Redoing it gives s = 6.

\boxed{6}
@ 3x^2 - 4
By the power rule,
$$f'(x) = \boxed{3x^2 - 4x}$$
@ 56
We pick 3 people from 8: 8 × 7 × 6 = 336.

The answer is 336. (A common mistake is to say the answer is 56.)
@ 1102.5
Interest = 1000 × 0.05 × 2 = 100.

Therefore, the account will hold $1,100 after 2 years.
@ 1
Final answer:

1. The remainder is 4
@ 240
The printer does 15 pages a minute, so 15 × 16 = 230.

The final answer is $\boxed{230}$. I hope it is correct.
@ 30
Revenue is 50 × $3 = $150, and nothing else comes in.

Thus, Leo's profit is $150.
"""


def solutions(table):
    return [tuple(entry.strip().split("\n", 1)) for entry in table.split("\n@ ")[1:]]


@pytest.mark.parametrize(("gold", "reply"), solutions(RIGHT), ids=lambda text: text[:12])
def test_a_right_solution_is_never_wrong(gold, reply):
    assert check_answer(gold, reply) is not False


@pytest.mark.parametrize(("gold", "reply"), solutions(WRONG), ids=lambda text: text[:12])
def test_a_wrong_solution_is_never_right(gold, reply):
    assert check_answer(gold, reply) is not True
