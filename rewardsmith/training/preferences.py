"""Turns preferences into the tokens that `eval` will show a model, and makes their trainers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from rewardsmith.models import verdict
from rewardsmith.models.backends.chat import hf as chat
from rewardsmith.models.backends.reward.hf.text import Formatter
from rewardsmith.schemas.evaluation import Case, Key
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.rewards import RewardSpec
from rewardsmith.scoring.scorers import judges
from rewardsmith.training.data import Items
from rewardsmith.training.fitting import Job

Example = dict[str, Any]
_UNLEARNED = -100  # the label that transformers' loss ignores


class Prepared(NamedTuple):
    trainer: Any
    examples: int
    cut: int = 0


class _Unusable(NamedTuple):
    reason: str
    evidence: str


def _examples(data: Items, make: Callable[[Case], Iterator[Example | _Unusable]]) -> list[Example]:
    """Makes every item's examples, and drops the items that give none."""
    examples: list[Example] = []
    unusable: dict[str, dict[Key, str]] = {}
    for case in data.cases:
        made = list(make(case))
        examples += (usable := [each for each in made if isinstance(each, dict)])
        if not usable:
            reason, evidence = made[0] if made else ("no_difference", "it has no rejected reply")
            unusable.setdefault(reason, {})[case.key] = evidence
    for reason, evidences in unusable.items():
        data.drop(reason, evidences)
    return examples


def classifier(job: Job, data: Items) -> Prepared:
    """Sets each chosen reply against each rejected one. A long reply is cut as `eval` cuts it."""
    from trl import RewardConfig, RewardTrainer

    limit = job.base.max_tokens
    formatter = Formatter(job.base.tokenizer, RewardSpec(model=job.settings.base, max_tokens=limit))

    def pairs(case: Case) -> Iterator[Example | _Unusable]:
        fitted = {text: formatter.fitted(case.prompt, text, case.history) for text in case.replies}
        for sides in product(case.chosen, case.rejected):
            (chosen, read), (rejected, other_read) = map(fitted.__getitem__, sides)
            if not (chosen and rejected):
                yield _Unusable("too_long", f"its prompt leaves no room in {limit} tokens")
            elif chosen == rejected:
                yield _Unusable("no_difference", "its replies come to the same tokens")
            else:
                is_cut = bool(read or other_read)
                yield {"chosen_ids": chosen.ids, "rejected_ids": rejected.ids, "is_cut": is_cut}

    rows = _examples(data, pairs)
    lengths = [max(len(row["chosen_ids"]), len(row["rejected_ids"])) for row in rows]
    config = RewardConfig(
        **job.arguments(lengths, rows=2), max_length=None, pad_to_multiple_of=None
    )
    cut = sum(row.pop("is_cut") for row in rows)
    return Prepared(job.trainer(RewardTrainer, config, rows), len(rows), cut)


def generative(job: Job, data: Items) -> Prepared:
    """Asks the ranking prompt with the chosen reply in each place. Only the verdict is learned.

    An item's orders are one example. In one step their pulls towards a slot cancel, which leaves
    what the replies have to teach.
    """
    from transformers import Trainer, TrainingArguments

    tokenizer, limit, model = job.base.tokenizer, job.base.max_tokens, ChatModel(model="hf:judge")

    def questions(case: Case) -> Iterator[Example | _Unusable]:
        for chosen in case.chosen:
            if not (rejected := tuple(text for text in case.rejected if text != chosen)):
                yield _Unusable("no_difference", "its replies are the same")
                continue
            one = replace(case, chosen=(chosen,), rejected=rejected)
            orders, asked, said = judges.orders(one, job.settings.seed), [], []
            for order, label in zip(orders, judges.slot_labels(len(orders)), strict=True):
                question = judges.ranking_request(one, model, order, None).prompt
                asked.append(chat.encode(tokenizer, [{"role": "user", "content": question}]))
                marker = tokenizer(verdict.marker(label), add_special_tokens=False)["input_ids"]
                said.append([*marker, tokenizer.eos_token_id])
            size = max(map(len, asked)) + max(map(len, said))
            if limit and size > limit:
                yield _Unusable("too_long", f"it takes {size} tokens, of {limit}")
            else:
                yield {"asked": asked, "said": said, "size": size}

    rows = _examples(data, questions)
    arguments = job.arguments([row["size"] for row in rows], max(len(r["asked"]) for r in rows))
    config = TrainingArguments(**arguments, remove_unused_columns=False)
    trainer = job.trainer(Trainer, config, rows, data_collator=_verdicts)
    return Prepared(trainer, len(rows))


def _verdicts(rows: list[Example]) -> dict[str, Any]:
    """Pads a batch, and asks for logits only at the verdicts.

    TRL's `SFTTrainer` computes them at every token unless it has a GPU, which for a small model is
    most of the work. No token looks ahead to the padding, so there is no mask.
    """
    import torch
    from torch.nn.utils.rnn import pad_sequence

    turns = [turn for row in rows for turn in zip(row["asked"], row["said"], strict=True)]
    ids = pad_sequence([torch.tensor(asked + said) for asked, said in turns], batch_first=True)
    masked = [torch.tensor([_UNLEARNED] * len(asked) + said) for asked, said in turns]
    labels = pad_sequence(masked, batch_first=True, padding_value=_UNLEARNED)
    places = (labels[:, 1:] != _UNLEARNED).any(0).nonzero()[:, 0]
    wanted = labels[:, places + 1]
    return {"input_ids": ids, "logits_to_keep": places, "labels": wanted, "shift_labels": wanted}
