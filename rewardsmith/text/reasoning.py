"""Taking a reasoning model's thoughts off its reply."""

import re

# Some chat templates open the block in the prompt, so the reply holds only its closing line.
_CLOSING_LINE = re.compile(r"</think>[ \t]*(?:\r?\n|\Z)")


def without_reasoning(reply: str, may_quote_the_tag: bool = False) -> str:
    """A block that is opened and never closed leaves nothing."""
    if reply.lstrip().startswith("<think>"):
        return reply.partition("</think>")[2].strip()
    closing = None if may_quote_the_tag else _CLOSING_LINE.search(reply)
    return reply[closing.end() :].strip() if closing else reply
