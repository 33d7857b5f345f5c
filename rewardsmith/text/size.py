"""How many tokens a text has, where its model's tokenizer is out of reach."""

import re

_FRAMING = 8  # tokens that a chat template adds, roughly


def likely_tokens(text: str) -> int:
    """Four bytes a token, which holds for English and errs by a third or so for other text."""
    return len(text.encode("utf-8", "replace")) // 4 + _FRAMING


def most_tokens(text: str) -> int:
    """A token is at least a byte."""
    return len(text.encode("utf-8", "replace")) + _FRAMING


def fewest_tokens(text: str) -> int:
    """A count that no common tokenizer goes under: words, or runs of up to four Han characters."""
    return len(re.findall(r"[\u3040-\u30ff\u3400-\u9fff]{1,4}|[^\W_]+", text))
