"""From shards of `Case`s to shards of `Outcome`s."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

from rewardsmith.models import rewards
from rewardsmith.models.asking import counting_tokens
from rewardsmith.models.client import UNSETTLED, Client
from rewardsmith.schemas import arrow
from rewardsmith.schemas.evaluation import Case, Outcome, Reward
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.rewards import PinnedReward
from rewardsmith.schemas.scorers import JudgeMode
from rewardsmith.scoring.scorers import judges
from rewardsmith.storage.shards import Shard
from rewardsmith.storage.work import WorkFolder
from rewardsmith.transforms.shards import MapShards

_checked: dict[str, PinnedReward] = {}


class ScoreReplies(MapShards):
    """Scores each reply by itself, with a reward model."""

    def __init__(self, pinned: PinnedReward, work: WorkFolder, offline: bool = False) -> None:
        super().__init__(_rewarded, pinned, work, offline)
        self.uses_models, self.one_at_a_time = True, bool(pinned.spec.endpoint)


def pairs_of(cases: Sequence[Case]) -> list[tuple[str, str]]:
    return [(case.prompt, reply) for case in cases for reply in case.replies]


def _rewarded(shard: Shard, pinned: PinnedReward, work: WorkFolder, offline: bool) -> Shard:
    cases = arrow.from_table(Case, shard.table)
    pairs, key = pairs_of(cases), pinned.model_dump_json()
    # Padding is checked on the device that scores, and not at all if everything is stored.
    if key not in _checked and rewards.missing(pinned, pairs, work.cache):
        _checked[key] = rewards.self_check(pinned, offline=offline)
    pinned = _checked.get(key, pinned)
    found, new = rewards.score(pinned, pairs, work.cache, offline=offline, lease=work.lease)
    tally = {"calls/scoring": new, "tokens/all": sum(reward.tokens for reward in found)}
    tally[UNSETTLED] = sum(one.score is None for one in found) if pinned.spec.endpoint else 0
    rest = iter(found)
    outcomes = [_outcome(case, list(islice(rest, len(case.replies)))) for case in cases]
    notes = Counter(f"notes/{note}" for note in pinned.notes)
    return shard.holding(arrow.to_table(Outcome, outcomes), {**tally, **notes})


def _outcome(case: Case, found: Sequence[Reward]) -> Outcome:
    read = tuple(
        len(reply) if one.read is None else one.read
        for reply, one in zip(case.replies, found, strict=True)
    )
    is_scored = all(one.score is not None for one in found)
    return Outcome(
        config=case.config,
        subset=case.subset,
        id=case.id,
        scores=tuple(one.score for one in found),
        failures=() if is_scored else tuple("too_long" if r.score is None else None for r in found),
        read=read if any(one.read is not None for one in found) else (),
    )


class JudgeCases(MapShards):
    """Has a chat model rank or rate each case's replies. `skills` are texts, by subset."""

    def __init__(
        self, model: ChatModel, mode: JudgeMode, skills: Mapping[str, str], client: Client
    ) -> None:
        super().__init__(_judged, model, mode, dict(skills), client)
        self.uses_models, self.one_at_a_time = True, client.has_limits([model])


def _judged(
    shard: Shard, model: ChatModel, mode: JudgeMode, skills: Mapping[str, str], client: Client
) -> Shard:
    results, calls = client.run(
        counting_tokens(
            judges.judge(case, model, mode=mode, skill=skills.get(case.subset), seed=client.seed)
        )
        for case in arrow.from_table(Case, shard.table)
    )
    outcomes = [outcome for outcome, _ in results]
    tally = {f"calls/{purpose}": number for purpose, number in calls.paid.items()}
    tally |= {"tokens/all": sum(n for _, n in results), UNSETTLED: calls.unsettled}
    tally |= {f"refusals/{said}": 1 for said in calls.refusals}
    return shard.holding(arrow.to_table(Outcome, outcomes), tally)
