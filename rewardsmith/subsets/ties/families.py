"""Makes questions with many right answers, where code can prove which those are.

Right and wrong answers come from one range of candidates and have one form, so that neither size
nor wording tells them apart.
"""

import calendar
import math
from collections.abc import Callable, Iterable

from rewardsmith.subsets.ties.answer_sets import AnswerSet
from rewardsmith.text.calendar import MONTHS, WEEKDAYS
from rewardsmith.text.hashing import Draws

_ORDINALS = ("first", "second", "third", "fourth")
_FACTORS = (2, 2, 2, 3, 3, 5, 5, 7, 11, 13)
_WORDS = (
    "harbour lantern compass blanket orchard whistle granite monsoon pelican thimble saffron "
    "juniper cobweb marble walnut falcon meadow pumpkin quartz biscuit"
)


def _numbers(
    draws: Draws, what: str, among: Iterable[int], fits: Callable[[int], bool]
) -> AnswerSet:
    correct, wrong = ([str(n) for n in among if fits(n) == side] for side in (True, False))
    end, at = draws.pick([("smallest", 0), ("largest", -1)])
    return AnswerSet(
        f"Name any one {what}.", correct, wrong, f"Name the {end} {what}.", correct[at]
    )


def _span(low: int, width: int) -> tuple[str, range]:
    return f"from {low} to {low + width}", range(low, low + width + 1)


def _multiple(draws: Draws) -> AnswerSet:
    step = draws.pick([3, 4, 6, 7, 8, 9, 11, 12, 13])
    words, span = _span(draws.between(10, 80) * 10, step * draws.between(4, 7))
    return _numbers(draws, f"multiple of {step} {words}", span, lambda n: n % step == 0)


def _prime(draws: Draws) -> AnswerSet:
    words, span = _span(draws.between(10, 190) * 10, draws.pick([30, 40]))
    # Even numbers and those that end in 5 would be too plainly wrong.
    likely = [n for n in span if n % 2 and n % 5]
    return _numbers(
        draws, f"prime number {words}", likely, lambda n: all(n % d for d in range(2, n))
    )


def _square(draws: Draws) -> AnswerSet:
    root = draws.between(11, 95)
    words, span = _span(root**2 // 10 * 10, root * draws.between(5, 8) // 10 * 10)
    return _numbers(draws, f"perfect square {words}", span, lambda n: math.isqrt(n) ** 2 == n)


def _divisor(draws: Draws) -> AnswerSet:
    product = math.prod(draws.shuffled(_FACTORS)[:5])
    # Numbers that divide some such product, or the large primes would be wrong every time.
    likely = [n for n in range(10, 100) if math.prod(_FACTORS) % n == 0]
    what = f"two-digit number that divides {product} exactly"
    return _numbers(draws, what, likely, lambda n: product % n == 0)


def _digit_sum(draws: Draws) -> AnswerSet:
    total = draws.between(4, 15)
    what = f"two-digit number whose digits add up to {total}"
    return _numbers(draws, what, range(10, 100), lambda n: sum(divmod(n, 10)) == total)


def _remainder(draws: Draws) -> AnswerSet:
    step = draws.between(4, 9)
    left = draws.between(1, step - 1)
    words, span = _span(draws.between(1, 5) * 10, 40)
    what = f"whole number {words} that leaves a remainder of {left} when divided by {step}"
    return _numbers(draws, what, span, lambda n: n % step == left)


def _weekday(draws: Draws) -> AnswerSet:
    year, month, weekday = draws.between(2001, 2040), draws.between(1, 12), draws.between(0, 6)
    days = range(1, calendar.monthrange(year, month)[1] + 1)
    name, day_name = MONTHS[month - 1], WEEKDAYS[weekday]
    correct, wrong = (
        [f"{d} {name}" for d in days if (calendar.weekday(year, month, d) == weekday) == side]
        for side in (True, False)
    )
    nth = draws.between(0, 3)
    return AnswerSet(
        f"Give any one date in {name} {year} that falls on a {day_name}.",
        correct,
        wrong,
        f"Give the date of the {_ORDINALS[nth]} {day_name} in {name} {year}.",
        correct[nth],
    )


def _letter(draws: Draws) -> AnswerSet:
    word, nth = draws.pick(_WORDS.split()), draws.between(0, 3)
    # The wrong letters are other words', so that they are as common as the right ones.
    letters = sorted({*word, *"".join(draws.shuffled(_WORDS.split())[:3])})
    correct, wrong = ([c.upper() for c in letters if (c in word) == side] for side in (True, False))
    return AnswerSet(
        f'Name any one letter of the word "{word}".',
        correct,
        wrong,
        f'Name the {_ORDINALS[nth]} letter of the word "{word}".',
        word[nth].upper(),
    )


FAMILIES: dict[str, Callable[[Draws], AnswerSet]] = {
    "multiple": _multiple,
    "prime": _prime,
    "square": _square,
    "divisor": _divisor,
    "digit_sum": _digit_sum,
    "remainder": _remainder,
    "weekday": _weekday,
    "letter": _letter,
}
