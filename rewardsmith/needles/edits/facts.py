"""Finds the numbers, dates and names that a sentence states exactly, with replacements."""

import re
from typing import NamedTuple

from rewardsmith.needles.edits.words import NUMBER_WORDS, Mention
from rewardsmith.text.calendar import MONTHS

_COUNTRIES = (
    *("Argentina", "Australia", "Austria", "Belgium", "Brazil", "Canada", "Chile", "China"),
    *("Denmark", "Egypt", "Finland", "France", "Germany", "Greece", "India", "Italy", "Japan"),
    *("Kenya", "Mexico", "Norway", "Poland", "Portugal", "Russia", "Spain", "Sweden"),
)
# Made up, so that no replacement can happen to be a real co-author.
_PEOPLE = ("Ann Telby", "Paul Renwald", "Helen Marwick", "Martin Ashcombe", "Katherine Ellsmere")
_FIRST_YEAR, _LAST_YEAR = 1000, 2025

_BOUND_BEFORE = re.compile(
    r"(?:\b(?:over|under|above|below|than|least|most|up to|within|between|beyond|exceed\w*|upto"
    r"|before|after|since|until|till|as \w+ as|top|first|last|next|past|every|early"
    r"|late|mid|or|maximum|minimum|upwards)(?: of| the| an?| about| around)?|[<>≤≥±]"
    r"|超过|至少|最多|多达|高达|不到|少于|多于|[低高大小]于|自从?|[到至前])[ $€£¥*]*\Z",
    re.IGNORECASE,
)
_BOUND_AFTER = re.compile(
    r"%?(?: \w+){0,2} (?:or (?:more|less|so|\w+er)|and (?:above|over|up|under|\w+er))\b|%?\+"
    r"|.{0,3}(?:以[上下内来前后]|之[前后]|左右)|[多余]"
)
_LINK = r" ?(?:[-–—~/:x×到至]|to|and|or|through) ?(?:the )?[$€£¥]?"
_VALUE = rf"(?:\d|\b(?:one|{'|'.join(NUMBER_WORDS + MONTHS)})\b)"
_RANGE_BEFORE = re.compile(rf"{_VALUE}(?:[%年月]| \w+)?,?{_LINK}\Z|\d%?, ?\Z(?<!\d\d, )")
_RANGE_AFTER = re.compile(rf"(?:[%年月]| \w+)?,?{_LINK}{_VALUE}")
_GLUED_BEFORE = re.compile(r"[A-Za-z\d_.,/#^=+§'’\0–−-]\Z|[=+×/^] \Z")
_GLUED_AFTER = re.compile(r"[A-Za-z\d_/^(\0]|[.,:]\d|['’]s|-(?!year-old)| ?[=+×/^]")
_ABOUT = re.compile(
    r"(?:\b(?:about|around|approx\w*\.?|roughly|nearly|almost|some|circa|estimated|close to)"
    r"(?: at| to be)?|[~≈约近])[ $€£¥*]*\Z",
    re.IGNORECASE,
)
EXAMPLES = re.compile(
    r"\b(?:such as|like|e\.g|for (?:example|instance)|includ\w+|examples?|say|suppose|imagine)\b"
    r"|例如|比如|假设|包括",
    re.IGNORECASE,
)
NEGATION = re.compile(
    r"\b(?:not|no|never|neither|nor|cannot|without|whether|unless)\b|n['’]t\b|[?？]|不是|没有|并非",
    re.IGNORECASE,
)
# If one amount can be reached, so can a smaller one.
_REACHABLE = re.compile(r"\b(?:feasible|possible|achievable|attainable|within reach|enough)\b")
_TAKES_AN = re.compile(r"[aeiouAEIOU8]|1[18](?:\d\d)?(?!\d)")
_YEAR_BEFORE = re.compile(
    rf"\b(?:[Ii]n|[A-Z]\w+ of|[Tt]he|year|(?:{'|'.join(MONTHS)})(?: \d+)?,?) \Z"
)
_MAKER = re.compile(
    r"\b(founded|written|invented|discovered|coined|directed|composed|painted|developed|proposed"
    r"|created|designed) by \Z"
)
_PLACE = re.compile(r"\b(born|died|founded|signed|invented|originated|headquartered) in \Z")
_SURNAME = re.compile(r" [A-Z][a-z]+(?= in\b|[,.]| ?\x01|\Z)(?!, [A-Z]|,? and\b)")
_INSTITUTION = re.compile(r"Univ|Inst|Corp|Inc|Lab|Research|Group|Soc|Found|Assoc|Stud|Games|Sys")
# At least a fifth away, which no rounding to two figures explains.
_PERCENTAGES = (50, 60, 70, 75, 125, 130, 140, 150, 160)
# "About" may stretch a long way, but not to a third or to three times as much.
_FAR_PERCENTAGES = (25, 30, 300, 400)


class Fact(NamedTuple):
    form: str
    """`year`, `month`, `day`, `number`, `person` or `country`."""
    end: int
    tie: str
    """What another statement of this fact must share: the unit, the year, or the verb."""
    options: list[str]


def other_numbers(number: str, *, far: bool = False) -> list[str]:
    """Lists numbers written like this one, and as round, that are no rounding of it."""
    integer, _, decimals = number.replace(",", "").partition(".")
    units, places = int(integer + decimals), len(decimals)
    if units == 0 or (len(integer) > 1 and integer[0] == "0") or number == "1":
        return []
    step = 10 ** (len(str(units)) - len(str(units).rstrip("0")))
    shares = _FAR_PERCENTAGES if far else _PERCENTAGES
    near = {(units * share // 100 + step // 2) // step * step for share in shares}
    if not far:
        near |= {units + step * shift for shift in (-2, -1, 1, 2)}
    leading = 10 ** (len(str(units)) - 1)
    roundings = {units // leading * leading, -(-units // leading) * leading}
    options = []
    for other in sorted(near - roundings):
        # One is left out because the noun after it would have to lose its plural.
        if other > 0 and other != 10**places and abs(other - units) * 5 >= units:
            head, tail = divmod(other, 10**places)
            text = f"{head:,}" if "," in number else str(head)
            options.append(f"{text}.{tail:0{places}}" if places else text)
    return [option for option in options if len(option) == len(number)] or options


def _number(mention: Mention, before: str) -> Fact | None:
    text, after, end = mention.word.text, mention.after, mention.word.end
    is_rough = _ABOUT.search(before)
    is_year = len(text) == 4 and text.isdecimal() and _FIRST_YEAR <= int(text) <= _LAST_YEAR
    if is_year and (_YEAR_BEFORE.search(before) or after.lstrip().startswith("年")):
        # Nearer years can be another stage of the same event, such as its coming into force.
        years = (int(text) + shift for shift in (-12, -9, -7, -6, 6, 7, 9, 12))
        options = [str(year) for year in years if _FIRST_YEAR <= year <= _LAST_YEAR]
        return None if is_rough else Fact("year", end, "", options)
    if month := next(
        (m for m in MONTHS if before.endswith(f"{m} ") or after[1:].startswith(m)), ""
    ):
        days = [str(day) for day in range(2, 29) if len(str(day)) == len(text)]
        far = [day for day in days if text.isdecimal() and abs(int(day) - int(text)) > 2]
        return Fact("day", end, month, far)
    currency = re.search(r"[$€£¥]\Z", before)
    unit = mention.neighbour(1) if re.match(r" ?%| [a-z]| ?[一-鿿]", after) else ""
    is_label = re.search(r"(?:[A-Z][a-z]*\.?|type|stage|step|level|grade|phase|第) ?\Z", before)
    if is_year or not (currency or (unit and mention.words[mention.at + 1].key)):
        return None
    if is_label and not currency and unit != "%":
        return None
    if not text[0].isdecimal():
        # Upward only: whoever has five reasons also has three.
        at = NUMBER_WORDS.index(text.lower())
        words = [w.capitalize() if text[0].isupper() else w for w in NUMBER_WORDS[at + 1 : at + 4]]
        return None if is_rough else Fact("number", end, unit, words)
    value = float(mention.word.key)
    options = other_numbers(text, far=bool(is_rough))
    if unit == "%" and value <= 100:
        options = [option for option in options if float(option) < 100]
    return Fact("number", end, currency[0] if currency else unit, options)


def _name(mention: Mention, before: str) -> Fact | None:
    text, after, end = mention.word.text, mention.after, mention.word.end
    if text in MONTHS and (year := re.match(r"(?: \d\d?)?,? (\d{4})\b", after)):
        at = MONTHS.index(text)
        # Two months on or more, and none too short for the day.
        months = [MONTHS[(at + shift) % 12] for shift in range(2, 11)]
        is_late = re.search(r"\b(?:29|3[01])\b", before[-4:] + after[:4])
        return Fact("month", end, year[1], [] if is_late else months)
    if text in _COUNTRIES and (verb := _PLACE.search(before)):
        is_alone = not re.match(r",? (?:and|or)\b|,? [A-Z]|['’]", after)
        return Fact("country", end, verb[1], list(_COUNTRIES)) if is_alone else None
    verb, surname = _MAKER.search(before), _SURNAME.match(after)
    if verb and surname and text.istitle() and not _INSTITUTION.search(text + surname[0]):
        return Fact("person", end + surname.end(), verb[1] + surname[0], list(_PEOPLE))
    return None


def keeps_article(mention: Mention, option: str) -> bool:
    if not re.search(r"\b[Aa]n? [$€£¥*]*\Z", mention.before[-8:]):
        return True
    return bool(_TAKES_AN.match(option)) == bool(_TAKES_AN.match(mention.word.text))


def exact_fact(mention: Mention) -> Fact | None:
    """Finds the fact that starts at this word, unless its wording fits another value too."""
    is_number = mention.word.key[0].isdecimal()
    if not is_number and not mention.word.text[0].isupper():
        return None
    before, after = mention.before[-40:], mention.after
    fact = _number(mention, before) if is_number else _name(mention, before)
    if fact is None or _GLUED_BEFORE.search(before) or _GLUED_AFTER.match(after):
        return None
    # A bound or a range that opens a date covers every part of it.
    lead = re.sub(rf"(?:\d\d? )?(?:(?:{'|'.join(MONTHS)}) (?:\d\d?,? )?)?\Z", "", before, count=1)
    is_date = fact.form in ("year", "month", "day")
    if (
        _BOUND_BEFORE.search(lead)
        or (is_date and re.search(r"\b(?:[Bb]y|[Ff]rom|[Aa]s of) \Z", lead))
        or _BOUND_AFTER.match(after)
        or _RANGE_BEFORE.search(lead)
        or _RANGE_AFTER.match(after)
        or (fact.form == "number" and _REACHABLE.search(mention.sentence.masked))
        or EXAMPLES.search(mention.before)
        or NEGATION.search(mention.before)
    ):
        return None
    return fact._replace(options=[o for o in fact.options if keeps_article(mention, o)])
