"""Separates a reasoning model's thoughts from its answer."""

import re
from collections.abc import Iterable


def _any_of(marks: Iterable[str]) -> re.Pattern[str]:
    """Compiles a pattern for any of the marks. The lookahead makes it several times faster."""
    return re.compile(rf"(?=[<\[◁]|analysis|assistant)(?:{'|'.join(marks)})", re.S)


_TAG = r"(?i:(?:\w{1,12}:|longcat_)?(?:think(?:ing)?|thoughts?)(?::\w{1,12})?)"
_THINK = "think(?:ing)?"
_ASSISTANT = r"(?:<\|start\|>assistant\s?)?<\|channel\|>"
# What opens thoughts, and what closes them. Neither has another use, so each is a mark by itself.
_PAIRS = (
    (rf"<{_TAG}>", rf"</{_TAG}>"),  # DeepSeek, Qwen, Gemini, Seed and most others
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|channel>(?:thought)?", r"<channel\|>"),  # Gemma
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Cohere
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThoughts
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    ("<unused94>(?:thought)?", "<unused95>"),  # MedGemma
    (  # gpt-oss
        rf"{_ASSISTANT}(?!final)(?:analysis|commentary)?(?:<\|message\|>)?",
        rf"(?:<\|end\|>\s?)?{_ASSISTANT}final(?:[^\n]{{0,30}}?<\|message\|>)?",
    ),
    # gpt-oss once its special tokens are skipped, which leaves its channels' names run on.
    (r"\Aanalysis(?=[A-Z][a-z']*,? [a-z]|[\s\S]*assistantfinal)", "assistantfinal"),
)
# These have other uses, so they count only as a whole block that opens the reply.
_PHRASES = (
    (r"(?i:<(?:reason(?:ing)?|scratchpad)>)", r"(?i:</(?:reason(?:ing)?|scratchpad)>)"),
    # Solar
    (r"(?:<\|begin\|>assistant)?<\|think\|>", r"<\|end\|><\|begin\|>assistant<\|content\|>"),
    ("## Thinking\n", "## Final Response\n"),  # HuatuoGPT
    (rf"(?i:\[{_THINK}\]|<\|{_THINK}\|>)", rf"(?i:\[/{_THINK}\]|<\|/{_THINK}\|>)"),
    # Open WebUI
    (r'<details type="reasoning"[^>]*>(?:\s*<summary>[^<]*</summary>)?', "</details>"),
    (r"Thinking\.\.\.\n", r"\.\.\.done thinking\."),  # Ollama's command line
    ("Here(?: is|'s) my thought process:", "Here(?: is|'s) my response:"),  # Granite
    (  # Apriel, whose template may write the opening
        r"(?=.*\[BEGIN FINAL)(?:Here are my reasoning steps:)?",
        r"(?m:^)\[BEGIN FINAL RESPONSE\]",
    ),
)
MARK = _any_of(mark for pair in _PAIRS for mark in pair)
# Gemma without its special tokens. Nothing is left to show where the thoughts end.
_RUN_ON = "thought\n"
_BLOCKS = _any_of(rf"{start}.*?(?:{end}|\Z)" for start, end in _PAIRS)
_OPENING = _any_of(start for start, _ in _PAIRS)
_CLOSING = _any_of(end for _, end in _PAIRS)
# A closing mark in backticks is one that the thoughts speak of.
_LEADING = [
    re.compile(rf"{start}(.*?)(?:(?<!`)(?:{end})|(?:{end})(?!`){unclosed})", re.S)
    for pairs, unclosed in ((_PAIRS, r"|\Z"), (_PHRASES, ""))
    for start, end in pairs
]
_LINE_END = re.compile(r"[ \t]*(?:\r?\n|\Z)")
_AROUND_THE_ANSWER = re.compile(
    r"<\|(?:(?:begin|end)_of_solution|(?:START|END)_(?:RESPONSE|TEXT))\|>"
    r"|(?:\[END FINAL RESPONSE\]\s*)?<\|(?:return|end)\|>\s*\Z|\[END FINAL RESPONSE\]\s*\Z"
)


def has_reasoning_marks(text: str) -> bool:
    return bool(MARK.search(text)) or text.startswith(_RUN_ON)


def _lone_closing(text: str) -> re.Match[str] | None:
    """Finds the end of a block that the chat template opened in the prompt.

    A reply that shows the mark puts it in code, or sets it off with a space or a quote and goes on.
    """
    opening = _OPENING.search(text)
    for found in _CLOSING.finditer(text, 0, opening.start() if opening else len(text)):
        is_set_off = text.endswith(tuple(" `'\""), 0, found.start())
        goes_on = not _LINE_END.match(text, found.end())
        if not (is_set_off and goes_on) and text.count("```", 0, found.start()) % 2 == 0:
            return found
    return None


def split_reasoning(reply: str, may_quote_the_tag: bool = False) -> tuple[str, str]:
    """Splits a reply into thoughts and answer. A block that never closes leaves no answer.

    With `may_quote_the_tag`, as when the prompt holds a mark, a lone closing mark ends nothing.
    """
    thoughts, answer = [], reply.lstrip("\ufeff").lstrip()
    while block := next(filter(None, (leading.match(answer) for leading in _LEADING)), None):
        thoughts.append(block[1])
        answer = answer[block.end() :].lstrip()
    if not thoughts:
        closing = _CLOSING.match(answer) if may_quote_the_tag else _lone_closing(answer)
        if not closing:
            return "", reply
        thoughts, answer = [answer[: closing.start()]], answer[closing.end() :]
    return "\n\n".join(map(str.strip, thoughts)).strip(), _AROUND_THE_ANSWER.sub("", answer).strip()


def split_expected_reasoning(reply: str) -> tuple[str, str]:
    """Splits the reply of a model that is known to think first, so any closing mark counts."""
    thoughts, answer = split_reasoning(reply, True)
    if answer == reply and (closing := _CLOSING.search(reply)):
        return reply[: closing.start()].strip(), split_reasoning(reply[closing.start() :], True)[1]
    return thoughts, answer


def without_reasoning(reply: str) -> str:
    """Removes all that may be thoughts, wherever it stands, before a verdict is read."""
    answer = _CLOSING.split(_BLOCKS.sub(" ", split_reasoning(reply, True)[1]))[-1]
    return _AROUND_THE_ANSWER.sub("", answer).strip()
