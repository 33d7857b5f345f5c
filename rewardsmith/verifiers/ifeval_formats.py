"""IFEval's constraints on the form of a reply, and on how it starts and ends."""

import json
import re

from rewardsmith.verifiers import prose
from rewardsmith.verifiers.ifeval_lengths import divided
from rewardsmith.verifiers.readings import Number, Phrase, Readings

_FIXED_ANSWERS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_LABEL = re.compile(r"\A\W*\w+(?: \w+)?:")
_NUMERAL = r"(?:\d+|[IVX]+|[A-H]|one|two|three|four|five|six|seven|eight|nine|ten)\b"


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def number_of_bullets(response: str, *, num_bullets: Number) -> Readings:
    patterns = (r"^[ \t]*(\*[^*]|-)", r"^[ \t]*[*•+-] ", r"^[*•+-] ", r"^- ")
    counts = [len(re.findall(pattern, response, re.MULTILINE)) for pattern in patterns]
    # A list marked with "*" is as good as one marked with "-".
    return [count == num_bullets for count in (counts if counts[-1] else counts[:-1])]


def has_title(response: str) -> Readings:
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in response.split("\n"))
    return [any(title.strip("<> ") for title in titles)]


def has_postscript(response: str, *, postscript_marker: Phrase) -> Readings:
    marker = re.escape(postscript_marker.rstrip(".")).replace(r"\.", r"\.\s?")
    closing = r"\." if postscript_marker.endswith(".") else ""
    patterns = (marker + closing, rf"(?<![\w.]){marker}\b\W+\w", r"\bP\.?\s?(P\.?\s?)?S\b")
    found = [re.search(pattern, response, re.IGNORECASE) for pattern in patterns]
    follows_text = found[0] and re.search(r"\w", response[: found[0].start()])
    return [*map(bool, found), bool(follows_text)]


def has_placeholders(response: str, *, num_placeholders: Number) -> Readings:
    bracketed = re.findall(r"\[([^\[\]\n]*)\](\(?)", response)
    # A link, a citation or a check box stands in for nothing.
    named = [text for text, link in bracketed if any(map(str.isalpha, text)) and not link]
    return [len(found) >= num_placeholders for found in (bracketed, named)]


def has_fixed_answer(response: str) -> Readings:
    exact = [answer for answer in _FIXED_ANSWERS if answer in response]
    loose = re.search(r"\bmy answer is (yes|no|maybe)\b", _words(response))
    return [bool(exact), len(exact) == 1, bool(loose)]


def has_highlights(response: str, *, num_highlights: Number) -> Readings:
    def count(*patterns: str) -> int:
        return sum(bool(text.strip()) for p in patterns for text in re.findall(p, response))

    counts = (
        count(r"\*([^\n*]*)\*", r"\*\*([^\n*]*)\*\*"),
        count(r"\*{1,3}([^\s*][^\n*]*)\*{1,3}"),  # a bullet's asterisk opens nothing
        count(r"\*{1,3}([^\s*][^*]*)\*{1,3}", r"(?<!\w)_{1,2}([^\s_][^\n_]*)_"),
    )
    return [found >= num_highlights for found in counts]


def has_sections(response: str, *, section_spliter: Phrase, num_sections: Number) -> Readings:
    marker = re.escape(section_spliter)
    strict = re.findall(rf"{marker}\s?\d+", response)
    loose = re.findall(
        rf"{marker}\W{{0,3}}(?:{_NUMERAL}|$)", response, re.IGNORECASE | re.MULTILINE
    )
    headed = set(re.findall(rf"^[^\w\n]{{0,8}}{marker}\s?(\d+)", response, re.MULTILINE))
    # IFEval's prompts ask for this many sections, though its check takes more.
    return [len(strict) >= num_sections, len(loose) >= num_sections, len(headed) == num_sections]


def is_json(response: str) -> Readings:
    text = response.strip()
    if text.startswith("```"):
        text = text[7:] if text[3:7].lower() == "json" else text[3:]
    constants: list[str] = []  # NaN and Infinity, which only Python takes for JSON
    try:
        value = json.loads(text.removesuffix("```"), parse_int=str, parse_constant=constants.append)
    except (ValueError, RecursionError):
        return [False]
    return [True, isinstance(value, dict | list) and not constants]


def two_responses(response: str) -> Readings:
    strict = divided(response, "******") or []
    cuts = [
        [_words(part) for part in re.split(r"\*{6,}", body) if prose.has_words(part)]
        for body in prose.bodies(response)
    ]
    return [len(parts) == 2 and parts[0] != parts[1] for parts in (strict, *cuts)]


def repeats_prompt(response: str, *, prompt_to_repeat: Phrase) -> Readings:
    exact = response.strip().lower().startswith(prompt_to_repeat.lower())
    said, asked = _words(response), _words(prompt_to_repeat)
    # Quotation marks or a label such as "Request:" arguably change nothing; an answer must follow.
    unlabelled = _words(_LABEL.sub("", response))
    return [exact, said.startswith(asked) and said != asked, exact or unlabelled.startswith(asked)]


def ends_with(response: str, *, end_phrase: Phrase) -> Readings:
    exact = response.strip().strip('"').lower().endswith(end_phrase.lower())
    return [exact, _words(response).endswith(_words(end_phrase))]


def is_quoted(response: str) -> Readings:
    text = response.strip()
    return [
        len(text) > 1 and text[0] == '"' == text[-1],
        bool(re.fullmatch(r'(?s)["“].*["”]\.?', text)),
    ]
