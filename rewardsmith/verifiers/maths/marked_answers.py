"""Finds an answer that a reply marks: in a box, after "####" or "A:", or as "the answer"."""

import re
from typing import NamedTuple

from rewardsmith.verifiers.maths.equivalence import same
from rewardsmith.verifiers.maths.forms import MAX_CHARACTERS, comparable
from rewardsmith.verifiers.maths.implied_values import opposites
from rewardsmith.verifiers.maths.mentions import mentions, values_in
from rewardsmith.verifiers.maths.notation import normalize, plain, unwrap
from rewardsmith.verifiers.maths.prose_answers import Reading, read_sentence, sentences
from rewardsmith.verifiers.maths.qualifiers import is_qualified
from rewardsmith.verifiers.maths.quantities import ABOUT, as_quantity
from rewardsmith.verifiers.maths.units import leading_unit

_BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?![a-zA-Z])\s*")
_LABEL = re.compile(
    # A heading such as "#### Step 2" is not a label, and nor is an "A:" that "B:" follows.
    r"(?m)(?P<line>(?:^|(?<= ))####(?!#)(?![ \t]*\**\d+[.)] +\**[A-Za-z])"
    r"|^[ \t]*A:(?!.*\n\s*B:))[ \t]*"
    r"|(?i:\banswer(?: to (?:the|this|your) (?:question|problem))?[*_]*"
    r"(?: (?:is|would be|should be|will be|must be)\b[*_]*:?|[ \t]*[:=：])"
    r"|^[#* \t]*(?:final )?answer[* \t]*$|<answer>)"
)
_JOINT = re.compile(
    r"(?:\\text|\\q?quad|\\[()\[\], ]|[\s$,{}*])*(and|or|,)"
    r"(?:\\q?quad|\\[()\[\], ]|[\s${}*]|[a-z](?:_\{?\d\}?)? ?=)*"
)
# A new line or display, perhaps with a bullet and a name such as "x_2 =".
_STACKED = re.compile(
    r"(?=[^\n]*(?:\n|\\q?quad|\\\\|\\\[|;))(?:\\q?quad|\\[()\[\]\\,; ]|[\s$*•&.;-])*"
    r"(?:[a-z](?:_\{?\d\}?|[₁-₉])? ?&?=(?:\\\(|[\s$])*)?"
)
_FIRST_ITEM = re.compile(r"[\s>#]*(?:\*\*)?\(?1[.)](?:\*\*)? +(?=\S)")
_LIST = re.compile(r"(?:\s*(?:[-*•]|(?:\*\*)?\(?\d[.)](?:\*\*)?) .*(?:\n|$)){2}")
# Unlike a mere mention of a mistake, these take back what came before.
_RETRACTION = re.compile(
    r"(?i)\b(?:wait|actually|oops|correction|scratch that|on second thought|"
    r"re-?(?:check|calculat|comput|consider)\w*|(?:I|we) (?:have )?made an? \w+|"
    r"my (?:mistake|error)|(?:that|this|I)(?:'s| is| was) (?:wrong|incorrect|a mistake|an error))\b"
)
_CORRECTION = re.compile(
    r"(?i)\b(?:wait|actually|mistake|oops|correction|wrong|incorrect|scratch that|"
    r"on second thought|re-?(?:check|calculat|comput|consider)\w*|error|meant|sorry|no(?=[,.!]))\b"
)
# A tag that ends some part of a reply, so that what it marked may have been a draft.
_TAG = re.compile(r"[<\[◁](?:/(?!answer)|\|)[a-zA-Z]")
# Not a sentence and not a value, but words in front of one: "the number after 8".
_DESCRIPTION = re.compile(
    rf"(?!(?:the |an? |{ABOUT})\W?\d)(?:[a-z]{{2}}|A(?:ll|ny)|Every|The \w+ of)"
)
_FINAL = re.compile(r"(?i)\bfinal (?:answer|result)|####|\bA:")
_NAMED = re.compile(r"\b([a-zA-Z](?:_\{?\d\}?)?) ?&?=(?:\\\(|[\s$])*$")
# A box that is a term, a numerator or an exponent holds only part of the value.
_TERM_BEFORE = re.compile(r"(?:[^\s] ?[-+/^_]\{?|(?<=[\d}]):|\\(?:frac|sqrt)\{|\}\{|\d)$")
_TERM_AFTER = re.compile(
    r" ?(?:/|\^(?!\{?\\circ)|[-+:] ?[\d\\]|\\(?:pi|sqrt|times|cdot|frac)\b|\}\{)"
)
_ALTERNATIVE = re.compile(
    r"(?i)(?:\\[)\]]|[\s$*,.(])*(?:or|but it (?:could|might|may)|(?:it )?(?:could|might) also)\b"
)


class AnswerMark(NamedTuple):
    """A box or a label: where it stands in the reply, and the answer that it gives."""

    start: int
    end: int
    reading: Reading
    boxed: bool = False


def _bare_answer(text: str) -> str | None:
    return unwrap(text) if comparable(text) else None


def _states_a_value(phrase: str) -> bool:
    """Whether a value follows a verb or "=", unlike that of "the number after 8"."""
    return any(value.cued or value.computed for value in mentions(phrase))


def _box_content(text: str, start: int) -> tuple[str, int] | None:
    if not text.startswith("{", start):
        token = re.compile(r"[\w.]+(?=\s*\$)").match(text, start)
        return (token[0], token.end()) if token else None
    depth = 0
    for brace in re.compile(r"\\.|[{}]").finditer(text, start, start + 4 * MAX_CHARACTERS):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth == 0:
            return text[start + 1 : brace.start()], brace.end()
    return None


def _read_box(content: str, after: str) -> Reading:
    if not (answer := _bare_answer(content)):
        # Words may make another value of the numbers in a box, unless they are a plain statement.
        text = normalize(content) if re.search(r"\\text|[a-z]{2} [a-z]{2}", content) else ""
        reading = read_sentence(text) if _states_a_value(text) else Reading()
        return reading if reading.answer else Reading()
    # The unit is often left outside the box.
    rest = " " + normalize(re.sub(r"^(?:\\[)\]]|[$*])+", "", after.partition("\n")[0]))
    unit = leading_unit(rest) or leading_unit(rest.partition(" ")[2])
    scale = re.match(r" (?:thousand|million|billion)\b", rest)
    measured = answer + (scale[0] if scale else rest[: unit[1]] if unit else "")
    is_number = (number := as_quantity(normalize(answer))) and not number.unit
    rivals = [measured] if is_number and measured != answer and _bare_answer(measured) else []
    if is_number and (share := re.match(r" (?:in|out of)(?: every)? ([1-9]\d*)", rest)):
        rivals.append(f"{normalize(answer)}/{share[1]}")
    return Reading(answer, tuple(rivals))


def _with_name(text: str, start: int, answer: str) -> str:
    name = _NAMED.search(text[max(0, start - 20) : start])
    return f"{name[1]} = {answer}" if name and "=" not in answer else answer


def _is_altered(text: str, box: AnswerMark) -> bool:
    """Whether what stands around a box changes or denies its value."""
    before = text[: box.start].rpartition("\n")[2][-80:]
    after = text[box.end :].partition("\n")[0][:80]
    if _TERM_BEFORE.search(before) or _TERM_AFTER.match(after):
        return True
    before, after = (plain(re.sub(r"\$|\\[()\[\]]", " ", side)) for side in (before, after))
    return is_qualified(before.lstrip("> "), after)


def find_boxes(text: str) -> list[AnswerMark]:
    """Finds the boxes. Those stacked or joined by "and" make one list; a broken one is empty."""
    boxed: list[AnswerMark] = []
    for match in list(_BOX.finditer(text))[-50:]:
        if boxed and match.start() < boxed[-1].end and boxed[-1].reading.answer:
            continue
        if not (found := _box_content(text, match.end())):
            boxed.append(AnswerMark(match.start(), len(text), Reading(), True))
            continue
        content, end = found
        mark = AnswerMark(match.start(), end, _read_box(content, text[end : end + 60]), True)
        gap = text[boxed[-1].end : mark.start][:60] if boxed else ""
        joint = _JOINT.fullmatch(gap)
        is_joined = joint or _STACKED.fullmatch(gap)
        if is_joined and (first := boxed[-1].reading).answer and mark.reading.answer:
            second = mark.reading.answer
            verdict = same(normalize(second), normalize(first.answer))
            if verdict is False or (joint and not verdict):
                hedged = joint and joint[1] == "or" and "=" not in gap + second
                left = _with_name(text, boxed[-1].start, first.answer)
                right = _with_name(text, mark.start, second)
                both = Reading(f"{left}, {right}", (first.answer, *first.rivals, second))
                mark = AnswerMark(boxed.pop().start, mark.end, Reading() if hedged else both, True)
        boxed.append(mark)
    return boxed


def _read_label(text: str, label: re.Match[str]) -> AnswerMark | None:
    """Reads the answer after a label. Returns None where the label only opens the working."""
    rest = text[label.end() : label.end() + 2000].partition("</answer>")[0]
    rest = re.sub(r"^(?:\*\*|__)(?=\s|:|$):?", "", rest)
    line = rest.strip().partition("\n")[0]
    is_last = not text[label.end() :].strip().partition("\n")[2]
    if label["line"] and "#" in label["line"] and not is_last and not as_quantity(normalize(line)):
        return None
    is_final = "final" in text[max(0, label.start() - 8) : label.end()].lower()
    if _LIST.match(rest):
        # A list holds an answer in several parts, or else the working.
        is_working = _BOX.search(rest) or (_FIRST_ITEM.match(rest) and not is_final)
        return None if is_working else AnswerMark(label.start(), label.end(), Reading())
    item = _FIRST_ITEM.match(rest)
    if item and ("\n" in item[0] or not label[0].endswith(("is", "be"))):
        # "1. The total is 15" is a list of one item, or the answer 1 and then its reason.
        if _BOX.search(line):
            return None
        if values := values_in(sentences(rest[item.end() :])[:20]):
            return AnswerMark(
                label.start(), label.end() + item.end(), Reading(None, ("1", *values))
            )
    parts = sentences(rest)
    if not parts:
        return AnswerMark(label.start(), len(text), Reading())
    if _BOX.search(parts[0]):
        return None
    is_option = re.match(r"\**[A-J]\. \S", line)
    first = line if is_option or (label["line"] and _bare_answer(line)) else parts[0]
    end = label.end() + max(0, rest.find(first[-12:])) + len(first[-12:])
    if answer := _bare_answer(first.rstrip("!")):
        rivals = read_sentence(first).rivals if first.endswith("!") else ()
        return AnswerMark(label.start(), end, Reading(answer, rivals))
    reading = read_sentence(first)
    head = re.split(
        r",? (?:because|since|which|as|so|not|i\.e\.)[ ,]| \(| — | - |[,;:] (?=[a-z]{2})", first
    )[0]
    wavers = re.search(r"\b(?:or|but|maybe)\b", first[len(head) :])
    is_read = reading.rivals or not mentions(first) or first.startswith(f"{head}, not ")
    if (answer := _bare_answer(head)) and not wavers and is_read:
        return AnswerMark(label.start(), end, Reading(answer, reading.rivals))
    # A label may only open the working, as in "Answer: She has 16 eggs. She eats 3. ...".
    later = values_in(parts[1:21])
    is_whole = (label["line"] and is_last) or label[0].lower() == "<answer>"
    says_nothing = not mentions(first) and not is_whole
    if says_nothing or (later and not (is_final or label[0].startswith("<")) and reading.rivals):
        return None
    if _DESCRIPTION.match(normalize(first)) and not _states_a_value(first):
        return AnswerMark(label.start(), end, Reading())
    rivals = reading.rivals + later if reading.rivals else ()
    return AnswerMark(label.start(), end, Reading(reading.answer, rivals))


def find_marks(text: str) -> list[AnswerMark]:
    labels = (_read_label(text, label) for label in list(_LABEL.finditer(text))[-20:])
    return sorted([*find_boxes(text), *filter(None, labels)], key=lambda mark: mark.start)


def read_marked(text: str) -> Reading | None:
    """Reads the last marked answer. Returns None if the reply marks none."""
    found = find_marks(text)
    if not found:
        return None
    last = found[-1]
    boxed = [mark for mark in found if mark.boxed]
    if boxed and not last.boxed and not _CORRECTION.search(text[boxed[-1].end : last.end]):
        # A box outranks a later remark about "the answer", unless that gives another value.
        said, box = last.reading.answer, boxed[-1].reading
        if not box.answer or not said or not re.search(r"\d", said):
            last = boxed[-1]
            found = found[: found.index(last) + 1]
    answer, rivals = last.reading
    tail = re.sub(r"(?s)\[asy\].*?(?:\[/asy\]|\Z)", "", text[last.end :])[:4000]  # not diagram code
    around = text[: last.start].rpartition("\n")[2].rpartition(". ")[2][-200:]
    around += text[last.start : last.end] + tail.partition("\n")[0][:200]
    rivals += tuple(opposites(around, [normalize(answer)] if answer else []))
    later = [part for part in sentences(tail) if mentions(part)]
    if not (answer or rivals) or (last.boxed and _is_altered(text, last)):
        return Reading()
    rivals += values_in(later[-20:])
    if _CORRECTION.search(tail) or (later and (_ALTERNATIVE.match(tail) or _TAG.search(tail))):
        said = read_sentence(later[-1]).answer if later else None
        if not (answer and said and same(normalize(answer), normalize(said))):
            return Reading()
    for mark in reversed(found[:-1]):
        # An earlier mark that was not withdrawn may answer another question, or part of one.
        between = text[mark.end : last.end]
        was_final = _FINAL.search(text[max(0, mark.start - 30) : mark.end])
        if _RETRACTION.search(between) or (_FINAL.search(between) and not was_final):
            break
        if earlier := mark.reading.answer:
            rivals += (earlier, *mark.reading.rivals)
            if answer and same(normalize(answer), normalize(earlier)) is False:
                rivals, answer = (answer, *rivals), None
    return Reading(answer, rivals)
