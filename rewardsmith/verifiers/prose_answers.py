"""Finds the answer in a reply that does not mark one.

Prose is read by rules of thumb, so a reading also lists the other values that the writer may have
meant. A reply is wrong only if all of them are.
"""

import re
from typing import NamedTuple

from rewardsmith.verifiers.forms import MAX_CHARACTERS, is_bare
from rewardsmith.verifiers.mentions import Mention, mentions
from rewardsmith.verifiers.notation import FORMULA, tidy, unwrapped

_SENTENCE_END = re.compile(
    r"\n|(?<=[.!?。])(?<!\b[ap]\.m\.)(?<!\bMr\.)(?<!\bM[rs]s\.)(?<!\b[MD][sr]\.)(?<!approx\.)"
    r"(?<!\bi\.e\.)(?:\*\*)? +(?![a-z]{2}\b\.)"
)
_BULLET = re.compile(r"(?im)^[ \t>#]*(?:\*\*)?(?:[-*•] +(?!\d)|\d{1,2}[.)] +(?=\S)|step \d+[:.]?)")
CONCLUSION = re.compile(
    r"(?i)\W*(?:so|therefore|thus|hence|in total|altogether|overall|in conclusion|finally|"
    r"in summary|consequently|as a result)\b"
)
_CHECK = re.compile(
    r"(?i)\W*(?:(?:now|so|just|wait),? )?(?:(?:let(?:'s| us| me)|to|we can|you can|as a|i'll|a) )?"
    r"(?:quick(?:ly)? |sanity |double[- ])?(?:check(?:ing)?|verif(?:y|ying|ication)|confirm|proof)\b"
    r"|\W*(?:indeed|note|notice|explanation|here(?:'s| is) (?:why|how)|this is because|"
    r"that(?:'s| is) because|by the way|p\.s|for (?:reference|comparison)|bonus)\b"
)
_PLEASANTRY = re.compile(
    r"(?i)\b(?:hope (?:this|that|it)|let me know|feel free|happy to|glad to|good luck|"
    r"would you like|if you (?:have|need|want|'d like|would)|have a (?:great|nice|good))\b"
)
_DOUBT = re.compile(
    r"(?i)\b(?:can(?:not|'t| not) (?:be )?(?:determin|solv|answer|tell|say|help|calculat)\w*|"
    r"not (?:sure|certain|enough information)|unable to|don't know|maybe|perhaps|possibly|either|"
    r"(?:might|could) (?:also )?be|insufficient|need more information)\b"
)
_GOES_ON = re.compile(
    r"(?i)\W*(?:first|next|now,? (?:we|let|I|to)|then,? we|let(?:'s| us| me)|we need to)\b"
)
_CUT_OFF = re.compile(
    r"(?i)(?:[-+/=,:(\\$]|(?<!\*)(?<![\w.])\*|\b(?:the|an?|of|to|is|are|and|or|by|so|be|we|she|he|"
    r"has|that|which|then|plus|minus|gives|equals))$"
)
_WORDY_AMOUNT = re.compile(
    r"(?i)\b(?:half|none|no|nothing|twice|double|all|same|third|quarter|even)\b"
)
_LOSS = re.compile(
    r"(?i)\b(?:los[est]\w*|below|decreas\w+|drop\w*|f[ae]ll\w*|owes?|debt|deficit|down\w*|negative)\b"
)


class Reading(NamedTuple):
    answer: str | None = None
    rivals: tuple[str, ...] = ()


def sentences(text: str) -> list[str]:
    text = FORMULA.sub(lambda match: " ".join(match[0].split()), text.replace("’", "'"))
    # A line that ends in a colon or "is" announces the value on the next.
    text = re.sub(
        r"(:|\bis)(\*\*)?[ \t]*\n\s*(?=\\\[|\$\$|\*\*[$\d]|[$\d][^\n ]*\s*$)", r"\1\2 ", text
    )
    parts = _SENTENCE_END.split(_BULLET.sub("", text))
    return [part.strip() for part in parts if re.search(r"\w", part)]


def _chosen(found: list[Mention]) -> Mention | None:
    if len({one.text for one in found}) == 1:
        return found[-1]
    main = [one for one in found if not one.aside] or found
    if len(main) == 1:
        return main[0]
    if bold := [one for one in main if one.bold]:
        return bold[0] if len(bold) == 1 else None
    cued = [one for one in main if one.computed or one.cued]
    if len(cued) == 1 or any(one.computed for one in cued):
        return cued[-1]
    return None


def read_sentence(sentence: str) -> Reading:
    """The value that a sentence asserts, if one stands out, and all the values in it."""
    found = mentions(sentence)
    if not found or _DOUBT.search(sentence) or sentence.rstrip("*) ").endswith("?"):
        return Reading()
    if any(one.hedged for one in found):
        return Reading()
    chosen = _chosen(found)
    if chosen and (chosen.denied or not is_bare(tidy(chosen.text))):
        return Reading()
    rivals = [one.text for one in found]
    if _LOSS.search(sentence):  # "a loss of $5" may answer -5
        rivals += [text[1:] if text[0] == "-" else f"-{text}" for text in rivals]
    if listed := [one.text for one in found if one.listed]:
        together = ", ".join(listed)
        if chosen is None or chosen.listed:
            whole = len(listed) == len(found) and is_bare(tidy(together))
            return Reading(together if whole else None, (*rivals, together))
    return Reading(chosen.text if chosen else None, tuple(rivals))


def _without_afterthoughts(parts: list[str]) -> tuple[list[str], list[str]]:
    """Sets aside a check or a remark that follows the answer, up to any new conclusion."""
    parts = [part for part in parts if not _PLEASANTRY.search(part)] or parts
    for n, part in enumerate(parts):
        if n and _CHECK.match(part) and any(map(mentions, parts[max(0, n - 3) : n])):
            return parts[:n], parts[n:]
    return parts, []


def _values(parts: list[str]) -> tuple[str, ...]:
    return tuple(one.text for part in parts for one in mentions(part) if one.is_number)


def read_prose(text: str) -> Reading:
    if len(text) <= MAX_CHARACTERS and "\n" not in text.strip() and is_bare(tidy(text)):
        if len(mentions(text)) < 2 or not re.search("[a-z]{4}", text):
            return Reading(unwrapped(text))
    # The limit bounds the work on a reply that runs on and on.
    everything = sentences(text[-20_000:])
    parts, after = _without_afterthoughts(everything)
    if not parts or _CUT_OFF.search(FORMULA.sub("0", everything[-1])):
        return Reading()
    closing = parts.pop()
    while not mentions(closing):
        if word := _word_answer(closing):
            return Reading(word)
        unfinished = _GOES_ON.match(closing) or _DOUBT.search(closing)
        if not parts or unfinished or _WORDY_AMOUNT.search(closing):
            return Reading(_word_answer(everything[0]))
        closing = parts.pop()
    answer, rivals = read_sentence(closing)
    if not rivals or (_GOES_ON.match(closing) and "=" not in closing):
        return Reading()
    later = [part for part in after if CONCLUSION.match(part)]
    if later and answer not in _values(later[-1:]):
        # What looked like a check may have been more working.
        last = read_sentence(later[-1]).answer
        if last and not CONCLUSION.match(closing):
            answer = None
    if CONCLUSION.match(closing):
        # Some replies lead with the answer, or stress it and then go on.
        others = parts[:1] + [part for part in parts if re.search(r"\*\*\W{0,3}\d", part)]
        others += parts[-1:] if parts and CONCLUSION.match(parts[-1]) else []
    else:
        others = parts
    return Reading(answer, rivals + _values(others + after))


def _word_answer(sentence: str) -> str | None:
    """A "yes" or "no" that opens a sentence, or a word or choice that a conclusion ends on."""
    if match := re.match(r"(?i)\W*(yes|no)[,.!*]", sentence):
        return None if re.search(r"(?i)correct|right|check|works|match", sentence) else match[1]
    match = re.search(r"\bis:? (?:\*\*([^*]+)\*\*|(\([A-J]\)|[A-Z][a-z]+))\.?$", sentence)
    if match and not _DOUBT.search(sentence) and is_bare(tidy(match[1] or match[2])):
        return unwrapped(match[1] or match[2])
    return None
