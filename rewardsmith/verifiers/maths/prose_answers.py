"""Finds the answer in a reply that does not mark one.

Prose is read by rules of thumb, so a reading also lists the other values that the writer may have
meant. A reply is wrong only if all of them are.
"""

import re
from typing import NamedTuple

from rewardsmith.verifiers.maths.forms import MAX_CHARACTERS, as_collection, is_bare
from rewardsmith.verifiers.maths.implied_values import amounts_in_words, implied_values, opposites
from rewardsmith.verifiers.maths.mentions import ValueMention, mentions
from rewardsmith.verifiers.maths.notation import FORMULA, normalize, unwrap
from rewardsmith.verifiers.maths.quantities import as_quantity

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
    """A reply's answer, if it has one, and its rivals: the other values that it may mean."""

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


def _asserted_value(found: list[ValueMention]) -> ValueMention | None:
    if len({value.text for value in found}) == 1:
        return found[-1]
    main = [value for value in found if not value.aside] or found
    if len(main) == 1:
        return main[0]
    if bold := [value for value in main if value.bold]:
        return bold[0] if len(bold) == 1 else None
    if computed := [n for n, value in enumerate(main) if value.computed]:
        later = [value for value in main[computed[-1] :] if value.cued and value.starts_clause]
        return later[-1] if later else main[computed[-1]]
    cued = [value for value in main if value.cued]
    return cued[0] if len(cued) == 1 else None


def read_sentence(sentence: str) -> Reading:
    """Reads the value that a sentence asserts, if one stands out, and all its other values."""
    found = mentions(sentence)
    if not found or _DOUBT.search(sentence) or sentence.rstrip("*) ").endswith("?"):
        return Reading()
    if any(value.hedged for value in found):
        return Reading()
    chosen = _asserted_value(found)
    if chosen and not is_bare(normalize(chosen.text)):
        return Reading()
    if any(value.qualified for value in found if value is chosen or value.listed or not chosen):
        return Reading()
    rivals = [value.text for value in found]
    rivals += opposites(sentence, rivals) + implied_values(sentence)
    rivals += [str(len(many.items)) for value in found if (many := as_collection(value.text))]
    stands_out = chosen and (chosen.bold or ((chosen.computed or chosen.cued) and not chosen.aside))
    if not stands_out and {"0", "2", "3", "4"} & set(amounts_in_words(sentence)):
        chosen = None  # "None of the 12 failed" does not answer 12.
    if not stands_out or re.search(r"(?i)\ball (?:of )?(?:the |his |her |their )?\$?\d", sentence):
        rivals.append("0")  # There are endless ways to say that nothing is left.
    if listed := [value for value in found if value.listed]:
        named = (f"{value.name} = {value.text}" if value.name else value.text for value in listed)
        joined = ", ".join(named)
        if chosen is None or chosen.listed:
            whole = len(listed) == len(found) and is_bare(normalize(joined))
            # "3 cats and 4 dogs" may be the parts of a total, and a list may be there to count.
            numbers = [number for value in listed if (number := as_quantity(value.text))]
            total = str(sum(number.value for number in numbers))
            return Reading(joined if whole else None, (*rivals, joined, total, str(len(listed))))
    return Reading(chosen.text if chosen else None, tuple(rivals))


def _split_afterthoughts(parts: list[str]) -> tuple[list[str], list[str]]:
    """Splits the sentences where a check, a remark or an explanation follows the answer."""
    parts = [part for part in parts if not _PLEASANTRY.search(part)] or parts
    for n, part in enumerate(parts):
        is_check = _CHECK.match(part)
        before = parts[max(0, n - 3) : n]
        if (is_check or _EXPLANATION.match(part)) and any(map(mentions, before)):
            concluded = any(CONCLUSION.match(line) and mentions(line) for line in before)
            # What looks like a check is more working if the conclusion is still to come.
            if not is_check or concluded or not any(map(CONCLUSION.match, parts[n:])):
                return parts[:n], parts[n:]
    return parts, []


def _numbers_in(parts: list[str]) -> tuple[str, ...]:
    return tuple(value.text for part in parts for value in mentions(part) if value.is_number)


def read_prose(text: str) -> Reading:
    is_short = len(text) <= MAX_CHARACTERS and "\n" not in text.strip()
    is_phrase = is_short and len(mentions(text)) > 1 and re.search("[a-z]{4}", text)
    if is_short and not is_phrase and is_bare(normalize(text)):
        return Reading(unwrap(text))
    # The limit bounds the work on a reply that runs on and on.
    everything = sentences(text[-20_000:])
    parts, after = _split_afterthoughts(everything)
    if not parts or _CUT_OFF.search(FORMULA.sub("0", everything[-1])):
        return Reading()
    opening = re.match(r"(?i)\W*(yes|no)[,.!*]", parts[0])
    # "Yes, 17 is prime" answers with its first word, and "Yes, it is 18" with its last.
    if opening and not any(value.cued or value.computed for value in mentions(parts[-1])):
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
    asserts = any(value.cued or value.computed or value.bold for value in mentions(closing))
    if not asserts and _DESCRIBES_WORK.search(closing) and not CONCLUSION.match(closing):
        return Reading()
    if CONCLUSION.match(closing) and not any(map(_CHECK.match, parts)):
        # Some replies lead with the answer, or stress it and then go on.
        others = parts[:1] + [part for part in parts if re.search(r"\*\*\W{0,3}\d", part)]
        others += parts[-1:] if parts and CONCLUSION.match(parts[-1]) else []
    else:
        others = parts
    return Reading(answer, rivals + _numbers_in(others + after))


def _word_answer(sentence: str) -> str | None:
    """Returns the name or choice that a sentence ends on."""
    match = re.search(r"\bis:? (?:\*\*([^*]+)\*\*|(\([A-J]\)|[A-J]|[A-Z][a-z]+))\.?$", sentence)
    if match and not _DOUBT.search(sentence) and is_bare(normalize(match[1] or match[2])):
        return unwrap(match[1] or match[2])
    return None
