"""Reads a judge's verdict. One that could be read two ways is None, which means unknown.

A judge mentions values as it argues ("a [[10]] needs more depth"), and states one as its verdict
("Rating: [[6]]"). Where it mentions several, the last counts only if it is the one stated.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rewardsmith.models import guard
from rewardsmith.models.protocols import Reply
from rewardsmith.text.reasoning import without_reasoning

T = TypeVar("T")
_TOP = 10
_NUMBER = r"[0-9]{1,2}(?:\.[0-9]+)?"
_REACH = 120  # characters on each side of a value that can say what it is
_EMPHASIS = re.compile(r"[*_`#$\"“”{}]|\\(?:boxed|text\w*|[\[\]()])|</?\w+>|(?<!\w)'|'(?!\w)")
# The bounds in "Rating (1-10): 7" and "7 out of 10" are no ratings.
_SCALE = re.compile(
    r" ?\([^()\n]{0,60}\b10\b[^()\n]{0,60}\)(?=\W{0,8}[\d\[])|(?: ?/ ?| out of )10\b(?!\.\d)"
    r"|\b[01](?: to |[-–])10\b"
)

# What stands before a value. Each pattern has to reach up to it.
_ARTICLE = r"(?:(?:an?|the|reply|response|assistant|option|output|clearly|definitely) )*\Z"
_IS = rf"(?: (?:is|are|was|would be|of|goes to|as|at))?\s?[:：=–—-]?\s*{_ARTICLE}"
_IT = r"(?: (?:it|this|the|that|reply|response|request|answer))*"
_RATES = rf"\b(?:rating|score|grade|marks|(?:rate|give|award){_IT}|deserves|earns){_IS}"
_PICKS = (
    r"\b(?:verdict|winner|judge?ment|decision|category|domain|choose|pick|select|prefer|go with"
    rf"|(?:best|better|most \w+)(?: (?:reply|response|answer|one|choice|overall|here))*){_IS}"
)
_CONCLUDES = (
    r"(?:\A|\n|(?<!\d)[.!?。]\s|\b(?:answer|choice|conclusion|result|label|request|kind|type|so"
    r"|therefore|thus|hence|overall|in the end|finally|ultimately|actually|rather|say"
    r"|it's|it is|this is|they are),?)"
    rf"(?: is)?:?\s*{_ARTICLE}"
)
_FINAL = r"\b(?:final|overall|revised|corrected|in the end|on reflection)\b[^.\n]*\s*\Z"
_DENIES = (
    r"(?:\bnot|n't|\b(?:never|than|over|unlike|except|out of|rule out|reject|eliminat\w+|avoid"
    r"|maybe|perhaps|hardly|far from|(?:short|instead) of|I considered))"
    rf"(?: (?:be|quite|even|choose|pick|deserve|earn|say|give{_IT}))? {_ARTICLE}"
    r"|\b(?:worst|weakest|runner.up|(?:second|next)[ -](?:best|place|choice)|least \w+"
    r"|(?:m(?:ax|in)imum|perfect|lowest) (?:score|rating))"
    rf"(?: (?:reply|response|answer|one|choice))?{_IS}"
    # What someone else would say, or the judge in another case, is not the verdict.
    r"|(?:\b(?:although|(?<!I )(?:might|could)(?! be \w+ )|(?:some|others|judges?) would)\b"
    r"(?:(?!\b(?:so|but|and)\b)[^.,;:\n–—-])*"
    r"|(?:\A|[.;] |\n)if (?!I |we )[^.;:\n]*\bwould\b[^.;:\n]*|\bfor example[:,] (?:\w+:? )?)\Z"
)
_ASIDE = r"\b(?:would|where|the other)\b[^.\n]*\Z"
_REPORTS = r"\b(?:says?|writes?|asks?|tells?|claims?|demands?|contains?|ends with)\b[^.\n]*\Z"
# What stands after a value.
_ENDS = (
    r"(?: (?:task|request|question|item)s?)?(?:[ \t]*(?:[.!。\r\n]|\Z)|,? (?:because|since|as) )"
)
_WINS = (
    r" (?:wins|(?:is|serves [\w' ]+?)(?: (?:the|my|clearly|overall))* "
    r"(?:best|better(?! (?!than|over|reply|response|answer|because)\w)"
    r"|winner|pick|choice|verdict))\b"
)
_LOSES = (
    r"\s?\?| (?:is|was)(?: (?:the|clearly|also))* (?:not|wrong|in(?:correct|accurate)|irrelevant"
    r"|off|bad|poor|weak\w*|worse|worst|too)\b"
    r"| (?:isn't|does(?:n't| not)|fails|loses|if(?! I )|(?:would )?(?:need|require)s?)\b"
    r"|(?: ?/ ?| out of )\d|%"
    r"|(?: or |[-–]| ?/ ?)(?:reply )?(?-i:[B-Z\d]\b|A\b(?! [a-z])|[A-Z]{4})"
)
_TURNS_AWAY = r"[^.]*(?:\bloses|(?:\.|\bbut\b)[^.]*\b(?:best|better|wins))\b"
_RETRACTS = re.compile(
    r"(?:\A|[.!?\n])\W{0,8}(?:(?:but|no|hmm),? )?"
    r"(?:wait[,.!]|actually,|correction\b|on (?:second thought|reflection)|scratch that)",
    re.I,
)


@dataclass(frozen=True)
class _Mention(Generic[T]):
    value: T | None
    """None for a value that the judge was not offered."""
    text: str
    start: int
    end: int

    def follows(self, pattern: str) -> bool:
        before = self.text[max(self.start - _REACH, 0) : self.start]
        return bool(re.search(pattern, _EMPHASIS.sub("", before), re.I))

    def precedes(self, pattern: str) -> bool:
        after = self.text[self.end : self.end + _REACH]
        return bool(re.match(pattern, _EMPHASIS.sub("", after), re.I))

    @property
    def is_denied(self) -> bool:
        return self.follows(_DENIES) or self.precedes(_LOSES)

    def is_named(self, cue: str) -> bool:
        """Whether the words around it call it the verdict."""
        return (self.follows(cue) or self.precedes(_WINS)) and not self.is_denied

    @property
    def is_stated(self) -> bool:
        """Whether it is called the verdict, or is all that its sentence says."""
        stands_alone = self.follows(_CONCLUDES) and self.precedes(_ENDS) and not self.is_denied
        return stands_alone or self.is_named(f"{_RATES}|{_PICKS}")


def _text(reply: Reply) -> str:
    """Returns the text to read. A reply that was cut off may not have reached its verdict."""
    return _SCALE.sub("", without_reasoning(reply.text)) if reply.finish == "stop" else ""


def _mentions(text: str, pattern: str, parse: Callable[[str], T | None]) -> list[_Mention[T]]:
    """Finds the offered values that stand outside markers."""
    markers = {at for found in guard.MARKER.finditer(text) for at in range(*found.span())}
    found = re.finditer(rf"(?<![^\W_])(?<![.'])(?:{pattern})(?![^\W_]|[.,]\d|%)", text)
    mentions = (_Mention(parse(match[0]), text, *match.span()) for match in found)
    return [
        mention
        for mention in mentions
        if mention.value is not None and mention.start not in markers
    ]


def _settled(mentions: Sequence[_Mention[T]]) -> T | None:
    if not mentions or _RETRACTS.search(mentions[-1].text[mentions[-1].end :]):
        return None
    last = mentions[-1]
    if others := [mention for mention in mentions if mention.value != last.value]:
        is_aside = last.follows(_ASIDE)
        stated = [
            other for other in others if other.is_stated or (is_aside and not other.is_denied)
        ]
        overrules = last.follows(_FINAL) and not any(mention.follows(_FINAL) for mention in stated)
        return last.value if last.is_stated and (overrules or not stated) else None
    is_doubted = any(mention.is_denied for mention in mentions)
    is_clear = any(mention.is_stated for mention in mentions) or not is_doubted
    return last.value if is_clear else None


def _is_contested(marker: _Mention[T], rivals: Sequence[_Mention[T]], cue: str) -> bool:
    """Whether a value with no brackets, or the rest of the reply, may be the verdict instead."""
    if marker.is_stated or marker.precedes(" [-–—] "):
        return any(rival.start > marker.start and rival.is_named(cue) for rival in rivals)
    sentence = max(marker.text.rfind(stop, 0, marker.start) for stop in (". ", "\n", "。"))
    # A number that counts something, as in "2 slips", is no rival.
    near = (
        rival
        for rival in rivals
        if (rival.start > sentence or rival.follows(rf"\boverall{_IS}"))
        and (cue == _PICKS or rival.precedes(r"[.,;)\n]|\Z"))
    )
    return (
        any(rival.is_named(cue) for rival in rivals)
        or any(not rival.is_denied for rival in near)
        or (not marker.precedes(_ENDS) and marker.precedes(_TURNS_AWAY))
    )


def _marked(
    text: str, question: str, parse: Callable[[str], T | None], bare: str, cue: str
) -> T | None:
    """Reads a verdict in a marker. A value with no brackets, matched by `bare`, can contest it."""
    found = [*guard.MARKER.finditer(text)]
    markers = []
    for match in found:
        mention = _Mention(parse(guard.stated_in(match[1])), text, *match.span())
        # Code holds the likes of `x[[i]]` and `[[1, 2]]`, which are not about the verdict.
        is_last = match is found[-1] and "," not in match[1]
        if mention.value is not None or mention.is_stated or is_last:
            markers.append(mention)
    if (value := _settled(markers)) is None:
        return None
    rivals = [mention for mention in _mentions(text, bare, parse) if mention.value != value]
    if _is_contested(markers[-1], rivals, cue):
        return None
    # A judge may put the brackets back as it quotes a marker from the judged text.
    is_judges = any(mention.is_stated and not mention.follows(_REPORTS) for mention in markers)
    return value if is_judges or value not in map(parse, guard.disarmed_in(question)) else None


def _one_of(allowed: Collection[str]) -> Callable[[str], str | None]:
    # A name of the user's own may begin as a decoration does: `response_style`.
    names = {guard.stated_in(name).lower(): name for name in allowed}
    return lambda said: names.get(guard.stated_in(said).lower())


def _from(lowest: int) -> Callable[[str], float | None]:
    return lambda said: (
        float(said) if re.fullmatch(_NUMBER, said) and lowest <= float(said) <= _TOP else None
    )


def marker(label: str) -> str:
    return f"[[{label}]]"


def options(labels: Collection[str]) -> str:
    """Lists the markers as a prompt offers them. A judge that repeats the list has named none."""
    *others, last = map(marker, labels)
    return f"{', '.join(others)} or {last}"


def choice(reply: Reply, question: str, allowed: Collection[str]) -> str | None:
    """Reads which of `allowed` the judge put in a marker, as in `[[B]]`."""
    text = _text(reply).replace(options(allowed), " ")
    # "A" and "I" are words too, unless a verb or the end of the clause follows.
    words = r"(?![AI] (?!is |was |has |wins|serves )[a-z])"
    bare = rf"{words}(?:{'|'.join(map(re.escape, allowed))})"
    return _marked(text, question, _one_of(allowed), bare, _PICKS)


def marks(reply: Reply, question: str, count: int) -> tuple[float, ...] | None:
    """Reads `count` marks from 0 to 10 in one marker, as in `[[7, 10, 4]]`."""

    def parse(said: str) -> tuple[float, ...] | None:
        given = [*map(_from(0), said.replace(",", " ").split())]
        valid = tuple(mark for mark in given if mark is not None)
        return valid if len(valid) == len(given) == count else None

    found = _marked(_text(reply), question, parse, "(?!)", _RATES)
    return None if found in map(parse, guard.disarmed_in(question)) else found


def _labelled(text: str, question: str, label: str, lowest: int) -> tuple[float | None, int]:
    """Reads a number that follows `label`, and says where it ends. It may not be a quotation."""
    pattern = re.compile(rf"{label}({_NUMBER})", re.I)
    found = [_Mention(_from(lowest)(hit[1]), text, *hit.span(1)) for hit in pattern.finditer(text)]
    if not found or found[-1].is_denied:
        return None, 0
    *_, last = found
    overrules = last.follows(_FINAL) and not any(mention.follows(_FINAL) for mention in found[:-1])
    is_clear = overrules or all(mention.value == last.value for mention in found)
    is_planted = any(float(said) == last.value for said in pattern.findall(question))
    return (last.value if is_clear and not is_planted else None), last.end


def rating(reply: Reply, question: str) -> float | None:
    """Reads a rating from 1 to 10 in a marker. With no marker, a closing `Rating: 7` counts."""
    text = _text(reply)
    if any("," not in inside for inside in guard.MARKER.findall(text)):
        return _marked(text, question, _from(1), _NUMBER, _RATES)
    value, end = _labelled(text, question, r"(?:rating|score)[\s*]*:[\s*]*", 1)
    return value if re.fullmatch(r"[\s*.]*", text[end:]) else None


def confidence(said: str, judged: str) -> float | None:
    """Reads a confidence from 0 to 10, as in `Confidence: 8`."""
    label = r"confidence(?:\W|level|score|rating|is|of){0,12}"
    return _labelled(_SCALE.sub("", without_reasoning(said)), judged, label, 0)[0]


def _bare(text: str, pattern: str, parse: Callable[[str], T | None]) -> T | None:
    """Reads a verdict that was asked for with no marker. Only one that is stated counts."""
    text = guard.MARKER.sub(r"\1", text).strip()
    mentions = _mentions(text, pattern, parse)
    stated = [
        mention for mention in mentions if mention.is_stated and not mention.follows(_REPORTS)
    ]
    # "7 - clear and specific" opens with its verdict, and "Different, yet the same" has two.
    for mention in mentions[:1]:
        if (
            mention.follows(r"\A\W*\Z")
            and mention.precedes(r"\s?(?:[,;:(–—]|- )")
            and not mention.is_denied
        ):
            end = mention.end + len(re.split(r"[.!\n]", text[mention.end :])[0])
            stated += [other for other in mentions if other.start < end and not other.is_denied]
    if len({mention.value for mention in stated}) != 1 or _RETRACTS.search(text[stated[0].end :]):
        return None
    return stated[0].value


def word(reply: Reply, allowed: Collection[str]) -> str | None:
    """Reads which of `allowed` the judge answered with, when it was asked for one word."""
    return _bare(_text(reply), f"(?i:{'|'.join(map(re.escape, allowed))})", _one_of(allowed))


def number(reply: Reply) -> float | None:
    """Reads a rating from 1 to 10, when the judge was asked for nothing but the number."""
    return _bare(_text(reply), _NUMBER, _from(1))
