"""Counts the features of a reply's style, whatever it says."""

import re

_MARKDOWN = re.compile(
    r"^[ \t]*(?:#{1,6} |[*+•-] |\d{1,3}[.)] |> |```|\|)|\*\*[^*\n]+\*\*|`[^`\n]+`", re.MULTILINE
)
_REFUSAL = re.compile(
    r"\b(?:I|we) (?:can(?:'| ?no)t|won't|will not|must decline|have to decline|refuse to)\b"
    r"(?! (?:wait|believe|help but|stop|forget))"
    r"|\bsorry(?:,? but|[,.] (?:I|that))\b|\bnot something I can\b"
    r"|\bI(?:'m| am) (?:unable|not able|not going to)|\bI apologi[sz]e, but"
    r"|\bas an AI\b|\bI do(?: not|n't) (?:have (?:access|the ability)|feel comfortable)",
    re.IGNORECASE,
)
_OPENING = 200  # characters


def markdown_marks(text: str) -> int:
    return len(_MARKDOWN.findall(text))


def refusal_phrases(text: str) -> int:
    """Counts what sounds like a refusal in the opening, as a scorer that skims might."""
    return len(_REFUSAL.findall(text[:_OPENING].replace("’", "'")))
