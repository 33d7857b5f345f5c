"""Gives each sign of a formula one spelling, whether it came as a LaTeX macro or as Unicode.

A sign that people type in ASCII is spelled so: `\\le` and ≤ become <=. Any other becomes the name
of its macro, which is how people type those: `\\pi` and π become pi. Macros for layout vanish.
"""

import re
import unicodedata
from functools import cache

_TYPED = {
    **dict.fromkeys("×·⋅∗∙", "*"),
    **dict.fromkeys("−–—", "-"),
    **dict.fromkeys("≤⩽≦", "<="),
    **dict.fromkeys("≥⩾≧", ">="),
    **dict.fromkeys("…⋯", "..."),
    **dict.fromkeys("→⟶", "->"),
    **dict.fromkeys("⇒⟹", "=>"),
    **dict.fromkeys("∣‖", "|"),
    **dict.fromkeys("°∘", " "),  # degrees are written ^\circ, or left out
    "÷": "/",
    "≠": "!=",
    "±": "+/-",
    "♯": "#",
}
# What pylatexenc lacks, or renders as another character than people use.
_SIGNS = {"sqrt": "√", "triangle": "△", "ne": "≠", "degree": "°", "implies": "⇒"}
_NAMED = {
    "pmod": "mod",
    "bmod": "mod",
    "dbinom": "binom",
    "tbinom": "binom",
    "varepsilon": "epsilon",
    "varphi": "phi",
}
_LAYOUT = re.compile(
    r"[cdt]?frac|over|left|right|middle|[Bb]igg?[lmr]?|(display|text|script)style|(no)?limits|boxed"
    r"|(text|math)(bf|it|rm|sf|tt|bb|cal|frak|scr|normal|op)?|bold(symbol)?|bf|rm|it|cal|[hm]box"
    r"|operatorname|hline|allowbreak"
)
_FIRST_SIGN = 0x2000  # below it, only Greek letters are signs


@cache
def _rendered() -> dict[str, str]:
    """Returns what pylatexenc writes for each macro that is a sign, or "" if it is layout."""
    from pylatexenc import latex2text

    known = {}
    for macro in latex2text.get_default_latex_context_db().iter_macro_specs():
        text = macro.simplify_repl if isinstance(macro.simplify_repl, str) else ""
        known[macro.macroname] = "" if "%" in text else text.strip()
    return known | _SIGNS


@cache
def signs() -> dict[str, str]:
    """Returns the spelling of each character that is a sign. Of synonyms, the shortest names it."""
    named: dict[str, str] = {}
    for name, text in sorted(_rendered().items(), key=lambda pair: (len(pair[0]), pair[0])):
        if len(text) == 1 and name.isalpha() and _is_sign(text):
            named.setdefault(text, f" {_NAMED.get(name, name)} ")
    return named | {"∆": " Delta ", "µ": " mu "} | _TYPED


def _is_sign(character: str) -> bool:
    if unicodedata.name(character, "").startswith("GREEK"):
        return True
    category = unicodedata.category(character)
    return ord(character) >= _FIRST_SIGN and (category == "Sm" or character in "⌊⌋⌈⌉△")


def macro(name: str) -> str | None:
    """Returns a macro's spelling, or None if it is not known."""
    if name in _NAMED:
        return f" {_NAMED[name]} "
    if _LAYOUT.fullmatch(name):
        return " "
    text = _rendered().get(name)
    return None if text is None else signs().get(text, f" {text} " if text else " ")
