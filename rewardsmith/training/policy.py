"""Tunes a policy against a reward model by RLOO, and verifies its answers before and after."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from rewardsmith.errors import InputError
from rewardsmith.models import devices
from rewardsmith.models.backends.chat import hf as chat
from rewardsmith.models.backends.reward.hf import TransformersReward
from rewardsmith.models.protocols import Exchange, Request
from rewardsmith.models.rewards import RewardBackend
from rewardsmith.schemas.evaluation import Case, Key
from rewardsmith.schemas.source import Source
from rewardsmith.schemas.training import Verified
from rewardsmith.scoring.benchmarks import locate
from rewardsmith.scoring.statistics import bootstrap
from rewardsmith.text.hashing import draw
from rewardsmith.training import data as training_data
from rewardsmith.training.data import Items
from rewardsmith.training.fitting import Job
from rewardsmith.training.preferences import Prepared
from rewardsmith.verifiers.maths.answers import check_answer

_HELD_OUT, _MOST_HELD_OUT = 0.2, 500


@dataclass(frozen=True)
class Answer:
    reply: str
    is_right: bool | None
    reward: float


def held_out(data: Items, given: Source | None) -> Items | None:
    """Takes the problems that verify a policy, and drops their prompts from the training data.

    Without a source of their own, they are a fifth of the prompts that have a gold answer. That
    draw takes no seed, so that all policies on one file are verified on the same problems.
    """
    if given:
        posed = training_data.problems(locate.of_split(given, given.split).listed, given)
        if not (posed and posed[0] and len(posed[0]) == len(posed[1])):
            raise InputError(
                f"Each row of {given.path} needs a prompt and a gold answer. Add them."
            )
        cases, golds = posed
        about = training_data.described(given, cases, golds)
    else:
        golds = data.golds
        firsts = {case.cluster: case for case in data.cases[::-1] if case.key in golds}
        cases = sorted(firsts.values(), key=lambda case: draw(0, case.cluster, "verify"))
        cases = cases[: min(int(_HELD_OUT * len(cases)), _MOST_HELD_OUT)]
        about = data.about.model_copy(update={"items": len(cases)})
    taken, why = {case.cluster for case in cases}, "the policy is verified on its prompt"
    data.drop("held_out", {case.key: why for case in data.cases if case.cluster in taken})
    return Items(about, cases, golds) if cases else None


def _chat(case: Case) -> list[dict[str, str]]:
    return Exchange(case.prompt, "", case.history).messages[:-1]


def _rewards(model: RewardBackend, cases: Sequence[Case], replies: Sequence[str]) -> list[float]:
    """Scores replies. One that the reward model cannot read gets the lowest of the others."""
    pairs = [(c.prompt, reply, c.history) for c, reply in zip(cases, replies, strict=True)]
    scores = [reward.score for reward in model.score_all(pairs)[0]]
    if (lowest := min((score for score in scores if score is not None), default=None)) is None:
        raise InputError(
            f"{model.pinned.name} could read none of {len(scores)} replies, as their prompts are "
            "too long for it. Use shorter prompts, or a reward model with a longer window."
        )
    return [lowest if score is None else score for score in scores]


def _unread(model: RewardBackend, cases: Sequence[Case]) -> list[Case]:
    """Finds the prompts that fill a local reward model's window, without scoring anything."""
    if not isinstance(model, TransformersReward):
        return []
    return [c for c in cases if not model.formatter.fitted(c.prompt, "Yes.", c.history)[0]]


def tuner(job: Job, data: Items, reward_model: RewardBackend) -> Prepared:
    from trl import RLOOConfig, RLOOTrainer

    settings, limit, tokenizer = job.settings, job.base.max_tokens, job.base.tokenizer
    if settings.batch_size % settings.samples:
        raise InputError("--batch-size counts replies, so make it a multiple of --samples.")
    firsts = {case.conversation: case for case in data.cases[::-1]}
    copies = {case.key: firsts[case.conversation] for case in data.cases}
    data.drop("duplicate", {k: f"it repeats {c.id}" for k, c in copies.items() if c.key != k})
    sizes: dict[Key, int] = {
        case.key: len(chat.encode(tokenizer, _chat(case))) + settings.reply_tokens
        for case in data.cases
    }
    long = {key: size for key, size in sizes.items() if limit and size > limit}
    data.drop(
        "too_long", {k: f"with a reply it takes {n} tokens, of {limit}" for k, n in long.items()}
    )
    unread = {
        case.key: "the reward model has no room for a reply"
        for case in _unread(reward_model, data.cases)
    }
    data.drop("too_long", unread)
    cases = data.cases
    if len(cases) < (in_a_step := settings.batch_size // settings.samples):
        raise InputError(f"A step takes {in_a_step} prompts. Give more, or lower --batch-size.")

    def reward(completions: list[Any], number: list[int], **_: Any) -> list[float]:
        replies = [completion[-1]["content"] or "" for completion in completions]
        return _rewards(reward_model, [cases[n] for n in number], replies)

    config = RLOOConfig(
        **job.arguments([sizes[case.key] for case in cases]),
        num_generations=settings.samples,
        max_completion_length=settings.reply_tokens,
        beta=settings.kl,
        disable_dropout=True,
        model_init_kwargs={"revision": job.base.revision, "device_map": None},  # the reference's
    )
    rows = [{"prompt": _chat(case), "number": n} for n, case in enumerate(cases)]
    return Prepared(job.trainer(RLOOTrainer, config, rows, reward_funcs=reward), len(rows))


def answers(job: Job, model: Any, problems: Items, reward_model: RewardBackend) -> list[Answer]:
    """Decodes greedily, and checks each reply against its gold answer."""
    cases, name = problems.cases, job.settings.base
    most, limit = job.settings.reply_tokens, devices.BatchLimit(name, "Lower --reply-tokens.")
    requests = [Request(case.prompt, None, 0, 1, most, 0, 0, case.history) for case in cases]
    made = dict(chat.replies(job.base.tokenizer, model.eval(), requests, limit))
    replies = [made[n].text for n in range(len(cases))]
    scored = zip(cases, replies, _rewards(reward_model, cases, replies), strict=True)
    return [Answer(text, check_answer(problems.golds[c.key], text), r) for c, text, r in scored]


def verified(problems: Items, before: Sequence[Answer], after: Sequence[Answer]) -> Verified:
    clusters = [case.cluster for case in problems.cases]
    was, now = (
        [bootstrap.Mean(clusters, [float(bool(answer.is_right)) for answer in side])]
        for side in (before, after)
    )
    return Verified(
        problems=len(clusters),
        before=bootstrap.interval(was, 0),
        after=bootstrap.interval(now, 0),
        gain=bootstrap.difference(now, was, 0),
        unreadable_before=sum(answer.is_right is None for answer in before),
        unreadable_after=sum(answer.is_right is None for answer in after),
        reward_before=fmean(answer.reward for answer in before),
        reward_after=fmean(answer.reward for answer in after),
    )
