"""Taking a reasoning model's thoughts off its reply."""

import re

# Some chat templates open the block in the prompt, so the reply holds only its closing tag. A
# sentence that mentions the tag sets it off with a space or a quote, and goes on.
_LONE_CLOSING = re.compile(r"""(?<![ `'"])</think>|</think>[ \t]*(?:\r?\n|\Z)""")
_MARKS = re.compile(r"</?think(?:ing)?>|\[/?THINK\]|<\|channel\|>")


def has_reasoning_marks(text: str) -> bool:
    return bool(_MARKS.search(text))


def without_reasoning(reply: str, may_quote_the_tag: bool = False) -> str:
    """A block that is opened and never closed leaves nothing."""
    if reply.lstrip().startswith("<think>"):
        return reply.partition("</think>")[2].strip()
    closing = None if may_quote_the_tag else _LONE_CLOSING.search(reply)
    return reply[closing.end() :].strip() if closing else reply
