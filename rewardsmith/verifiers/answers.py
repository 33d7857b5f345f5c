"""Whether a reply to a maths question is right, wrong or unknown (None).

Calling a right answer wrong does the most harm, so "wrong" needs every sensible reading of the
reply to differ from the gold answer by more than a unit or a rounding.
"""

import re
from functools import lru_cache

from rewardsmith.verifiers.equivalence import same
from rewardsmith.verifiers.forms import MAX_CHARACTERS, collection, is_bare, without_name
from rewardsmith.verifiers.marked_answers import boxes, marks, read_marked
from rewardsmith.verifiers.mentions import mentions
from rewardsmith.verifiers.notation import split_outside_brackets, tidy, unwrapped
from rewardsmith.verifiers.prose_answers import CONCLUSION, Reading, read_prose, sentences

# Words that bring up a value which the writer does not hold.
_DISOWNED = re.compile(
    r"(?i)\b(?:(?:common|frequent|typical|classic|easy|usual) (?:\w+ )?"
    r"(?:mistake|error|trap|pitfall|misconception|slip|answer)|tempt(?:ing|ed)|na[iï]ve|"
    r"mistakenly|wrongly|incorrectly|(?:people|students|some|many|you|one) "
    r"(?:might|may|often|sometimes) (?:think|say|answer|assume|guess|expect|get)|"
    r"would be (?:wrong|incorrect|a mistake)|you(?:'ll| will) think|"
    r"if (?:\w+ ){1,4}(?:instead|forg[eo]t))"
)
# A question may itself ask "what if", so this is a remark only once an answer has been stated.
_SUPPOSED = re.compile(r"(?i)\b(?:if|had|without|otherwise)\b(?=.*\bwould\b)|\bwould\b(?=.* if )")
_RESUMES = re.compile(r"(?i)\bbut\b|\bcorrect answer|\.\$?\) +\w")


def _read_plainly(text: str) -> Reading:
    reading = read_marked(text)
    return read_prose(text) if reading is None else reading


def _with_closing_remark(text: str) -> Reading:
    """A closing remark on a wrong or hypothetical answer leaves open which value is meant."""
    reading = _read_plainly(text)
    if not (_DISOWNED.search(text[-2000:]) or "would" in text[-2000:].lower()):
        return reading
    valued = [part for part in sentences(text[-2000:]) if mentions(part)]
    if len(valued) < 2 or not (reading.answer or reading.rivals):
        return reading
    stated = CONCLUSION.match(valued[-2]) or re.search(r"\*\*|\\boxed|[Aa]nswer", valued[-2])
    is_aside = stated or valued[-1].startswith("(") or "answer would" in valued[-1]
    supposed = is_aside and not CONCLUSION.match(valued[-1]) and _SUPPOSED.search(valued[-1])
    remark = _DISOWNED.search(valued[-1]) or supposed
    if not remark or _RESUMES.search(valued[-1], remark.end()):
        return reading
    start = max(0, text.rfind(remark[0]))
    cut = max(text.rfind(stop, 0, start) + len(stop) for stop in (". ", "\n", "** ", "("))
    before = _read_plainly(text[:cut].rstrip("( \n"))
    if not (before.answer or before.rivals):
        return Reading()
    agree = before.answer and reading.answer and same_answer(before.answer, reading.answer)
    values = filter(None, (before.answer, *before.rivals, reading.answer, *reading.rivals))
    return Reading(reading.answer if agree else None, tuple(values))


@lru_cache(maxsize=256)
def _read(response: str) -> Reading:
    text = response.rpartition("</think>")[2].replace("\r\n", "\n")
    if "<think>" in text:
        return Reading()
    text = re.sub(r"<<[^<>\n]*>>", "", text)  # GSM8K's calculator notes
    text = re.sub(r"[ \t]{2,}", " ", re.sub(r"\n\s*\n", "\n\n", text))
    return _with_closing_remark(text)


@lru_cache(maxsize=4096)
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


def _is_scattered(expected: str, response: str) -> bool:
    """Whether the parts of an answer such as (1, 2), or of a union, may be given one by one."""
    whole = without_name(tidy(expected))[1]
    many = collection(whole)
    parts = many.items if many else split_outside_brackets(whole, r"\\cup\b| or | and ")
    if len(parts) < 2:
        return False
    answer, given = _read(response)
    if answer and any(same_answer(part, answer) is not False for part in parts):
        # A reply that ends on one part may have settled the others anywhere before it.
        text = response.rpartition("</think>")[2][-4000:]
        given += (answer, *filter(None, (mark.reading.answer for mark in marks(text))))
        given += tuple(one.text for part in sentences(text) for one in mentions(part))
    return all(any(same_answer(part, one) is not False for one in given) for part in parts)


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
    return None if _is_scattered(expected, response) else False
