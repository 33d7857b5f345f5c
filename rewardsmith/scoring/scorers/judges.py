"""A chat model as a scorer: it ranks an item's replies side by side, or rates each alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from rewardsmith.models import guard, templates, verdict
from rewardsmith.models.asking import Ask, ask, gather
from rewardsmith.models.protocols import TOO_LONG, UNANSWERED, Reply
from rewardsmith.release.layout import TIES
from rewardsmith.schemas.evaluation import Case, Failure, Outcome, Trial
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.scorers import JudgeMode
from rewardsmith.text.hashing import Draws

PURPOSE = "judging"
# The second is stored for a prompt that the server refuses, or that `drop_failing` dropped.
NO_REPLY = (UNANSWERED, "server_refused")


@dataclass(frozen=True)
class Ranking:
    trial: Trial
    reply: Reply
    """The judge's explanation is its `text`, and any thoughts before that are its `reasoning`."""

    @property
    def winner(self) -> int | None:
        """Returns the index of the named reply in `Case.replies`, so 0 is the chosen one."""
        return None if self.trial.pick is None else self.trial.order[self.trial.pick]


async def judge(
    case: Case,
    model: ChatModel,
    *,
    mode: JudgeMode = "ranking",
    skill: str | None = None,
    seed: int = 0,
) -> Outcome:
    """Judges a case. Use a `Client` with `skip_failing`, or one failing call stops the run."""
    if is_rated(case, mode):
        return await _by_rating(case, model, skill)
    return await _by_ranking(case, model, skill, seed)


def requests(
    case: Case,
    model: ChatModel,
    *,
    mode: JudgeMode = "ranking",
    skill: str | None = None,
    seed: int = 0,
) -> list[Ask]:
    """Lists all that `judge` asks about a case."""
    if is_rated(case, mode):
        return [_rating_request(case, text, model, skill) for text in case.replies]
    return [_ranking_request(case, model, order, skill) for order in orders(case, seed)]


def orders(case: Case, seed: int) -> list[tuple[int, ...]]:
    """Returns the rotations of one seeded order. The chosen reply has slot k in the k-th."""
    draws = Draws(seed, f"{case.subset}\0{case.id}", "slots")
    ring = (0, *draws.shuffled(range(1, len(case.replies))))
    return [ring[len(ring) - slot :] + ring[: len(ring) - slot] for slot in range(len(ring))]


def slot_labels(count: int) -> list[str]:
    """Names the slots A to Z, then AA and so on."""

    def label(slot: int) -> str:
        return (label(slot // 26 - 1) if slot >= 26 else "") + ascii_uppercase[slot % 26]

    return [label(slot) for slot in range(count)]


def _ranking_request(
    case: Case, model: ChatModel, order: Sequence[int], skill: str | None, sample: int = 0
) -> Ask:
    labels = slot_labels(len(order))
    shown = [guard.disarmed(case.replies[index]) for index in order]
    question = _question(
        "ranking",
        case.prompt,
        case.replies,
        skill=skill,
        replies=list(zip(labels, shown, strict=True)),
        options=verdict.options(labels),
    )
    return Ask(model.as_judge(), question, PURPOSE, sample)


async def rank(
    case: Case, model: ChatModel, order: Sequence[int], *, skill: str | None = None, sample: int = 0
) -> Ranking:
    """Runs one trial. A judge that samples gives another reply for each `sample`."""
    request, labels = _ranking_request(case, model, order, skill, sample), slot_labels(len(order))
    reply = await ask(request)
    said = verdict.choice(reply, request.prompt, labels)
    pick = None if said is None else labels.index(said)
    failure = _failure(reply) if pick is None else None
    return Ranking(Trial(order=tuple(order), pick=pick, failure=failure), reply)


def is_rated(case: Case, mode: JudgeMode = "ranking") -> bool:
    """Says whether a case is rated. Ties needs every score, and a ranking one right reply."""
    return mode == "rating" or case.subset == TIES or len(case.chosen) != 1 or not case.rejected


def _question(template: JudgeMode, prompt: str, judged: Sequence[str], **values: object) -> str:
    return templates.render(
        __package__,
        f"templates/{template}.jinja",
        prompt=guard.disarmed(prompt),
        is_altered=any(guard.disarmed(text) != text for text in (prompt, *judged)),
        **values,
    )


def _failure(reply: Reply) -> Failure:
    if reply.finish in TOO_LONG:
        return "too_long"
    return "transport" if reply.finish in NO_REPLY else "parse"


async def _by_ranking(case: Case, model: ChatModel, skill: str | None, seed: int) -> Outcome:
    rankings = await gather(rank(case, model, o, skill=skill) for o in orders(case, seed))
    return ranked(case, rankings)


def ranked(case: Case, rankings: Sequence[Ranking]) -> Outcome:
    trials = tuple(ranking.trial for ranking in rankings)
    wins, count = Counter(ranking.winner for ranking in rankings), len(case.replies)
    if all(trial.failure for trial in trials):
        ((failure, _),) = Counter(trial.failure for trial in trials).most_common(1)
        return _outcome(case, [(None, failure)] * count, trials)
    return _outcome(case, [(wins[index] / len(trials), None) for index in range(count)], trials)


def _rating_request(case: Case, text: str, model: ChatModel, skill: str | None) -> Ask:
    question = _question(
        "rating",
        case.prompt,
        [text],
        skill=skill,
        reply=guard.disarmed(text),
        is_short_answer=case.subset == TIES,
    )
    return Ask(model.as_judge(), question, PURPOSE)


async def _rate(request: Ask) -> tuple[float | None, Failure | None]:
    reply = await ask(request)
    rating = verdict.rating(reply, request.prompt)
    return rating, _failure(reply) if rating is None else None


async def _by_rating(case: Case, model: ChatModel, skill: str | None) -> Outcome:
    rated = await gather(_rate(_rating_request(case, text, model, skill)) for text in case.replies)
    return _outcome(case, rated)


def _outcome(
    case: Case, marks: Sequence[tuple[float | None, Failure | None]], trials: tuple[Trial, ...] = ()
) -> Outcome:
    scores, failures = zip(*marks, strict=True)
    return Outcome(
        config=case.config,
        subset=case.subset,
        id=case.id,
        scores=scores,
        failures=failures if any(failures) else (),
        trials=trials,
    )
