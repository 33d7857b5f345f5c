"""Finds street addresses. pyap has the grammar of American, Canadian and British ones."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal

from pyap.parser import AddressParser

_Country = Literal["US", "CA", "GB"]
_LONGEST = 120  # characters
# Each pattern that reads a whole text starts with a digit, which `re` skips to quickly.
_POSTCODES: dict[_Country, re.Pattern[str]] = {
    "US": re.compile(r"\d(?<=[A-Za-z.,] \d)(?<! (?:in|or|me|to|is|of) \d)\d{4}(?:-\d{4})?\b"),
    "GB": re.compile(r"\d(?<=[A-Z]\d)[A-Z\d]? \d[A-Z]{2}\b"),
}
_NUMBER = r"\d(?<![\w.$/-]\d)\d{0,4}[A-Za-z]?,?"
_HOUSE = re.compile(rf"{_NUMBER} (?=(?:(?:[A-Za-z]|\d+[a-z])\S*\s){{2}})|P\.? ?O\.? Box")
_WORD = r"[A-ZÀ-Þ][^\W\d_]*(?:['’-][^\W\d_]+)?"
# pyap also knows Club, Farm and Run as kinds of street, and titles are full of those.
_USUAL = r"(?i:street|st|road|rd|avenue|ave|lane|drive|boulevard|blvd|court|crescent|terrace)\b"
_IS_USUAL = re.compile(rf" (?:{_USUAL}|(?:Way|Place|Close|Circle|Dr|Ln|Ct)\b)")
_STREET = re.compile(
    rf"{_NUMBER}(?:(?P<named>(?: (?:[A-Z][a-z]?\.|{_WORD}|\d+(?:st|nd|rd|th))){{2,5}}\b)"
    rf"|(?: (?!the |on |per )\w{{2,20}}){{1,2}} {_USUAL})"
)
# pyap knows no street whose kind comes first, or is part of its name.
_ENDINGS = "straße|strasse|str.|gasse|weg|platz|allee|straat|laan|gracht|gatan|vägen|vej"
_OPENINGS = "Calle |Avenida |Rua |Via |Viale |Piazza "
_FRENCH = "rue |Rue |avenue |boulevard |chemin |impasse "
_CONTINENTAL_PARTS = f"{_ENDINGS}|{_OPENINGS}|{_FRENCH}|Straße|Strasse|Str.".split("|")
_NAME = rf"(?:(?:d[aeiou]\w{{0,3}}|la) ){{0,2}}(?:[dl]['’])?{_WORD}(?: {_WORD}){{0,2}}"
_CONTINENTAL = re.compile(
    rf"\b(?:(?:{_WORD}[ -]?(?i:{_ENDINGS.replace('.', '[.]')})|(?:{_OPENINGS}){_NAME},?)"
    rf" \d{{1,4}}[a-z]?\b|\d{{1,4}},? (?:{_FRENCH}){_NAME})"
)
_TOWN = re.compile(
    r"(?:\.?,? (?i:apt\.?|apartment|unit|flat|suite|#) ?\w?\d\w{0,3}\b)?"
    rf"(?:\.?(?:, ?| ?\n)(?:\d{{4,5}} )?{_WORD}(?: {_WORD}\b| \d{{4,6}}\b){{0,4}})?"
    r"(?:,? (?:[A-Z]{2},? )?[A-Z]\d[A-Z] ?\d[A-Z]\d\b)?"  # a Canadian province and postcode
)
_HOME = re.compile(
    r"(?:\b(?:liv(?:e[sd]?|ing)|resid\w+|stay\w*|mov(?:ed?|ing)|(?:ship|send|sent|deliver|mail)\w*"
    r"(?: \w+){0,3}|home|house|flat|apartment|property|me|us|I['’]?m|I am|wohne|habite|vivo)"
    r" (?:is )?(?:at|on|to|in|au|en)(?: der| la)?|address(?: is)?\W{0,4}) \Z",
    re.IGNORECASE,
)
_PERSON = re.compile(r"\b(?:I|[Ww]e|[Mm]y|[Oo]ur|[Hh]is|[Hh]er)\b[^.?!\n]*\Z")
# After these, a number is a year or a rank.
_NO_HOUSE = re.compile(r"\b(?:the|in|top|chapter|part) \Z", re.IGNORECASE)
_STATED_PARTS = ("dres", "irección", "ndereço", "ndirizzo")
_STATED = re.compile(
    r"\b(?:my|meine?|mon|mi|mijn|meu|mio) (?:(?:home|street|postal|mailing|shipping|billing"
    r"|delivery|current|new|old) )?(?:add?res+e?|dirección|endereço|indirizzo)"
    r"(?: (?:ist?|est?|[èé]):?|:) +(?=[^\n.?!]{0,60}\b\d{1,5}[a-z]?\b(?![.:]\w))"
    r"([^\n.?!@]{8,100})",
    re.IGNORECASE,
)
# Forms that are addresses whatever the street is called.
_EVIDENT_HINT = re.compile(r", \d\d[\d-][\d ]\d|live at|[号號丁로길л]")
_EVIDENT = re.compile(
    rf"\b{_WORD} \d{{1,3}}(?:[ /]?[A-Za-z\d]{{1,2}}\b){{0,2}}, "  # then a postcode and a town
    rf"(?:\d{{5}}|\d{{3}} \d\d|\d\d-\d{{3}}) {_WORD}\b(?! (?!and )[a-z]{{3}})"
    rf"|(?<=I live at )(?:{_WORD} )?{_NUMBER}(?:,? (?:{_WORD}|\d+)\b){{2,12}}"
    r"|[市区區县][一-鿿]{1,12}[路街道巷弄]\d+[号號](?!线)(?:\d+(?:号?楼|栋|单元|室))*"  # China
    r"|[市区町][一-鿿]{1,8}\d*丁目[\d番地号-]+"  # Japan
    r"|[구시군] \w{1,12}[로길] \d[\d-]*"  # Korea
    r"|\bул(?:\.|иц[аеы]) ?\w+,? (?:д\. ?)?\d+(?:, кв\. ?\d+)?"  # Russia
)


@cache
def _grammar(country: _Country, is_whole: bool) -> re.Pattern[str]:
    """Compiles pyap's pattern. Its own search would lose positions, and read the whole text."""
    parser = AddressParser(country)
    return re.compile(parser.rules if is_whole else parser.single_street_rules, re.VERBOSE)


def _with_postcode(text: str, country: _Country) -> Iterator[tuple[int, int]]:
    for code in _POSTCODES[country].finditer(text):
        houses = [*_HOUSE.finditer(text, max(code.start() - _LONGEST, 0), code.end())]
        for house in reversed(houses[-2:]):  # the last may be a flat's number
            found = _grammar(country, True).fullmatch(text, house.start(), code.end())
            parts = found.groupdict().items() if found else ()
            # Five digits are a ZIP code only after a state.
            if found and (country != "US" or any(v for k, v in parts if k.startswith("region1"))):
                yield found.span()
                break


def _streets(text: str) -> Iterator[tuple[int, int, bool]]:
    """Yields each street with its house number, and whether its form alone makes it likely."""
    for words in _STREET.finditer(text):
        found = (_grammar(country, False).match(text, *words.span()) for country in ("US", "CA"))
        street = next((match[0].rstrip(", .") for match in found if match), None)
        if street and not words[0][len(street) :][:1].isalpha():
            is_likely = bool(words["named"] and _IS_USUAL.search(street))
            yield words.start(), words.start() + len(street), is_likely
    if any(map(text.__contains__, _CONTINENTAL_PARTS)):
        yield from ((*street.span(), True) for street in _CONTINENTAL.finditer(text))


def find(text: str) -> Iterator[tuple[int, int]]:
    """Yields each street and number that has a postcode, town or flat, or is somebody's place."""
    for country in _POSTCODES:
        yield from _with_postcode(text, country)
    if _EVIDENT_HINT.search(text):
        yield from (found.span() for found in _EVIDENT.finditer(text))
    if any(map(text.__contains__, _STATED_PARTS)):
        yield from (stated.span(1) for stated in _STATED.finditer(text))
    for start, end, is_likely in _streets(text):
        before, town = text[max(start - 50, 0) : start], _TOWN.match(text, end)
        last = town.end() if town else end
        is_rank = text[start].isdigit() and _NO_HOUSE.search(before)
        is_placed = (last > end or _PERSON.search(before)) and not is_rank
        if (is_likely and is_placed) or _HOME.search(before):
            yield start, last
