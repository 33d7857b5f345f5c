"""Estimates how many tokens a text has, where its model's tokenizer is not at hand."""

import re

_FRAMING = 8  # tokens that a chat template adds, roughly


def likely_tokens(text: str) -> int:
    """Estimates four bytes a token, which fits English and errs by about a third elsewhere."""
    return len(text.encode("utf-8", "replace")) // 4 + _FRAMING


def most_tokens(text: str) -> int:
    """Returns an upper bound, since a token is at least a byte."""
    return len(text.encode("utf-8", "replace")) + _FRAMING


def fewest_tokens(text: str) -> int:
    """Returns a lower bound for common tokenizers: words, or runs of up to four Han characters."""
    return len(re.findall(r"[\u3040-\u30ff\u3400-\u9fff]{1,4}|[^\W_]+", text))
