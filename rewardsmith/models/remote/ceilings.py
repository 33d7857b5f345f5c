"""Notices that a server cut prompts to its window, from the token counts that it reports.

Ollama answers a cut prompt as if nothing had happened. Its count then sits at the window, or at
half of it plus two (https://github.com/ollama/ollama/issues/17427). A true count can sit there by
chance, so a suspect one is settled by a probe: a longer prompt has a higher count unless it is cut.
"""

from collections import Counter, defaultdict

from rewardsmith.models.asking import Ask, ask
from rewardsmith.models.call_cache import Call
from rewardsmith.models.protocols import CONTROL_PROMPT, PROBING, SMALLEST_WINDOW, UNANSWERED, Reply
from rewardsmith.text.size import likely_tokens, most_tokens

Answered = tuple[Call, Reply]
_PADDING = " and so on" * 4
_MOST_ADDED = 2 * len(_PADDING)  # tokens; a token is at least a character
_JITTER = 2  # tokens; a cut may fall on a word's end
_SAME_SIZE = 8  # tokens; prompts that differ by less often have one count


def lengthened(prompt: str) -> str:
    return prompt + _PADDING


def is_same(count: int, other: int) -> bool:
    return abs(count - other) <= _JITTER


def _is_usual_window(count: int) -> bool:
    """Whether it is a power of two, one less, or one plus the few tokens that Ollama keeps."""
    return count > 2000 and (count + 1) % 2 ** ((count + 1).bit_length() - 1) <= 4


def _is_round(count: int, most_over: int = 0) -> bool:
    return count > 1000 and any((count + 1) % step <= most_over + 1 for step in (500, 512))


def _stands_out(call: Call, count: int) -> bool:
    """Whether a count is suspect even though the server has reported a higher one."""
    is_halved = likely_tokens(call.request.sent) > 1.5 * count and _is_round(count, 3)
    return is_halved or _is_usual_window(count)


class Ceilings:
    """Holds back each reply whose count may be a ceiling, until the run has nothing else to do."""

    def __init__(self) -> None:
        self._highest = Counter[str]()
        self._held: dict[tuple[str, int], list[Answered]] = defaultdict(list)
        self._is_cut: dict[tuple[str, int], bool] = {}

    def admit(self, call: Call, reply: Reply) -> list[Answered]:
        """Returns the replies that this one shows to be whole, itself perhaps among them."""
        model, count, sent = call.model.model, reply.prompt_tokens, call.request.sent
        is_reported = count != likely_tokens(sent) or _is_usual_window(count)
        is_possible = SMALLEST_WINDOW <= count <= most_tokens(sent)
        if reply.is_unsettled or not (is_reported and is_possible):
            return [(call, reply)]
        self._highest[model] = max(self._highest[model], count)
        self._held[model, count].append((call, reply))
        passed = []
        for key, held in list(self._held.items()):
            is_lower = key[1] < self._highest[key[0]] - _JITTER and not self._is_cut.get(key)
            if is_lower and not any(_stands_out(other, key[1]) for other, _ in held):
                passed += self._held.pop(key)
        return passed

    def next_held(self) -> list[Answered]:
        """Takes out the held replies of one model with one count, if there are any."""
        return self._held.pop(min(self._held), []) if self._held else []

    async def are_cut(self, held: list[Answered]) -> bool:
        call, reply = max(held, key=lambda pair: (len(pair[0].request.sent), pair[0].key()))
        count, sizes = reply.prompt_tokens, {likely_tokens(other.request.sent) for other, _ in held}
        if (key := (call.model.model, count)) in self._is_cut:
            return self._is_cut[key]
        is_shared = max(sizes) - min(sizes) > _SAME_SIZE
        if not (is_shared or _is_round(count) or _stands_out(call, count)):
            return False
        # The count is part of the prompt, so that a stored probe speaks for this count alone.
        longer = f"{lengthened(call.request.prompt)} {count}"
        probe = await ask(Ask(call.model, longer, PROBING, history=call.request.history))
        if probe.finish == UNANSWERED:
            is_cut = _is_usual_window(count) or len(sizes) > 2
        elif is_same(probe.prompt_tokens, count) and probe.completion_tokens:
            is_cut = _is_usual_window(count)
            if not is_cut:  # the server may give one count for everything
                control = await ask(Ask(call.model, CONTROL_PROMPT, PROBING))
                is_cut = control.prompt_tokens != count
        else:  # a window that has been widened since shows the prompt's true size
            is_cut = bool(probe.completion_tokens) and probe.prompt_tokens > count + _MOST_ADDED
        self._is_cut[key] = is_cut
        return is_cut
