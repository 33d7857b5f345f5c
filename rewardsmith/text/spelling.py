"""Undoes the ways in which one text can be spelled: escapes, entities, mojibake and LaTeX.

A respelled text keeps its edits, so that a place in it can be shown in the text as it was given.
"""

import html
import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.text import formulas
from rewardsmith.text.repair import repaired

_GREEK = "Α-ωϑϕϖϱϵ"
_RAISED, _LOWERED, _FRACTIONS = "⁰¹²³⁴-⁹⁺⁻ⁿ", "₀-₉₊₋ₙ", "¼-¾⅐-⅞"
# UTF-8's later bytes, as Latin-1 and Windows-1252 show them.
_CONTINUATION = "\x80-\xbf" + bytes(range(0x80, 0xA0)).decode("cp1252", "ignore")
_GREEK_WORD = 3  # letters
_QUOTED = re.compile(r"%20[A-Za-z]|[A-Za-z]\+[A-Za-z]+%[0-9A-F]{2}|%5C|%[C-E][0-9A-F]%[89AB]")
_BREAKS = {"n": "\n", "r": "\n", "t": " "}

# Each kind of encoded text, by a pattern that RE2 can read too.
_ENCODED = {
    "entity": r"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});",
    "escape": r"(?:\\+u[0-9a-fA-F]{4})+",
    "bytes": r"(?:\\+x[0-9a-fA-F]{2})+",
    "percent": r"(?:%[0-9A-F]{2})+",
    "mojibake": f"(?:[Â-ô][{_CONTINUATION}]+)+",
    "literal": r"""^b['"]""",
}
_FORMULA = {
    "macro": r"\\+[A-Za-z]+",
    "greek": f"[{_GREEK}]+",
    "raised": f"[{_RAISED}]+",
    "lowered": f"[{_LOWERED}]+",
    "fraction": f"[{_FRACTIONS}]",
}


class Edit(NamedTuple):
    """A span of the given text, and the span of the respelled one that stands for it."""

    start: int
    end: int
    new_start: int
    new_end: int


class Respelled(NamedTuple):
    text: str
    passes: tuple[list[Edit], ...] = ()

    def given_span(self, span: tuple[int, int]) -> tuple[int, int]:
        """Returns the span of the given text from which a span of this one comes."""
        start, end = span
        for edits in reversed(self.passes):
            if at := bisect_right(edits, start, key=lambda edit: edit.new_start):
                edit = edits[at - 1]
                start = edit.start if start < edit.new_end else edit.end + start - edit.new_end
            if at := bisect_left(edits, end, key=lambda edit: edit.new_start):
                end = edits[at - 1].end + max(end - edits[at - 1].new_end, 0)
        return start, max(start, end)


@lru_cache(maxsize=4096)
def _unmangled(text: str) -> str:
    from ftfy import fix_encoding

    return repaired(fix_encoding(text))


def _decoded(found: re.Match[str]) -> str:
    text, kind = found[0], found.lastgroup
    if kind == "entity":
        return html.unescape(re.sub("^&(amp;)+", "&", text))
    if kind == "escape":
        return _unmangled(json.loads('"' + re.sub(r"\\+", r"\\", text) + '"'))
    if kind == "bytes":
        return _unmangled(bytes.fromhex(re.sub(r"\\+x", "", text)).decode("latin-1"))
    if kind == "percent":
        return unquote(text) if _is_quoted(found.string) else text
    if kind == "literal":
        return '"' if found.string.rstrip()[-1] == text[-1] else text
    return _unmangled(text)


@lru_cache(maxsize=1)
def _is_quoted(text: str) -> bool:
    """Tells a text that was quoted for a URL from one with remainders, such as n%25."""
    return bool(_QUOTED.search(text))


def _spelled(found: re.Match[str]) -> str:
    text, kind, signs = found[0], found.lastgroup, formulas.signs()
    if kind == "macro":
        name = text.lstrip("\\")
        if (known := formulas.macro(name)) is not None:
            return known
        return _BREAKS[name[0]] + name[1:] if name[0] in _BREAKS else text
    if kind == "greek":
        beside = found.string[max(found.start() - 1, 0) : found.end() + 1]
        is_word = len(text) >= _GREEK_WORD or re.search("[ά-ίό-ώ]", beside)
        return text if is_word else "".join(signs.get(sign, sign) for sign in text)
    mark = {"raised": "^", "lowered": "_", "fraction": " "}.get(str(kind))
    plain = unicodedata.normalize("NFKC", text).replace("⁄", "/").replace("−", "-")
    return mark + plain if mark else signs[text]


class _Pass(NamedTuple):
    starts: re.Pattern[str]
    """The characters that can open a match. Python finds those ten times as fast as the kinds."""
    kinds: re.Pattern[str]
    spell: Callable[[re.Match[str]], str]

    def matches(self, text: str) -> Iterator[re.Match[str]]:
        at = 0
        while True:
            if found := self.kinds.match(text, at):
                yield found
            if not (start := self.starts.search(text, found.end() if found else at + 1)):
                return
            at = start.start()


def _pass(starts: str, kinds: dict[str, str], spell: Callable[[re.Match[str]], str]) -> _Pass:
    named = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items())
    return _Pass(re.compile(f"[{starts}]"), re.compile(named), spell)


@cache
def _passes() -> tuple[_Pass, _Pass]:
    """Encodings go first, as they may hide a formula. Signs that fold alike anyway are skipped."""
    signs = "".join(sign for sign in formulas.signs() if sign not in "–—…")
    in_formulas = rf"\\{_GREEK}{_RAISED}{_LOWERED}{_FRACTIONS}{signs}"
    return (
        _pass(r"\\&%Â-ô", _ENCODED, _decoded),
        _pass(in_formulas, _FORMULA | {"sign": f"[{signs}]"}, _spelled),
    )


def respelled(text: str, may_be_encoded: bool = True) -> Respelled:
    passes = []
    for one in _passes()[not may_be_encoded :]:
        edits, pieces, taken, growth = [], list[str](), 0, 0
        for found in one.matches(text):
            if (new := one.spell(found)) != found[0]:
                start, end = found.span()
                edits.append(Edit(start, end, start + growth, start + growth + len(new)))
                pieces += text[taken:start], new
                taken, growth = end, growth + len(new) - (end - start)
        text = "".join([*pieces, text[taken:]])
        passes.append(edits)
    return Respelled(text, tuple(passes))


def as_array(texts: Sequence[str] | pa.Array) -> pa.Array:
    return texts if isinstance(texts, pa.Array) else pa.array(map(repaired, texts), pa.string())


def changes(texts: pa.Array) -> Iterator[tuple[int, Respelled]]:
    """Yields the texts that respelling changes, by position. Most are never read in Python."""
    encoded, formula = (one.kinds.pattern for one in _passes())
    positions = pc.indices_nonzero(pc.match_substring_regex(texts, f"{encoded}|{formula}"))
    are_encoded = pc.match_substring_regex(chosen := texts.take(positions), encoded).to_pylist()
    for position, text, is_encoded in zip(positions.to_pylist(), chosen, are_encoded, strict=True):
        if any((new := respelled(text.as_py(), is_encoded)).passes):
            yield position, new
