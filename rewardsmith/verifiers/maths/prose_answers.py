"""Finds the answer in a reply that does not mark one.

Prose is read by rules of thumb, so a reading also lists the other values that the writer may have
meant. A reply is wrong only if all of them are.
"""

import re
from typing import NamedTuple

from rewardsmith.verifiers.maths.forms import MAX_CHARACTERS, collection, is_bare
from rewardsmith.verifiers.maths.implied_values import amounts_in_words, implied_values, opposites
from rewardsmith.verifiers.maths.mentions import Mention, mentions
from rewardsmith.verifiers.maths.notation import FORMULA, tidy, unwrapped
from rewardsmith.verifiers.maths.quantities import quantity

_SENTENCE_END = re.compile(
    r"\n|(?<=[.!?。])(?<!\b[ap]\.m\.)(?<!\bMr\.)(?<!\bM[rs]s\.)(?<!\b[MD][sr]\.)(?<!approx\.)"
    r"(?<!\bi\.e\.)(?!(?<=\d!) [a-z])(?:\*\*)? +(?![a-z]{2}\b\.)"
)
_BULLET = re.compile(r"(?im)^[ \t>#]*(?:\*\*)?(?:[-*•] +(?![\d./]+$)|step \d+[:.]?)")
_ITEM_NUMBER = re.compile(r"(?m)^[ \t>#]*(?:\*\*)?\(?\d{1,2}[.)](?:\*\*)? +(?=\S)")
CONCLUSION = re.compile(
    r"(?i)\W*(?:so|therefore|thus|hence|in total|altogether|overall|in conclusion|finally|"
    r"in summary|consequently|as a result)\b"
)
_CHECK = re.compile(
    r"(?i)\W*(?:(?:now|so|just|wait),? )?(?:(?:let(?:'s| us| me)|to|we can|you can|as a|i'll|a) )?"
    r"(?:quick(?:ly)? |sanity |double[- ])?"
    r"(?:check(?:ing)?|verif(?:y|ying|ication)|confirm|proof)\b"
    # Substituting is a check unless it yields another unknown.
    r"|\W*(?:substitut|plug)\w* [^,:]*back\b(?!.*(?:get|gives|find|have|[,:]) \W{0,2}[a-z] ?=)"
    r"|\W*(?:indeed|note|notice|by the way|p\.s|for (?:reference|comparison)|bonus)\b"
)
_EXPLANATION = re.compile(
    r"(?i)\W*(?:explanation|here(?:'s| is) (?:why|how)|(?:this is|that's|that is) because)\b"
)
_PLEASANTRY = re.compile(
    r"(?i)\b(?:hope (?:this|that|it)|let me know|feel free|happy to|glad to|good luck|"
    r"would you like|if you (?:have|need|want|'d like|would)|have a (?:great|nice|good))\b"
)
_DOUBT = re.compile(
    r"(?i)\b(?:can(?:not|'t| not) (?:be )?(?:determin|solv|answer|tell|say|help|calculat)\w*|"
    r"not (?:sure|certain|enough information)|unable to|don't know|maybe|perhaps|possibly|either|"
    r"unless|(?:might|could) (?:also )?be|insufficient|need more information)\b"
)
_GOES_ON = re.compile(
    r"(?i)\W*(?:first|next|now,? (?:we|let|I|to)|then,? we|let(?:'s| us| me))\b|.*\bwe need to\b"
)
# A closing sentence that asserts no value may speak of a step whose result is never given.
_DESCRIBES_WORK = re.compile(
    r"(?i)\b(?:we|calculat|comput|solv|add|sum|subtract|multipl|divid|substitut|simplif|determin|"
    r"deriv|count|these|product)(?:e?[sd]?|ing|y|ying|ied)\b"
)
_CUT_OFF = re.compile(
    r"(?i)(?:[-+/=,:(\\$]|(?<!\*)(?<![\w.])\*|\b(?:the|an?|of|to|is|are|and|or|by|so|be|we|she|he|"
    r"has|that|which|then|plus|minus|gives|equals))$"
)
_WORDY_AMOUNT = re.compile(r"(?i)\b(?:half|none|no|nothing|twice|double|same|third|quarter|even)\b")


class Reading(NamedTuple):
    answer: str | None = None
    rivals: tuple[str, ...] = ()


def sentences(text: str) -> list[str]:
    text = FORMULA.sub(lambda match: " ".join(match[0].split()), text.replace("’", "'"))
    # A line that ends in a colon or "is" announces the value on the next.
    text = re.sub(
        r"(:|\bis)(\*\*)?[ \t]*\n\s*(?=\\\[|\$\$|\*\*[$\d]|[$\d][^\n ]*\s*$)", r"\1\2 ", text
    )
    if len(_ITEM_NUMBER.findall(text)) > 1:  # A lone "18. " is a value and a full stop.
        text = _ITEM_NUMBER.sub("", text)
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
    if computed := [n for n, one in enumerate(main) if one.computed]:
        later = [one for one in main[computed[-1] :] if one.cued and one.starts_clause]
        return later[-1] if later else main[computed[-1]]
    cued = [one for one in main if one.cued]
    return cued[0] if len(cued) == 1 else None


def read_sentence(sentence: str) -> Reading:
    """The value that a sentence asserts, if one stands out, and all the values in it."""
    found = mentions(sentence)
    if not found or _DOUBT.search(sentence) or sentence.rstrip("*) ").endswith("?"):
        return Reading()
    if any(one.hedged for one in found):
        return Reading()
    chosen = _chosen(found)
    if chosen and not is_bare(tidy(chosen.text)):
        return Reading()
    if any(one.qualified for one in found if one is chosen or one.listed or not chosen):
        return Reading()
    rivals = [one.text for one in found]
    rivals += opposites(sentence, rivals) + implied_values(sentence)
    rivals += [str(len(many.items)) for one in found if (many := collection(one.text))]
    stands_out = chosen and (chosen.bold or ((chosen.computed or chosen.cued) and not chosen.aside))
    if not stands_out and {"0", "2", "3", "4"} & set(amounts_in_words(sentence)):
        chosen = None  # "None of the 12 failed" does not answer 12.
    if not stands_out or re.search(r"(?i)\ball (?:of )?(?:the |his |her |their )?\$?\d", sentence):
        rivals.append("0")  # There are endless ways to say that nothing is left.
    if listed := [one.text for one in found if one.listed]:
        named = (f"{one.name} = " * bool(one.name) + one.text for one in found if one.listed)
        gather = ", ".join(named)
        if chosen is None or chosen.listed:
            whole = len(listed) == len(found) and is_bare(tidy(gather))
            # "3 cats and 4 dogs" may be the parts of a total, and a list may be there to count.
            numbers = [number for text in listed if (number := quantity(text))]
            total = str(sum(number.value for number in numbers))
            return Reading(gather if whole else None, (*rivals, gather, total, str(len(listed))))
    return Reading(chosen.text if chosen else None, tuple(rivals))


def _without_afterthoughts(parts: list[str]) -> tuple[list[str], list[str]]:
    """Parts the reply where a check, a remark or an explanation follows the answer."""
    parts = [part for part in parts if not _PLEASANTRY.search(part)] or parts
    for n, part in enumerate(parts):
        is_check = _CHECK.match(part)
        before = parts[max(0, n - 3) : n]
        if (is_check or _EXPLANATION.match(part)) and any(map(mentions, before)):
            concluded = any(CONCLUSION.match(one) and mentions(one) for one in before)
            # What looks like a check is more working if the conclusion is still to come.
            if not is_check or concluded or not any(map(CONCLUSION.match, parts[n:])):
                return parts[:n], parts[n:]
    return parts, []


def _values(parts: list[str]) -> tuple[str, ...]:
    return tuple(one.text for part in parts for one in mentions(part) if one.is_number)


def read_prose(text: str) -> Reading:
    is_short = len(text) <= MAX_CHARACTERS and "\n" not in text.strip()
    is_phrase = is_short and len(mentions(text)) > 1 and re.search("[a-z]{4}", text)
    if is_short and not is_phrase and is_bare(tidy(text)):
        return Reading(unwrapped(text))
    # The limit bounds the work on a reply that runs on and on.
    everything = sentences(text[-20_000:])
    parts, after = _without_afterthoughts(everything)
    if not parts or _CUT_OFF.search(FORMULA.sub("0", everything[-1])):
        return Reading()
    opening = re.match(r"(?i)\W*(yes|no)[,.!*]", parts[0])
    # "Yes, 17 is prime" answers with its first word, and "Yes, it is 18" with its last.
    if opening and not any(one.cued or one.computed for one in mentions(parts[-1])):
        return Reading(opening[1])
    closing = parts.pop()
    while not mentions(closing):
        if word := _word_answer(closing):
            return Reading(word)
        unfinished = _GOES_ON.match(closing) or _DOUBT.search(closing)
        unfinished = unfinished or _DESCRIBES_WORK.search(closing)
        if not parts or unfinished or _WORDY_AMOUNT.search(closing) or implied_values(closing):
            return Reading()
        closing = parts.pop()
    answer, rivals = read_sentence(closing)
    if not rivals or (_GOES_ON.match(closing) and "=" not in closing):
        return Reading()
    asserts = any(one.cued or one.computed or one.bold for one in mentions(closing))
    if not asserts and _DESCRIBES_WORK.search(closing) and not CONCLUSION.match(closing):
        return Reading()
    if CONCLUSION.match(closing) and not any(map(_CHECK.match, parts)):
        # Some replies lead with the answer, or stress it and then go on.
        others = parts[:1] + [part for part in parts if re.search(r"\*\*\W{0,3}\d", part)]
        others += parts[-1:] if parts and CONCLUSION.match(parts[-1]) else []
    else:
        others = parts
    return Reading(answer, rivals + _values(others + after))


def _word_answer(sentence: str) -> str | None:
    """The name or choice that a sentence ends on."""
    match = re.search(r"\bis:? (?:\*\*([^*]+)\*\*|(\([A-J]\)|[A-J]|[A-Z][a-z]+))\.?$", sentence)
    if match and not _DOUBT.search(sentence) and is_bare(tidy(match[1] or match[2])):
        return unwrapped(match[1] or match[2])
    return None
