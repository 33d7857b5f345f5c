"""Verifies IFEval's constraints on the form of a reply, and on how it starts and ends."""

import json
import re

from rewardsmith.verifiers.instructions import prose
from rewardsmith.verifiers.instructions.arguments import Number, Phrase
from rewardsmith.verifiers.instructions.ifeval.lengths import divided
from rewardsmith.verifiers.instructions.keywords import word_patterns
from rewardsmith.verifiers.instructions.registry import Readings, ifeval

_FIXED_ANSWERS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_LABEL = re.compile(r"\A\W*\w+(?: \w+)?:")
# In code and formulas, asterisks and brackets are not layout.
_CODE = re.compile(
    r"(?s)```(?!markdown|md|\w*text)\w[^`]*```|`[^`\n]+`|\\\(.{1,300}?\\\)|\$\$[^$]+\$\$"
)
_NUMERAL = r"(?:\d+|[IVX]+|[A-H]|one|two|three|four|five|six|seven|eight|nine|ten)\b"


def _bare_words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


@ifeval("detectable_format:number_bullet_lists")
def number_of_bullets(response: str, *, num_bullets: Number) -> Readings:
    patterns = (r"^[ \t]*(\*[^*]|-)", r"^[ \t]*[*•+-] ", r"^[*•+-] ", r"^- ")
    counts = [len(re.findall(pattern, response, re.MULTILINE)) for pattern in patterns]
    # A list marked with "*" is as good as one marked with "-".
    counts = counts if counts[-1] else counts[:-1]
    # A rule such as "* * *" is no bullet, and other signs arguably make one.
    bullets = re.findall(r"(?m)^[ \t>]*(?:[*+–-][ \t]|[•◦▪●‣・]).*\w", _CODE.sub("c", response))
    return [count == num_bullets for count in (*counts, len(bullets))]


@ifeval("detectable_format:title")
def has_title(response: str) -> Readings:
    def titles(text: str) -> list[str]:
        return [line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n")]

    # Code has no title, and nor has "a << 2 or b >> 1". Escaped or single brackets arguably do.
    in_prose = re.sub(r"(?<=\w) << ", " ", _CODE.sub("", response))
    loose = re.sub(r"(?m)^[#* ]{0,9}[«《⟪](.{1,200})[»》⟫]", r"<<\1>>", response.replace("\\", ""))
    return [any(name.strip("<> ") for name in titles(text)) for text in (response, in_prose, loose)]


@ifeval("detectable_content:postscript")
def has_postscript(response: str, *, postscript_marker: Phrase) -> Readings:
    marker = re.escape(postscript_marker.rstrip(".")).replace(r"\.", r"\.\s?")
    closing = r"\." if postscript_marker.endswith(".") else ""
    patterns = (marker + closing, rf"(?<![\w.]){marker}\b\W+\w", r"\bP\.?\s?(P\.?\s?)?S\b")
    found = [re.search(pattern, response, re.IGNORECASE) for pattern in patterns]
    follows_text = found[0] and re.search(r"\w", response[: found[0].start()])
    return [*map(bool, found), bool(follows_text)]


@ifeval("detectable_content:number_placeholders")
def has_placeholders(response: str, *, num_placeholders: Number) -> Readings:
    bracketed = re.findall(r"\[[^\[\]\n]*\]", response)
    # A link, a citation, a check box, an index or a formula stands in for nothing.
    named = re.findall(r"(?<![\w\\])\[(?=[^\[\]]*[^\W\d_]{2})[^\[\]\n]*\](?!\()", response)
    loose = re.findall(r"[\[【][^\[\]【】]*[\]】]", response)
    return [len(found) >= num_placeholders for found in (bracketed, named, loose)]


@ifeval("detectable_format:constrained_response")
def has_fixed_answer(response: str) -> Readings:
    exact = [answer for answer in _FIXED_ANSWERS if answer in response]
    loose = set(re.findall(r"\bmy answer is (yes|no|maybe)\b", _bare_words(response)))
    return [bool(exact), len(loose) == 1]


@ifeval("detectable_format:number_highlighted_sections")
def has_highlights(response: str, *, num_highlights: Number) -> Readings:
    def count(*patterns: str, text: str = response) -> int:
        return sum(bool(found.strip()) for p in patterns for found in re.findall(p, text))

    counts = (
        count(r"\*([^\n*]*)\*", r"\*\*([^\n*]*)\*\*"),
        # A bullet's asterisk opens nothing, and nor does that of 2*3*4.
        count(r"(?<![\d\\*])\*{1,3}([^\s*][^\n*]*)\*{1,3}", text=_CODE.sub("c", response)),
        count(r"\*{1,3}([^\s*][^*]*)\*{1,3}", r"(?<!\w)_{1,2}([^\s_][^\n_]*)_"),
    )
    return [found >= num_highlights for found in counts]


@ifeval("detectable_format:multiple_sections")
def has_sections(response: str, *, section_spliter: Phrase, num_sections: Number) -> Readings:
    marker = re.escape(section_spliter)
    strict = re.findall(rf"{marker}\s?\d+", response)
    loose = re.findall(
        rf"{marker}\W{{0,3}}(?:{_NUMERAL}|$)", response, re.IGNORECASE | re.MULTILINE
    )
    headed = set(re.findall(rf"^[^\w\n]{{0,8}}{marker}\s?(\d+)", response, re.MULTILINE))
    # IFEval's prompts ask for this many sections, though its check takes more.
    return [len(strict) >= num_sections, len(loose) >= num_sections, len(headed) == num_sections]


@ifeval("detectable_format:json_format")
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


@ifeval("combination:two_responses")
def two_responses(response: str) -> Readings:
    strict = divided(response, "******")
    cuts = [
        [_bare_words(part) for part in re.split(r"\*{6,}", body) if prose.has_words(part)]
        for body in prose.bodies(response)
    ]
    return [len(parts) == 2 and parts[0] != parts[1] for parts in (strict, *cuts)]


@ifeval("combination:repeat_prompt")
def repeats_prompt(response: str, *, prompt_to_repeat: Phrase) -> Readings:
    exact = response.strip().lower().startswith(prompt_to_repeat.lower())
    said, asked = _bare_words(response), _bare_words(prompt_to_repeat)
    # Quotation marks or a label such as "Request:" arguably change nothing; an answer must follow.
    unlabelled = _bare_words(_LABEL.sub("", response))
    return [exact, said.startswith(asked) and said != asked, exact or unlabelled.startswith(asked)]


@ifeval("startend:end_checker")
def ends_with(response: str, *, end_phrase: Phrase) -> Readings:
    exact = response.strip().strip('"').lower().endswith(end_phrase.lower())
    # "The weekend" does not end with "end".
    said, asked = _bare_words(response), _bare_words(end_phrase)
    ends = (found.end() for found in word_patterns(asked)[0].finditer(said)) if asked else ()
    return [exact, len(said) in ends if asked else end_phrase in response[-len(end_phrase) - 9 :]]


@ifeval("startend:quotation")
def is_quoted(response: str) -> Readings:
    text = response.strip()
    return [
        len(text) > 1 and text[0] == '"' == text[-1],
        bool(re.fullmatch(r'(?s)[*_`\s]*["“„«「].*["”“»」][*_`.\s]*', text)),
    ]
