"""Repairs text that could not be stored as UTF-8."""

import re

SURROGATE = re.compile("[\ud800-\udfff]")


def repaired(text: str) -> str:
    """Replaces each half of a surrogate pair, as a cut-off emoji leaves. Arrow cannot hold one."""
    return text if text.isascii() else SURROGATE.sub("\ufffd", text)
