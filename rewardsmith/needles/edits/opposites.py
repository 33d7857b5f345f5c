"""Finds words whose direct opposite fits the same place in a sentence and reverses its claim."""

import re

from rewardsmith.needles.edits.facts import EXAMPLES, NEGATION, keeps_article
from rewardsmith.needles.edits.words import Mention

_BOTH_WAYS = """
    increases/decreases increase/decrease increased/decreased increasing/decreasing
    higher/lower highest/lowest largest/smallest larger/smaller faster/slower stronger/weaker
    longest/shortest before/after positively/negatively maximize/minimize
    strengthens/weakens strengthen/weaken extrusive/intrusive abductor/adductor
    exothermic/endothermic aerobic/anaerobic soluble/insoluble reversible/irreversible
"""
# The reverse of these is ambiguous, or would not always be grammatical.
_ONE_WAY = """
    reduce/increase reduces/increases reducing/increasing improve/worsen improves/worsens
    prevent/promote prevents/promotes inhibits/promotes lessen/heighten greater/smaller
    often/rarely commonly/rarely widely/rarely frequently/rarely rapidly/slowly
    successful/unsuccessful realistic/unrealistic difficult/easy fewer/more avoid/ensure
"""
_PAIRS = [pair.split("/") for pair in _BOTH_WAYS.split()]
_OPPOSITES = {
    **{word: other for pair in _PAIRS for word, other in (pair, pair[::-1])},
    **dict(pair.split("/") for pair in _ONE_WAY.split()),
}
_OPEN_BEFORE = re.compile(r"(?:\b(?:or|more|most|less|how|as|so|too|very)\s|[\w/-])\Z", re.I)
_OPEN_AFTER = re.compile(r"[\w/-]|,? or\b")
# Uses in which the opposite would be bad grammar: "avoid doing", "prevent it from", "to lower".
_MISFIT = re.compile(
    r"avoid \w+ing\b|(?:prevent|inhibit)s? [^,.;]*\bfrom\b|lower (?:the|your|their|its|an?)\b"
    r"|(?:(?<=\bto )|(?<=\bcan )|(?<=\bmay )|(?<=\bwill )|(?<=\bhelp )|(?<=\band ))lower"
    r"|(?:(?<=sought )|(?<=named )|(?<=look ))after",
    re.IGNORECASE,
)
_HEDGE = re.compile(r"\b(?:may|might|could|possibl[ey]|perhaps|sometimes)\b")


def is_plain(mention: Mention) -> bool:
    """Whether no negation or question in the clause can turn the word's sense around."""
    clause = re.split(r"[;:]|, (?:but|while|whereas)\b", mention.before[-100:])[-1]
    return not NEGATION.search(clause) and "?" not in mention.after


def opposite(mention: Mention) -> str | None:
    text = mention.word.text
    other = _OPPOSITES.get(text.lower())
    if other is None or not is_plain(mention) or EXAMPLES.search(mention.before[-80:]):
        return None
    if _OPEN_BEFORE.search(mention.before[-8:]) or _OPEN_AFTER.match(mention.after):
        return None
    if _MISFIT.match(mention.sentence.masked, mention.word.start):
        return None
    # Before an active verb, the claim lies in the object, which the passage need not share.
    if other == "rarely" and not re.match(r" \w+ed\b", mention.after):
        return None
    if not text.islower():
        # Elsewhere than at the start, a capital marks a name or a title.
        if mention.at or not text.istitle() or mention.after[1:2].isupper():
            return None
        other = other.capitalize()
    return other if keeps_article(mention, other) else None


def _lead(mention: Mention) -> set[str]:
    return set([word.key for word in mention.words[: mention.at] if word.key][-2:])


def is_settled_by(mention: Mention, source: Mention) -> bool:
    """Whether the source makes the same claim, given that it has the word in a like context."""
    if not is_plain(source) or source.neighbour(1) != mention.neighbour(1):
        return False
    # What may rise may also fall, and what one group often does another may do rarely.
    hedges = set(_HEDGE.findall(mention.before[-50:]))
    if hedges or _OPPOSITES[mention.word.text.lower()] == "rarely":
        is_echoed = hedges <= set(_HEDGE.findall(source.before[-50:]))
        return is_echoed and bool(_lead(mention) & _lead(source))
    return True
