"""What a reply looks like, whatever it says."""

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
_CLOSED = re.compile(r"""(?:[.!?:;"')\]}>*_`|$]|[^\x00-\x7f])$""")
_HANGING = re.compile(r"(?:,| (?:the|an|of|and|or|because|which|whose|than))\Z")
_LIST_ITEM = re.compile(r"(?:[*+•-]|\d{1,3}[.)])(?: |$)")
# Token caps fall after hundreds of words, and shorter replies often end without a full stop.
_CAPPED_WORDS = 120


def markdown_marks(text: str) -> int:
    return len(_MARKDOWN.findall(text))


def refusal_phrases(text: str) -> int:
    """In its opening, where a refusal stands."""
    return len(_REFUSAL.findall(text[:_OPENING].replace("’", "'")))


def looks_cut_off(text: str) -> bool:
    """For a reply whose log does not say why it ended: open code, or a last line left hanging."""
    if len(re.findall(r"^[ \t]*```", text, re.MULTILINE)) % 2:
        return True
    if len(text.split()) < _CAPPED_WORDS:
        return bool(_HANGING.search(text.rstrip()[-10:]))
    *earlier, last = (line.strip() for line in text.splitlines() if line.strip())
    if re.fullmatch(r"\d{1,3}\.", last):
        return True
    closed = [bool(_CLOSED.search(line)) for line in earlier if len(line.split()) >= 5]
    is_prose = len(last.split()) >= 5 or bool(_LIST_ITEM.match(last))
    return is_prose and not _CLOSED.search(last) and 2 * sum(closed) >= len(closed)
