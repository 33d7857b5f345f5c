"""Separates a program's description from its statements."""

import re

_STATEMENT = re.compile(
    r"\w\(.{0,200}\)|[{};]\s?$|^\s*(?:>>>|(?:from \S+ )?import\b|(?:\"{3}|'{3})\s?$)"
)
_MATHS = re.compile(r"(?!.*;\s?$).*?(?:\$[^$]*\$|\\[a-z]{2,}|\\[\[(])")
_PLAIN_WORD = re.compile(r"(?<!\S)[(\"']*[^\W\d_]+(?:[-'’][^\W\d_]+)*[)\"'.,:?!]*(?!\S)")
_BEFORE_COMMENT = re.compile(r"^\s*(?:/?\*+|--|\"{3}|'{3})|^.{0,200}?(?:(?<!\S)(?:#+|//+)|/\*)")
_AFTER_COMMENT = re.compile(r"(?:\*/|\"{3}|'{3})\s?$")
_LONGEST_LINE = 2000  # beyond this a line is prose or data, and too slow to search
_LEAST_STATEMENTS, _LEAST_WORDS, _SENTENCE_WORDS = 2, 5, 8


def _is_in_another_script(line: str) -> bool:
    """Whether it is mostly beyond ASCII, where words may hold marks or lack spaces."""
    characters = "" if line.isascii() else "".join(line.split())
    return len(characters) > max(2 * len(characters.encode("ascii", "ignore")), _LEAST_WORDS)


def _is_prose(line: str) -> bool:
    words, parts = len(_PLAIN_WORD.findall(line)), len(line.split())
    if words < _SENTENCE_WORDS and _STATEMENT.search(line):
        return False
    return (words >= 3 and words >= 0.65 * parts) or _is_in_another_script(line)


def _ends(before: str, line: str) -> bool:
    """Whether a line is the last word or two of the sentence that the line before leaves open."""
    is_plain = len(_PLAIN_WORD.findall(line)) == len(line.split())
    return before.rstrip()[-1:].isalpha() and line.rstrip().endswith((".", "?")) and is_plain


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _is_statement(line: str) -> bool:
    return (
        len(line) < _LONGEST_LINE
        and bool(_STATEMENT.search(line))
        and not _MATHS.match(line)
        and not _is_prose(line)
    )


def description(text: str) -> str | None:
    """Returns a program's comments and the prose around it, or None if the text is no program.

    A port to another language changes the statements and the examples, and keeps what the task is.
    All else becomes spaces, so that positions in the result are positions in the text.
    """
    lines = text.split("\n")
    if len(lines) <= _LEAST_STATEMENTS or sum(map(_is_statement, lines)) < _LEAST_STATEMENTS:
        return None
    bare = (_AFTER_COMMENT.sub(_blank, _BEFORE_COMMENT.sub(_blank, line)) for line in lines)
    described = [""]
    for line in bare:
        is_kept = (
            _is_prose(line) or _MATHS.match(line[:_LONGEST_LINE]) or _ends(described[-1], line)
        )
        described.append(line if is_kept else " " * len(line))
    kept = "\n".join(described[1:])
    is_enough = len(kept.split(None, _LEAST_WORDS)) >= _LEAST_WORDS or _is_in_another_script(kept)
    return kept if is_enough else None
