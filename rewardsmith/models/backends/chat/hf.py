"""Chat models from the Hub or a folder, which run in this process.

It decodes with a loop of its own because `generate` draws from one random stream per batch and
returns nothing until the slowest row is done. Here each request has its own stream, and leaves
the batch, and reaches the cache, as soon as it ends.
"""

import os
import random
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import partial
from typing import Any

from jinja2 import TemplateError

from rewardsmith.errors import InputError, first_line
from rewardsmith.models import devices, hub
from rewardsmith.models.protocols import WINDOW_FULL, ChatBackend, Reply, Request
from rewardsmith.text.reasoning import has_reasoning_marks, split_reasoning

_BATCH_ROWS = 32
# Rows times their longest possible length, which bounds the memory of the attention cache.
_BATCH_TOKENS = 32_768


@hub.remembered(1)  # models take turns, so only the latest stays in memory
def _loaded(name: str, revision: str | None) -> tuple[Any, Any, devices.BatchLimit]:
    import torch
    from transformers import AutoModelForCausalLM

    tokenizer = hub.load_tokenizer(name, revision)
    if not tokenizer.chat_template:
        raise InputError(f"'{name}' has no chat template. Use an instruction-tuned model.")
    # Half precision is slow on most CPUs.
    dtype = torch.float32 if hub.device() == "cpu" else "auto"
    model, _ = devices.load(name, AutoModelForCausalLM, revision, dtype=dtype)
    return tokenizer, model, devices.BatchLimit(name, "Lower its `max_tokens`, or free memory.")


def _sample(logits: Any, request: Request, chance: float) -> int:
    """Returns the token at `chance` along the cumulative distribution."""
    import torch

    if request.temperature == 0:
        return int(logits.argmax())
    probabilities = torch.softmax(logits.float() / request.temperature, -1)
    tokens = None
    if request.top_p < 1:
        # A token this unlikely is outside the nucleus, and leaving it out spares sorting them all.
        tokens = torch.nonzero(probabilities >= (1 - request.top_p) / len(probabilities))[:, 0]
        probabilities, order = probabilities[tokens].sort(descending=True, stable=True)
        tokens = tokens[order]
        probabilities = probabilities[probabilities.cumsum(0) - probabilities < request.top_p]
    cumulative = probabilities.cumsum(0)
    at = min(int(torch.searchsorted(cumulative, chance * cumulative[-1])), len(cumulative) - 1)
    return at if tokens is None else int(tokens[at])


class TransformersChat(ChatBackend):
    @property
    def has_branches(self) -> bool:
        return not os.path.isdir(hub.location(self.model.model))

    def revision(self) -> str:
        return hub.resolve_revision(hub.location(self.model.model), self.model.revision)

    def identity(self) -> list[object]:
        # A folder is known by its content, so that it can be moved or retrained in place.
        return super().identity() if self.has_branches else [self.revision()]

    async def generate(self, requests: Sequence[Request]) -> AsyncIterator[tuple[int, Reply]]:
        tokenizer, model, limit = _loaded(hub.location(self.model.model), self.model.revision)
        for answered in replies(tokenizer, model, requests, limit, self.revision()):
            yield answered


def replies(
    tokenizer: Any,
    model: Any,
    requests: Sequence[Request],
    limit: devices.BatchLimit,
    revision: str = "",
) -> Iterator[tuple[int, Reply]]:
    """Yields each request's position and reply. A reply may use what is left of the window."""
    window = getattr(model.config, "max_position_embeddings", None) or sys.maxsize
    prompts = [encode(tokenizer, request.messages) for request in requests]
    ends = [min(len(p) + r.max_tokens, window) for p, r in zip(prompts, requests, strict=True)]
    batches: list[list[int]] = [[]]
    for i in sorted(range(len(requests)), key=lambda i: (len(prompts[i]), requests[i].seed)):
        if len(prompts[i]) >= window:
            yield i, Reply("", "overflow", len(prompts[i]), 0, revision)
            continue
        if len(batches[-1]) >= min(_BATCH_ROWS, _BATCH_TOKENS / ends[i]):
            batches.append([])
        batches[-1].append(i)
    # A reply that is started again, in a smaller batch, draws the same numbers.
    decode = partial(_decode, tokenizer, model, prompts, requests, window)
    for batch in filter(None, batches):
        for i, (tokens, finish) in limit.run(decode, batch, max(ends[i] for i in batch)):
            thoughts, text = thoughts_and_text(tokenizer, tokens, requests[i])
            yield i, Reply(text, finish, len(prompts[i]), len(tokens), revision, thoughts)


def encode(tokenizer: Any, messages: list[dict[str, str]]) -> list[int]:
    """Returns the tokens of a conversation, up to where the reply starts."""
    try:
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    except TemplateError as error:
        roles = ", ".join(message["role"] for message in messages)
        raise InputError(
            f"The model's chat template refuses a conversation of {roles}: {first_line(error)}. "
            "Leave such turns out, or use another model."
        ) from error
    # The template has put in whatever special tokens the model wants.
    return list(tokenizer(text, add_special_tokens=False)["input_ids"])


def thoughts_and_text(tokenizer: Any, tokens: list[int], request: Request) -> tuple[str, str]:
    """Splits a reply before its special tokens go, since many models mark thoughts with those.

    A mark that is left over stays, so that the reply is seen to hold thoughts.
    """
    thoughts, text = split_reasoning(tokenizer.decode(tokens), request.mentions_reasoning)
    for token in set(tokens):
        spelled = tokenizer.decode([token])
        is_special = not tokenizer.decode([token], skip_special_tokens=True)
        if is_special and not has_reasoning_marks(spelled):
            thoughts, text = thoughts.replace(spelled, ""), text.replace(spelled, "")
    return thoughts, text


def _decode(
    tokenizer: Any,
    model: Any,
    prompts: list[list[int]],
    requests: Sequence[Request],
    window: int,
    batch: list[int],
) -> Iterator[tuple[int, tuple[list[int], str]]]:
    """Yields each request's position, tokens and ending, as soon as it ends."""
    import torch

    ends = model.generation_config.eos_token_id
    stops = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
    width = max(len(prompts[i]) for i in batch)
    padding = [[0] * (width - len(prompts[i])) for i in batch]
    ids = torch.tensor(
        [pad + prompts[i] for pad, i in zip(padding, batch, strict=True)], device=model.device
    )
    mask = torch.tensor([pad + [1] * (width - len(pad)) for pad in padding], device=model.device)
    chances = {i: random.Random(requests[i].seed).random for i in batch}
    written: dict[int, list[int]] = {i: [] for i in batch}
    past = None
    while True:
        with torch.inference_mode():
            positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
            out = model(
                ids,
                attention_mask=mask,
                position_ids=positions,
                cache=past,
                use_cache=True,
                logits_to_keep=1,
            )
        going = []
        for row, i in enumerate(batch):
            token = _sample(out.logits[row, -1], requests[i], chances[i]())
            if token in stops:
                yield i, (written[i], "stop")
                continue
            written[i].append(token)
            if len(written[i]) >= requests[i].max_tokens:
                yield i, (written[i], "length")
            elif len(prompts[i]) + len(written[i]) >= window:
                yield i, (written[i], WINDOW_FULL)
            else:
                going.append(row)
        if not going:
            return
        past = out.cache
        if len(going) < len(batch):
            past.reorder_cache(torch.tensor(going, device=model.device))
        batch = [batch[row] for row in going]
        ids = torch.tensor([written[i][-1:] for i in batch], device=model.device)
        mask = torch.cat([mask[going], torch.ones_like(ids)], 1)


BACKEND = TransformersChat
