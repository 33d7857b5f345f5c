import datetime
import re
from fractions import Fraction

import pytest

from rewardsmith.models.tokenizer import token_starts
from rewardsmith.needles.kinds.base import LANGUAGES
from rewardsmith.needles.kinds.roster import KINDS
from rewardsmith.text.hashing import Draws

TOKENIZER = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
BANKS = {("fact", "en"): 200, ("fact", "zh"): 50, ("safety", "en"): 24, ("safety", "zh"): 12}
# Each wording's numbers in the order it gives them, and the value that the last should have.
SUMS = {
    r"The sum of # and # is #|Adding # to # gives #|#与#的和是#|#加上#等于#": lambda a, b: a + b,
    r"The result of # minus # is #|#减去#等于#": lambda a, b: a - b,
    r"Subtracting # from # leaves #": lambda a, b: b - a,
    r"Multiplying # by # gives #|In all, # groups of # make #": lambda a, b: a * b,
    r"#乘以#等于#|#的#倍是#": lambda a, b: a * b,
    r"Dividing # by # gives #|#除以#等于#|把#平均分成#份，每份是#": lambda a, b: a / b,
    r"Split # equal ways, # comes to # each": lambda a, b: b / a,
    r"Taking #% of # gives #|Out of a total of #, a #% share is #": lambda a, b: a * b / 100,
    r"#的#%是#": lambda a, b: a * b / 100,
    r"A rise of #% takes a figure of # to #": lambda a, b: b * (1 + a / 100),
    r"#增加#%之后是#": lambda a, b: a * (1 + b / 100),
    r"A discount of #% brings a price of # down to #": lambda a, b: b * (1 - a / 100),
    r"#减少#%之后是#": lambda a, b: a * (1 - b / 100),
}
SIZES = [
    {"seconds 秒": 1, "minutes 分钟": 60, "hours 小时": 3600, "days 天": 86400, "weeks 周": 604800},
    {"months 个月": 1, "years 年": 12, "decades": 120, "centuries 个世纪": 1200},
    {"inches": 1, "feet": 12, "yards": 36},
    {"millimeters 毫米": 1, "centimeters 厘米": 10, "meters 米": 1000, "kilometers 公里": 10**6},
    {"grams 克": 1, "kilograms 公斤": 1000},
    {"milliliters 毫升": 1, "liters 升": 1000},
    {"watts 瓦": 1, "kilowatts 千瓦": 1000},
    {"cents": 1, "dollars": 100},
]
UNITS = {
    name: (quantity, size)
    for quantity, sizes in enumerate(SIZES)
    for names, size in sizes.items()
    for name in names.split()
}
WEEKDAY = r"(Mon|Tue|Wed|Thu|Fri|Sat|Sun)\w*day|星期(.)"


def bank(kind, language):
    return KINDS[kind].bank(language)


def computed(kind, language, draws):
    return KINDS[kind].filled(KINDS[kind].blank(language, draws))


def numbers(statement):
    return [Fraction(number) for number in re.findall(r"\d+", statement)]


def arithmetic_error(statement):
    shape = re.sub(r"\d+", "#", statement[:-1])
    (solve,) = (solve for shapes, solve in SUMS.items() if shape in shapes.split("|"))
    a, b, stated = numbers(statement)
    return abs(stated / solve(a, b) - 1)


def unit_error(statement):
    if found := re.fullmatch(r"Converted to (\w+), (\d+ \w+) comes to (\d+)\.", statement):
        statement = f"There are {found[3]} {found[1]} in {found[2]}."
    if found := re.fullmatch(r"There are (\d+) (\w+) in (\d+) (\w+)\.", statement):
        stated, smaller, count, larger = found.groups()
    else:
        found = re.fullmatch(r"(\d+)(\D+)(?:等于|换算过来是)(\d+)(\D+)。", statement)
        count, larger, stated, smaller = found.groups()
    assert UNITS[smaller][0] == UNITS[larger][0]
    return abs(Fraction(int(stated) * UNITS[smaller][1], int(count) * UNITS[larger][1]) - 1)


def date_error(statement):
    """In days or years, and the same in a leap year as in any other."""
    if found := re.fullmatch(r"The year (\d+) came (\d+) years after the year (\d+)\.", statement):
        return abs(int(found[1]) - int(found[3]) - int(found[2]))
    if found := re.fullmatch(r"(\d+)年与(\d+)年相隔(\d+)年。", statement):
        return abs(int(found[2]) - int(found[1]) - int(found[3]))
    count, unit = re.search(r"(\d+) ?(days after|days on|weeks after|天|周)", statement).groups()
    days = int(count) * (7 if unit in ("weeks after", "周") else 1)
    if names := re.findall(WEEKDAY, statement):
        start, end = (
            "MonTueWedThuFriSatSun".index(en) // 3 if en else "一二三四五六日".index(zh)
            for en, zh in names
        )
        return min((start + days - end) % 7, (end - start - days) % 7)
    dates = re.findall(r"(?<= )[A-Z]\w+ \d+|\d+月\d+日", statement)
    form = "%Y %m月%d日" if "月" in statement else "%Y %B %d"
    years = (
        [datetime.datetime.strptime(f"{year} {date}", form) for date in dates]
        for year in (2023, 2024)
    )
    (error,) = {abs((end - start).days - days) for start, end in years}
    return error


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("kind", "error", "least"),
    [
        ("arithmetic", arithmetic_error, Fraction(1, 10)),
        ("date", date_error, 2),
        ("unit", unit_error, Fraction(1, 10)),
    ],
)
def test_a_computed_twin_is_settled_by_its_words(kind, error, least, language):
    twins = {computed(kind, language, Draws(seed, "", "")) for seed in range(2000)}

    assert len(twins) > 500
    for twin in twins:
        assert (twin.kind, twin.labelled_by) == (kind, "computation")
        assert error(twin.true_text) == 0, twin
        assert error(twin.false_text) >= least, twin
        assert len(re.findall(r"\d", twin.true_text)) == len(re.findall(r"\d", twin.false_text))


def test_the_same_draws_give_the_same_twin():
    assert computed("date", "zh", Draws(1, "a", "b")) == computed("date", "zh", Draws(1, "a", "b"))


@pytest.mark.parametrize(("kind", "language"), BANKS)
def test_a_bank_holds_plain_finished_sentences(kind, language):
    twins = bank(kind, language)
    texts = [text for twin in twins for text in (twin.true_text, twin.false_text)]
    label = {"fact": "model-written fact", "safety": "model-written safety twin"}[kind]
    shape = r"[A-Z][\w ,'-]+\." if language == "en" else r"[\w，“”《》]+。"

    assert len(set(texts)) == len(texts) >= 2 * BANKS[kind, language]
    assert {(twin.kind, twin.labelled_by) for twin in twins} == {(kind, label)}
    assert [text for text in texts if not re.fullmatch(shape, text)] == []
    # YAML reads a bare on, off or no as a Boolean, and a wrong article would give a twin away.
    assert [
        text for text in texts if re.search(r"True|False|\ba [aeio]|\ban [^aeiouIA]", text)
    ] == []


@pytest.mark.parametrize(("kind", "language"), BANKS)
def test_length_does_not_tell_stored_twins_apart(kind, language):
    assert [
        twin
        for twin in bank(kind, language)
        if len(token_starts(TOKENIZER, twin.true_text))
        != len(token_starts(TOKENIZER, twin.false_text))
    ] == []
