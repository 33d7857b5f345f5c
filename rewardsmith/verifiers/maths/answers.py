"""Decides whether a reply to a maths question is right, wrong or unknown (None).

Calling a right answer wrong does the most harm, so "wrong" needs every sensible reading of the
reply to differ from the gold answer by more than a unit or a rounding.
"""

import re
from functools import lru_cache
from itertools import islice

from rewardsmith.text.reasoning import has_reasoning_marks, split_reasoning
from rewardsmith.verifiers.maths.equivalence import same
from rewardsmith.verifiers.maths.forms import as_collection, comparable, split_name
from rewardsmith.verifiers.maths.marked_answers import find_boxes, find_marks, read_marked
from rewardsmith.verifiers.maths.mentions import mentions, values_in
from rewardsmith.verifiers.maths.notation import normalize, plain, split_outside_brackets, unwrap
from rewardsmith.verifiers.maths.prose_answers import CONCLUSION, Reading, read_prose, sentences
from rewardsmith.verifiers.maths.quantities import as_quantity, stems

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
# Where a model that failed to stop sets itself another question.
_NEXT_TURN = re.compile(
    r"(?im)^[^\w\n]*(?:q|question|problem|exercise|example|task|instruction|input|prompt|query"
    r"|user|human|student|问题) ?#?\d*(?: of \d+)?[*_]*(?:[:：\]]|(?<=\d)\.|$)"
    r"|(?:(?<=[.!?\d] )|(?<=[.!?]))(?:q|question|problem|user|human):"
    r"|<\|\w+\|>|</s>|\[INST\]|<(?:start|end)_of_turn>"
    r"|(?P<unmarked>(?:^|(?<=\. ))[^.\n]{0,40}\b(?:next|another|similar|follow-up|practice|bonus"
    r"|new(?= \w+:)) (?:question|problem|exercise)\b"
    r"|^(?<=\n\n)(?![^\n]*\b(?:I|we|but|let)\b)(?=[^\n]*\d)"
    r"[^\n]{0,600}\b(?:how (?:m\w+|long|far|old)|what)\b[^\n.]{0,200}\?)"
)
# A bare 2,125 is 2125 or 2.125, and 1.250 is 1250 or 1.25. Nobody pads 1.2 to 1,200.
_TWO_NUMBERS = re.compile(r"[^\d$£.,]*([1-9]\d{0,2}(?:,\d(?!00)\d\d|\.\d\d0))[^\d$£,]*")
_UNKNOWNS = r"(\b[a-zA-Z]|\([a-z](?:, ?[a-z])+\))"


def _merge(first: Reading, last: Reading) -> Reading:
    """Merges the readings of a reply that could end in two places."""
    if not (any(first) and any(last)):
        return Reading()
    agree = first.answer and last.answer and same_answer(first.answer, last.answer)
    values = filter(None, (first.answer, *first.rivals, last.answer, *last.rivals))
    return Reading(last.answer if agree else None, tuple(values))


def _read_answer(text: str) -> Reading:
    reading = read_marked(text)
    return read_prose(text) if reading is None else reading


def _read_past_remark(text: str) -> Reading:
    """Reads a text, and keeps both values open if it closes on a wrong or hypothetical one."""
    reading = _read_answer(text)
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
    return _merge(_read_answer(text[:cut].rstrip("( \n")), reading)


@lru_cache(maxsize=256)
def _read_reply(response: str) -> Reading:
    text = split_reasoning(response)[1].replace("\r\n", "\n")
    if has_reasoning_marks(text):
        return Reading()
    text = re.sub(r"<<[^<>\n]*>>", "", text)  # GSM8K's calculator notes
    text = re.sub(r"[ \t]{2,}", " ", re.sub(r"\n\s*\n", "\n\n", text))
    reading = _read_past_remark(text)
    # A model that thinks aloud quotes its question, and makes up others to compare.
    thinks_aloud = re.search(r"(?i)\b(?:wait,|hmm)", text)
    turns = (turn for turn in _NEXT_TURN.finditer(text) if not (thinks_aloud and turn["unmarked"]))
    for turn in islice(turns, 5):
        before = text[: turn.start()].rstrip()
        first = _read_past_remark(before)
        if any(first) or re.search(r"\d", before.rpartition("\n")[2]):
            return _merge(first, reading)
    return reading


def _ungroup(answer: str | None) -> str | None:
    """Respells 2,125 as 2125, which is what it means in an English solution."""
    return answer.replace(",", "") if answer and _TWO_NUMBERS.fullmatch(answer) else answer


@lru_cache(maxsize=4096)
def gold_answer(text: str) -> str | None:
    """Returns the bare answer in a gold cell, which holds a value or a solution that marks one."""
    text = text.strip()
    if found := find_boxes(text) or find_marks(text):
        return _ungroup(found[-1].reading.answer)
    return unwrap(text) if comparable(text) else None


def final_answer(response: str) -> str | None:
    """Returns a reply's one complete final answer, as a text that can serve as a gold."""
    return _ungroup(_read_reply(response).answer)


def same_answer(a: str, b: str) -> bool | None:
    """Whether two bare answers agree. Symmetric, but not transitive: 50% is both 50 and 0.5."""
    x, y = comparable(a), comparable(b)
    return same(*sorted((x, y))) if x and y else None


def _is_scattered(expected: str, response: str) -> bool:
    """Whether the parts of an answer such as (1, 2), or of a union, may be given one by one."""
    whole = split_name(normalize(expected))[1]
    many = as_collection(whole)
    parts = many.items if many else split_outside_brackets(whole, r"\\cup\b| or | and ")
    if len(parts) < 2:
        return False
    answer, given = _read_reply(response)
    if answer and any(same_answer(part, answer) is not False for part in parts):
        # A reply that ends on one part may have settled the others anywhere before it.
        text = split_reasoning(response)[1][-4000:]
        given += (answer, *filter(None, (mark.reading.answer for mark in find_marks(text))))
        given += values_in(sentences(text))
    return all(any(same_answer(part, value) is not False for value in given) for part in parts)


def _is_confirmed(expected: str, answer: str, response: str) -> bool:
    """Whether a reply with the gold's value also leaves no doubt about what the gold means."""
    if doubtful := _TWO_NUMBERS.fullmatch(expected):
        return doubtful[1] in answer.replace("{,}", ",")
    # A sentence or a box gives the 3 of "y = 3" without its name, which matters against "x = 3".
    if "=" in expected and "=" not in answer:
        ending = plain(re.sub(r"\$|\\[()\[\]]", "", response[-300:]))
        names = re.findall(rf"{_UNKNOWNS} ?(?:=|is) ?{re.escape(plain(answer))}", ending)
        if names and not any(same_answer(expected, f"{name} = {answer}") for name in names):
            return False
    # Against "20% increase", a sentence that gives 20% has to say which way.
    number, closing = as_quantity(normalize(expected)), response.strip()[-300:]
    said = stems(closing.rpartition("\n")[2]) - stems("boxed text so the final answer is")
    return not (number and number.words and said) or number.words <= stems(f"{answer} {closing}")


def check_answer(gold: str | int | float, response: str) -> bool | None:
    """Whether a response ends on the gold answer. None if that is unclear or the gold unusable."""
    if isinstance(gold, float) and gold.is_integer() and abs(gold) < 2**53:
        gold = int(gold)
    expected = gold_answer(str(gold)) if gold is not None else None
    if expected is None:
        return None
    answer, rivals = _read_reply(response)
    if answer is not None and (verdict := same_answer(expected, answer)) is not False:
        return (verdict and _is_confirmed(expected, answer, response)) or None
    if answer is None and not rivals:
        return None
    if any(same_answer(expected, value) is not False for value in rivals):
        return None
    return None if _is_scattered(expected, response) else False
