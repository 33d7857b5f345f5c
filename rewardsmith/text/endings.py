"""Tells from a reply's last line whether it was cut off, when its log does not say."""

import re

# Token caps fall after hundreds of words, and shorter replies often end without a full stop.
_CAPPED_WORDS = 120
_SENTENCE_WORDS = 5
# Labels, verses and signatures are shorter than this.
_PROSE_WORDS = 16
_CLOSED = re.compile(r"""(?:[.!?:;"')\]}>*_`|$]|[^\x00-\x7f])$""")
_HANGING = re.compile(r"(?:,|(?<![:=]) (?:the|an|of|and|or|because|which|whose|than))\Z")
_DANGLING = re.compile(r"(?:[,=+/\\(\[{-]|(?<![:+=*-]) (?:a|is|are|to|with|that|as))\Z")
_LIST_ITEM = re.compile(r"(?:[*+•-]|\d{1,3}[.)]|[A-Za-z]\))(?: |$)")
_LABEL = re.compile(r"[#*_\s]*([^\W\d][^:.,\n]{0,40}):[*_]*\s+\S")
_FULL_STOP = re.compile(r"[a-z]{2}[.!?] +[A-Z]")
_ADDRESS = re.compile(r"(?:(?:https?://|www\.)\S+|\s#\w+|\S@\S+\.\w+)\Z")
_SIGN_OFF = re.compile(r"[A-Z]\w+(?: \w+){0,2},")
_ANSWER_LINE = re.compile(
    r"(?:</answer>|\A#### \S*\d\S*|\A\W*(?i:(?:final )?answer)\W{0,2}:\W*(?: \S+){1,24}"
    r"|\b(?i:answer is)\W*(?: \S+){1,6}"
    r"|\A(?:So|Therefore|Thus|Hence)\b.*(?:\bis|=) \S*\d\S*(?: [a-z]+)?)\Z"
)


def _is_in_open_code(text: str) -> bool:
    """Whether a code block is left open. A fence may also close at the end of a line of code."""
    return len(re.findall(r"^[ \t]*```", text, re.MULTILINE)) % 2 == text.count("```") % 2 == 1


def _is_like_its_neighbour(last: str, earlier: list[str]) -> bool:
    """Whether it goes on a list, a verse, a signature or a derivation that has no full stops."""
    if _LIST_ITEM.match(last):
        alike = [line for line in earlier if _LIST_ITEM.match(line)]
    elif " = " in last and re.search(r"\d\S*(?: \S{1,6})?\Z", last):
        alike = [line for line in earlier if " = " in line]
    else:
        alike = earlier if len(last.split()) < _PROSE_WORDS else []
    above = alike[-1] if alike else ""
    return bool(re.search(r"[\w,%]\Z|\A\[.*\]\Z", above)) and not above.startswith("#")


def _is_labelled_value(last: str, earlier: list[str]) -> bool:
    """Whether it is like "Total: 75 hours". A script's speaker or "Step 4:" has come before."""
    if not (label := _LABEL.match(last)) or len(last.split()) >= _PROSE_WORDS:
        return False
    name = label[1].rstrip("0123456789")
    is_value = re.search(r"\d", last[label.end(1) :])
    return bool(is_value) and not any(line.lstrip("#*_ ").startswith(name) for line in earlier)


def looks_cut_off(text: str) -> bool:
    """Whether a reply ends in open code, or in the middle of a sentence."""
    *earlier, last = (line.strip() for line in text.rstrip().splitlines() or [""])
    if _HANGING.search(last[-12:]):
        return True
    is_open = any(last.count(left) > last.count(right) for left, right in ("()", "[]", "{}"))
    if _ANSWER_LINE.search(last[-300:]) and not (is_open or _DANGLING.search(last[-9:])):
        return False
    if _is_in_open_code(text):
        return True
    if len(text.split()) < _CAPPED_WORDS:
        return False
    if re.fullmatch(r"\d{1,3}\.", last):
        return True
    closed = [_CLOSED.search(line) for line in earlier if len(line.split()) >= _SENTENCE_WORDS]
    is_prose = len(last.split()) >= _SENTENCE_WORDS or bool(_LIST_ITEM.match(last))
    is_prose |= bool(re.search(r" (?:is|are|to|with)\Z", last))
    if not is_prose or _CLOSED.search(last) or 2 * sum(map(bool, closed)) < len(closed):
        return False
    if _ADDRESS.search(last[-300:]):
        return False
    if is_open or _DANGLING.search(last[-9:]) or _FULL_STOP.search(last) or len(last) == 1:
        return True
    is_signed = any(map(_SIGN_OFF.fullmatch, earlier[-5:])) and len(last.split()) < _PROSE_WORDS
    return not (
        is_signed or _is_like_its_neighbour(last, earlier) or _is_labelled_value(last, earlier)
    )
