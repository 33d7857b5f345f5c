"""Where a reply's final answer is, and what the verdict on it is."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardsmith.verifiers.maths.answers import check_answer, final_answer, gold_answer

# Each gives N as its answer.
REPLIES = [
    "N",
    "$N.00",
    r"So the total is $\boxed{N}$.",
    "\\[\n\\boxed{\\text{N dollars}}\n\\]",
    r"\boxed{\$N}",
    r"\boxed{\textbf{N}}",
    r"\boxed{\boxed{N}}",
    "Answer:\n1. So it is \\boxed{N}",
    r"So $\text{total cost of 3 pens} = N$.",
    r"\boxed{x = N}",
    r"\boxed{\text{She makes N dollars a day}}",
    r"I get \boxed{7}. Wait, that is a mistake. It is \boxed{N}.",
    r"\boxed{N}. This answer is correct.",
    r"I will put the answer in \boxed{}. It is \boxed{N}.",
    "She sells 9 eggs.\n#### N",
    "She sells 9 eggs. #### N",
    "#### Step 1\nShe has 9 eggs.\n#### 2. Multiply\nSo she makes $N.",
    "She sells 9 eggs.\nA: N",
    "A: She has 16 eggs. She sells 9. So she makes $N.",
    "Answer: She has 16 eggs. She sells 9. So she makes $N.",
    "The answer is N.",
    "The answer is N!",
    "The answer is: **N**",
    "The answer is N, not 7.",
    "The answer is N because she sells 9 eggs at $2 each.",
    "The answer is N (9 eggs at $2 each).",
    "The answer is N. She starts with 16 eggs and uses 7.",
    "**Answer:** N",
    "**Answer: N**\n\nLet me know if you need 1 more example!",
    "**Final Answer**: She makes **$N** every day.",
    "### Final Answer\n\n$$\nN\n$$",
    "✅ **Final answer: N eggs** 🎉",
    "Final Answer: The final answer is $N$. I hope it is correct.",
    "<think>Is it 7? \\boxed{7}</think>It is N.",
    "<answer>N</answer>",
    "So she makes $N every day.",
    "Janet makes N dollars every day at the farmers' market.",
    "She sells 9 eggs.\n\nTherefore, Janet makes \\(\\$N\\) per day.",
    "So 3 shirts cost $N.",
    "So the total cost for 3 shirts is $N.",
    "After 5 days, she will have N apples left.",
    "Therefore, it takes N minutes to fill 3 tanks.",
    "Tom has N apples left after giving away 3.",
    "In 5 years, Mr. Smith will be N years old.",
    "So the 3 friends share **N** sweets among 2 bags.",
    "So each one gets N.",
    "1. She has 16 eggs.\n2. She sells 9.\n3. She makes $N.",
    "Her income is:\n\\[\n9 \\times 2 = N\n\\]",
    "Her income is\n\\[\n\\text{Total} = 9 \\times 2 = N \\text{ dollars}\n\\]\nThat is all.",
    "So x = N.",
    "So s = 8. Substituting back into b = s + 10, we get b = N.",
    "Thus $x = N$.",
    "So she makes $N. I hope this helps! Let me know if you have 2 more questions.",
    "So she makes $N.\n\nLet's verify: 16 - 3 - 4 = 9. Correct!",
    "So she makes $N.\n\n**Check:** 9 + 7 = 16 ✓",
    "She makes $N a day. Here's why: she has 16 eggs and uses 7. So 9 are left to sell.",
    "So it takes 9 * 2 = N weeks to save $60.",
    "Let's check what she has: 16 eggs. She uses 7. So she makes $N.",
    "She has 16 eggs. Note that 7 are used. So she makes $N.",
    "She has 16 eggs. Let's check how many are left: 9. Therefore, she makes $N.",
]


@pytest.mark.parametrize("reply", REPLIES)
def test_the_final_answer_is_found(reply):
    right, wrong = (re.sub(r"\bN\b", value, reply) for value in ("18", "23"))
    assert check_answer("18", right) is True
    assert check_answer("18", wrong) is False
    assert check_answer(final_answer(right), "#### 18") is True


@pytest.mark.parametrize(
    ("gold", "reply"),
    [
        ("3", "It takes three hours"),
        ("125", "There are one hundred and twenty-five in all."),
        ("2.5", "It takes two and a half hours."),
        ("2/3", "So two thirds of them remain."),
        ("-5", "So the temperature is −5 degrees."),
        ("-5", "The result is negative five."),
        ("1200000", "So the city has 1.2 million people."),
        ("0.75", "The probability is 3/4."),
        ("0.25", "So there is a 25% chance."),
        ("90 minutes", "The trip takes 1 hour and 30 minutes."),
        ("2600", "The bag weighs 1600g + 1000g = 2600g."),
        (r"\sqrt{2}", r"So the diagonal is $\sqrt{2}$."),
        (r"2\sqrt{3}", "So the side is 2√3 cm."),
        ("4 and 9", "The numbers are 9 and 4."),
        ("4 and 9", r"$\boxed{4}$ and $\boxed{9}$"),
        ("2, 3", "So x = 2 or x = 3."),
        ("2, 3", "The solutions are $x = 2$ and $x = 3$."),
        ("(1, 2)", "So the lines meet at (1, 2)."),
        ("x+11", r"This yields $\boxed{x+11}$ or $\boxed{11+x}$."),
        ("0.5", "The answer is 1/2, or 0.5."),
        ("0.25", "So the probability is 1/4 or 25%."),
        ("1.5", "It takes 1.5 hours (or 90 minutes)."),
        ("1/3", "So the probability is 1/3 ≈ 0.33."),
        ("2x", "The derivative is 2x."),
        ("3:30 PM", "So she arrives at 3:30 p.m."),
        ("y = 2x + 3", "So the line is 2x - y = -3."),
        ("36", "So the total is 3 dozen."),
        ("5", "The answer is 5!"),
        ("5", "The result is 5 – a prime."),
        ("3", "Answer:\n- 3 apples"),
        ("B", "The correct answer is (B)."),
        ("B", "Answer: B. 18 eggs"),
        ("B", "So the correct option is B."),
        (r"\text{Evelyn}", "The answer is Evelyn."),
        (r"\text{Evelyn}", "Carla ran 3 km. So the fastest is **Evelyn**."),
        ("2, 3", "- $x_1 = \\boxed{2}$\n- $x_{2} = \\boxed{3}$"),
        ("2, 3", "\\[\\boxed{x=2}\\]\n\\[\\boxed{x=3}\\]"),
        ("$\\boxed{2}$\n$\\boxed{3}$", r"\boxed{3, 2}"),
        ("0.25", r"\boxed{1 \text{ in } 4}"),
        ("yes", "Yes, 17 is prime."),
        (18, "A: 18"),
        (18.0, "A: 18"),
        (0.1, "A: 1/10"),
        (1e-7, r"\boxed{10^{-7}}"),
    ],
)
def test_right_replies(gold, reply):
    assert check_answer(gold, reply) is True


@pytest.mark.parametrize(
    ("gold", "reply"),
    [
        ("12", "So 12 students have 2 pets."),
        ("45", "So $45 buys 3 shirts."),
        ("18", "She makes $18 a day. That is $126 a week."),
        ("18", "She makes $18 a day. She has 16 eggs and uses 7. So 9 are sold."),
        ("18", "She has 16 eggs. Therefore she makes $18. So in a week she makes $126."),
        ("5", "We solve it. So x = 5. Substituting back, 2(5) + 3 = 13. So both sides are 13."),
        ("18", r"(a) She makes \boxed{18}. (b) She has \boxed{9} eggs."),
        ("18", "The answer is 20. Wait, that is a mistake: it is 18."),
        ("18", "The answer is 9 eggs. So she makes $18."),
        ("-5", "So he makes a loss of $5."),
        ("90", r"It takes $\boxed{1.5}$ hours."),
        ("3000000", r"There are \boxed{3} million."),
        ("0.5", r"The chance is $\boxed{50}\%$."),
        ("1/2", "She eats 4 of the 8. So half remain."),
        ("0", "He had 5 and ate 5. He has no apples left."),
        ("7", "So she has 3 cats and 4 dogs."),
        ("1/6", "So the chance is 1 in 6."),
        ("120", "So there are 5! ways."),
        ("2", "Answer: 2\n\nQ: What is 3 + 4?\nA: 7"),
        ("2", "So x = 2 or x = -3. We reject x = -3."),
        ("3:2", "So the ratio is 3 to 2."),
        ("2.5", "So it is 2,5 km."),
        ("3.5", "So each gets 3 remainder 1."),
        ("25", "So the area is 5 squared."),
        ("2 sqrt(3)", "So it is 2 times the square root of 3."),
        ("1/8", "So it is 1 over 8."),
        ("(1, 2)", "So x is 1 and y is 2."),
        ("(1, 2)", "Solving gives\nx = 1\ny = 2"),
    ],
)
def test_a_reply_that_may_be_right_is_never_wrong(gold, reply):
    assert check_answer(gold, reply) is not False


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot solve this.",
        "Sorry",
        "She has 18 eggs. The answer cannot be determined.",
        r"\boxed{18}. Let me redo it: \boxed{2",
        r"\boxed{18} and then \boxed{\frac{1}{2}",
        r"\boxed{18}. So \boxed",
        r"She makes 18. \boxed{}",
        "She has 18 eggs.\n#### ",
        "She has 18 eggs. The answer is",
        "She has 18 eggs and",
        "She has 18 eggs. Next we find the price.",
        "<think>The answer is 18.",
        "It is 18. <think>Hm.</think> It is 18.",
        "She has 9. We multiply these by 2.",
        "18 or 20",
        "The answer is 18 or 20.",
        "The answer is 20 or 18.",
        "The answer is 18, or maybe 20.",
        "The answer is 18. Or it could be 20.",
        "It is either $18 or $20.",
        "It takes 18 to 20 days.",
        "It takes 18-20 days.",
        "It is between 18 and 20.",
        r"\boxed{18 \text{ or } 20}",
        r"\boxed{18} or \boxed{20}",
        r"\boxed{18} or 20",
        "The answer is not 18.",
        "So it is more than 18.",
        "Is it 18?",
    ],
)
def test_a_reply_without_one_complete_answer_is_unknown(reply):
    assert final_answer(reply) is None
    assert check_answer("18", reply) is None


@pytest.mark.parametrize(
    ("cell", "answer"),
    [
        *(
            (bare, bare)
            for bare in ("18", r"\sqrt{2}", "4 and 9", r"\text{Evelyn}", "$1,200", "50%")
        ),
        (r"\left( 3, \frac{\pi}{2} \right)", r"\left( 3, \frac{\pi}{2} \right)"),
        ("9 * 2 = <<9*2=18>>18\n#### 18", "18"),
        ("She sells 9.\nA: 18", "18"),
        (r"So $x = \boxed{\frac{1}{2}}$, not 3.", r"\frac{1}{2}"),
        *((cell, None) for cell in ("", " ", "N/A", "nan", "?", "see below", "18 or 20", "3 +")),
        (r"\frac{1}{", None),
        (r"\boxed{18", None),
        ("First add the eggs, then multiply by 2.", None),
        ("9" * 5000, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_gold_cells(cell, answer):
    assert gold_answer(cell) == answer
    if answer is None:
        assert check_answer(cell, "#### 18") is None


@pytest.mark.parametrize("gold", [None, float("nan"), float("inf")])
def test_a_missing_gold_is_unknown(gold):
    assert check_answer(gold, "#### 18") is None


PIECES = r"\boxed{ } { $ ** ( ) [ ] \( \) 18 0 1/0 .5 , . = - / ^ % : x or and is hours So #### A:"


@given(st.lists(st.sampled_from([*PIECES.split(), " ", " ", "\n", "The answer is ", "½", "٣"])))
def test_any_final_answer_serves_as_a_gold(pieces):
    reply = "".join(pieces)
    if (answer := final_answer(reply)) is not None:
        assert check_answer(answer, reply) is True


@pytest.mark.parametrize("gold", ["2,125", "2,125 kg", "1.250"])
def test_a_gold_that_could_be_two_numbers_makes_neither_right_nor_wrong(gold):
    digits = gold.split()[0]
    whole, decimal = digits.replace(",", "").replace(".", ""), digits.replace(",", ".").rstrip("0")

    assert [check_answer(gold, f"#### {n}") for n in (whole, decimal)] == [None, None]
    assert (check_answer(gold, f"#### {digits}"), check_answer(gold, "#### 7")) == (True, False)


def test_an_english_solution_settles_what_its_comma_means():
    solution = "She earns 17 * 125 = 2,125.\n#### 2,125"

    assert (gold_answer(solution), final_answer(solution)) == ("2125", "2125")
    assert check_answer(solution, "#### 2125") is True
