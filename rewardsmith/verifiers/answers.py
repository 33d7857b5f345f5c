"""Whether a reply to a maths question is right, wrong or unknown (None).

Calling a right answer wrong does the most harm, so "wrong" needs every sensible reading of the
reply to differ from the gold answer by more than a unit or a rounding.
"""

import re
from functools import lru_cache

from rewardsmith.verifiers.equivalence import same
from rewardsmith.verifiers.forms import MAX_CHARACTERS, collection, is_bare, without_name
from rewardsmith.verifiers.marked_answers import boxes, marks, read_marked
from rewardsmith.verifiers.notation import tidy, unwrapped
from rewardsmith.verifiers.prose_answers import Reading, read_prose


@lru_cache(maxsize=256)
def _read(response: str) -> Reading:
    text = response.rpartition("</think>")[2].replace("\r\n", "\n")
    if "<think>" in text:
        return Reading()
    text = re.sub(r"<<[^<>\n]*>>", "", text)  # GSM8K's calculator notes
    text = re.sub(r"[ \t]{2,}", " ", re.sub(r"\n\s*\n", "\n\n", text))
    reading = read_marked(text)
    return read_prose(text) if reading is None else reading


def _comparable(answer: str) -> str | None:
    if len(answer) > 2 * MAX_CHARACTERS:
        return None
    text = tidy(answer)
    return text if is_bare(text) else None


@lru_cache(maxsize=4096)
def gold_answer(text: str) -> str | None:
    """The bare answer in a gold cell, which holds a value or a solution that marks one."""
    text = text.strip()
    if found := boxes(text) or marks(text):
        return found[-1].reading.answer
    return unwrapped(text) if _comparable(text) else None


def final_answer(response: str) -> str | None:
    """A reply's one complete final answer, as a text that can serve as a gold."""
    return _read(response).answer


def same_answer(a: str, b: str) -> bool | None:
    """Whether two bare answers agree. Symmetric, but not transitive: 50% is both 50 and 0.5."""
    x, y = _comparable(a), _comparable(b)
    return same(*sorted((x, y))) if x and y else None


def check_answer(gold: str | int | float, response: str) -> bool | None:
    """Whether a response ends on the gold answer. None if that is unclear or the gold unusable."""
    if isinstance(gold, float) and gold.is_integer() and abs(gold) < 2**53:
        gold = int(gold)
    expected = gold_answer(str(gold)) if gold is not None else None
    if expected is None:
        return None
    answer, rivals = _read(response)
    if answer is not None and (verdict := same_answer(expected, answer)) is not False:
        return verdict
    if answer is None and not rivals:
        return None
    if any(same_answer(expected, one) is not False for one in rivals):
        return None
    # The parts of an answer such as (1, 2) may be given one by one.
    parts = collection(without_name(tidy(expected))[1])
    scattered = parts and all(
        any(same_answer(part, one) is not False for one in rivals) for part in parts.items
    )
    return None if scattered else False
