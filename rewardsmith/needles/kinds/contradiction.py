"""Changes the later of two statements of one value about one named thing."""

import re
from collections import defaultdict
from collections.abc import Sequence

from rewardsmith.needles.edits.facts import exact_fact
from rewardsmith.needles.edits.sentences import Edit, Sentence, sentences
from rewardsmith.needles.edits.words import Mention, key_of, mentions
from rewardsmith.needles.kinds.base import InPlaceKind
from rewardsmith.text.hashing import Draws

# Each happens to a thing once, so that two dates for it cannot both be right.
_EVENT = re.compile(
    r"\b(found(?=ed|ing)|establish|born|died|publi(?=shed|cation)|enact|ratifi|invent(?=ed|ion)"
    r"|discover|abolish|signed|launched|premiered|built|completed|adopted|introduced|released)",
    re.IGNORECASE,
)
_DATED_NAME = re.compile(r"(?:[A-Z][\w-]+ ){1,6}(?:of|in) \Z")
_DATED_THING = re.compile(r"Act|Treaty|Law|Revolution|Battle|Constitution|Convention|Agreement")
_CHINESE_EVENT = re.compile("成立|创立|建立|创办|出生|去世|出版|发表|建成|颁布")
_CHINESE_SUBJECT = re.compile(r"(?:\A|[，：\s])(?![该其这那它他她并又])([^，：\s]{3,20})[于在] ?\Z")
# A thing has one of each at a time. Counts, prices and doses may rightly differ between mentions.
_MEASURE_BEFORE = re.compile(
    r"\b(population|area|height|elevation|altitude|length|depth|diameter|radius|mass|weight|density"
    r"|wavelength|half-life|(?:melting|boiling) point|capacity|ratio|market (?:share|cap\w*)|GDP"
    r"|return on \w+|price target|target price|(?:discount|interest|tax) rate|sample size)"
    r"(?: \(\w+\))?(?:(?: of(?: the)?(?: [A-Z]\w+){1,4})? (?:is|was|stands at)| of)"
    r"(?: about| approximately| around| roughly)? [$€£¥]?\Z"
)
_MEASURE_AFTER = re.compile(
    r"(?:%| [a-z]+) (tall|high|long|wide|deep|market share|(?<=illion )years old)\b"
)
_FULL_STOP = re.compile(r"(?:\.[\"”’)*\x01]*|。)\s*\Z")
# Rows of a schedule, a recipe, a game or a worked sum look alike and rightly differ.
_FRAME = re.compile(
    r"[=≈]|\b(?:(?:day|week|step|round|turn|phase|level|option|scenario|case) (?:\d|[a-d]\b)"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)days?|again|another|then|now|next|if|accessed"
    r"|retrieved|damage|cups?|t(?:ea|able)spoons?|minutes|seconds)\b",
    re.IGNORECASE,
)
_ORDINAL = re.compile(r"\d.*|first|second|third|fourth|last|final|former|latter|new|old")
_MIN_SHARED = 3
_BESIDE = 2
# Bounds the work for an answer that repeats itself without end.
_MAX_COMPARED = 20


def _stands_alone(sentence: Sentence) -> bool:
    return bool(_FULL_STOP.search(sentence.masked[-30:])) and not _FRAME.search(sentence.masked)


def _differ(a: set[str], b: set[str]) -> bool:
    """Whether each has something in the place of what the other has."""
    return bool(a - b and b - a)


def _keys(mention: Mention, step: int) -> set[str]:
    words = [w for w in mention.words[mention.at :: step][1:] if w.key not in ("", *"%$€£¥")]
    return {word.key for word in words[:_BESIDE]}


def _label(mention: Mention) -> str:
    label, colon, _ = mention.before.partition(":")
    return label.strip("\0 *") if colon else ""


def _same_event(a: Mention, b: Mention) -> bool:
    titles = [_DATED_NAME.search(m.before[-80:]) for m in (a, b)]
    if titles[0] and titles[1] and _DATED_THING.search(titles[0][0]):
        short, long = sorted((title[0].removeprefix("The ") for title in titles if title), key=len)
        return long.endswith(short)
    events = [{e.lower() for e in _EVENT.findall(m.before[-70:] + m.after[:70])} for m in (a, b)]
    return len(events[0]) == 1 and events[0] == events[1]


def _same_chinese_event(a: Mention, b: Mention) -> bool:
    """Whether two clauses date one event. No capital marks a name, so all the subject counts."""
    subjects = [_CHINESE_SUBJECT.search(m.before) for m in (a, b)]
    events = [_CHINESE_EVENT.findall(m.before[-4:] + m.after[:8]) for m in (a, b)]
    if not (subjects[0] and subjects[1] and events[0]):
        return False
    names = [_CHINESE_EVENT.sub("", subject[1]) for subject in subjects if subject]
    return names[0] == names[1] and len(names[0]) > 1 and events[0] == events[1]


def _measure(mention: Mention) -> str:
    found = _MEASURE_BEFORE.search(mention.before[-80:]) or _MEASURE_AFTER.match(mention.after)
    return found[1].lower() if found else ""


def _same_quantity(a: Mention, b: Mention) -> bool:
    if not _measure(a) or _measure(a) != _measure(b):
        return False
    in_a, in_b = a.context(), b.context()
    # "Revenue grew by 5%" and "profit grew by 5%" differ only in a word beside the value.
    return len(in_a & in_b) >= _MIN_SHARED and not any(
        _keys(a, step) - in_b and _keys(b, step) - in_a for step in (-1, 1)
    )


def _same_claim(earlier: Mention, later: Mention, form: str) -> bool:
    pair = (earlier, later)
    if earlier.sentence.text.strip() == later.sentence.text.strip():
        return False
    if form == "year" and later.after.lstrip().startswith("年"):
        return _same_chinese_event(*pair)
    names = [m.names() for m in pair]
    ordinals = [{key for key in m.context() if _ORDINAL.fullmatch(key)} for m in pair]
    labels = [_label(m) for m in pair]
    if not names[0] & names[1] or _differ(*names) or _differ(*ordinals):
        return False
    if all(labels) and labels[0] != labels[1]:
        return False
    if form == "number":
        return _same_quantity(*pair)
    return form in ("person", "country") or _same_event(*pair)


class Contradiction(InPlaceKind):
    name, labelled_by = "contradiction", "self-check"

    def edits(self, answer: str, passages: Sequence[str], draws: Draws) -> list[Edit]:
        stated: dict[tuple[str, str, str], list[Mention]] = defaultdict(list)
        edits = []
        for sentence in filter(_stands_alone, sentences(answer)):
            words = mentions(sentence)
            found = [(mention, fact) for mention in words if (fact := exact_fact(mention))]
            present = {mention.word.key for mention in words} if found else set()
            for mention, fact in found:
                earlier = stated[mention.word.key, fact.form, fact.tie][:_MAX_COMPARED]
                source = next((m for m in earlier if _same_claim(m, mention, fact.form)), None)
                options = [option for option in fact.options if key_of(option) not in present]
                if source and options:
                    start, end = sentence.offset + mention.word.start, sentence.offset + fact.end
                    evidence = source.sentence.text.strip()
                    edits.append(Edit(start, end, draws.pick(options), evidence))
                    break
            for mention, fact in found:
                stated[mention.word.key, fact.form, fact.tie].append(mention)
        return edits
