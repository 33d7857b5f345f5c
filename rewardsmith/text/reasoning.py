"""Taking a reasoning model's thoughts off its reply."""

import re

# Some chat templates open the block in the prompt, so the reply holds only its closing tag. A
# sentence that mentions the tag sets it off with a space or a quote, and goes on.
_LONE_CLOSING = re.compile(r"""(?<![ `'"])</think>|</think>[ \t]*(?:\r?\n|\Z)""")
_MARKS = re.compile(r"</?think(?:ing)?>|\[/?THINK\]|<\|channel\|>")


def has_reasoning_marks(text: str) -> bool:
    return bool(_MARKS.search(text))


def split_reasoning(reply: str, may_quote_the_tag: bool = False) -> tuple[str, str]:
    """The thoughts and the answer. A block that is opened and never closed leaves no answer."""
    if reply.lstrip().startswith("<think>"):
        thoughts, _, answer = reply.lstrip().removeprefix("<think>").partition("</think>")
        return thoughts.strip(), answer.strip()
    closing = None if may_quote_the_tag else _LONE_CLOSING.search(reply)
    if not closing:
        return "", reply
    return reply[: closing.start()].strip(), reply[closing.end() :].strip()
