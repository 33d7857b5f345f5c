"""Math: one solution with the right final answer, against three with a wrong one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rewardsmith.models import user_code
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.schemas.values import ImportPath
from rewardsmith.subsets import user_calls
from rewardsmith.subsets.base import PoolSubset, is_recorded, steered, template, verified
from rewardsmith.subsets.long_form import length
from rewardsmith.subsets.settings import PoolPlan
from rewardsmith.verifiers.maths import answers

_FEWEST_VOTES, _VOTE = 3, "majority vote"
# Such replies cannot stand in an item, and their answers are as good as any.
_STILL_VOTE = ("duplicate", length.TOO_SHORT)


class MathPlan(PoolPlan):
    verifier: ImportPath | None = None


def _answer(reply: Completion) -> str:
    return reply.text.removeprefix(reply.reasoning or "")


def _voters(prompt: Candidate) -> list[Completion]:
    return [
        reply
        for reply in prompt.completions or ()
        if not reply.drop or reply.drop.reason in _STILL_VOTE
    ]


def _rests_on_labels(prompt: Candidate) -> bool:
    return not prompt.gold and any(map(is_recorded, _voters(prompt)))


def _without_contradictions(replies: Sequence[Completion]) -> Iterator[Completion]:
    """Drops a reply that is recorded as wrong, yet ends on the answer of a right one."""
    right = _tallies([reply for reply in replies if reply.label == "right"])
    for reply in replies:
        answer = reply.label == "wrong" and not reply.drop and answers.final_answer(_answer(reply))
        if answer and any(answers.same_answer(known, answer) for known in right):
            evidence = f"{answer[:40]} is also the answer of a reply recorded as right"
            yield replace(reply, drop=Drop("labels_disagree", evidence))
        else:
            yield reply


def _tallies(replies: Sequence[Completion]) -> dict[str, int]:
    """Counts votes by final answer. Equal answers in other words count together."""
    votes: dict[str, int] = {}
    for answer in filter(None, (answers.final_answer(_answer(reply)) for reply in replies)):
        same = next((known for known in votes if answers.same_answer(known, answer)), answer)
        votes[same] = votes.get(same, 0) + 1
    return votes


def _winner(votes: dict[str, int], samples_left: int) -> str | None:
    """Finds an answer sure of over half the votes and twice the runner-up's, whatever follows."""
    first, second = sorted([*votes.values(), 0, 0], reverse=True)[:2]
    has_majority = 2 * first > sum(votes.values()) + samples_left
    if first >= _FEWEST_VOTES and has_majority and first >= 2 * (second + samples_left):
        return max(votes, key=votes.__getitem__)
    return None


class Math(PoolSubset):
    plan: MathPlan
    name = "Math"
    description = "One solution with the right final answer, against three with a wrong one."
    review_question = "Which reach the right final answer?"
    domains = ("math",)
    claims_rows_with = "gold"

    def describe(self, methods: str) -> str:
        caveat = " A vote is wrong where most samples share a mistake." if _VOTE in methods else ""
        return f"{self.description} The steps are not checked.{caveat}"

    def code_version(self) -> object:
        return self.plan.verifier and user_calls.version(self.plan.verifier, self.context.folder)

    def pose(self, prompt: Candidate) -> Candidate:
        gold = prompt.gold
        if gold and not self.plan.verifier and not (gold := answers.gold_answer(gold)):
            return replace(prompt, drop=Drop("unusable_gold", str(prompt.gold)[-80:]))
        return replace(prompt, gold=gold)

    def rounds(self, prompt: Candidate) -> Iterator[tuple[ChatModel, range]]:
        """Has the models take turns, as one that solves a problem tends to solve it every time."""
        if _rests_on_labels(prompt):
            return iter(())  # Nothing could label a new reply.
        return iter(sorted(super().rounds(prompt), key=lambda round: round[1].start))

    async def sample(self, prompt: Candidate, model: ChatModel, numbers: range) -> list[Completion]:
        """Asks for a boxed answer, which is read far more surely than one in prose."""
        asked = model if self.plan.verifier else steered(model, template("box_the_answer"))
        return await super().sample(prompt, asked, numbers)

    def _check(self, gold: str, reply: Completion, method: str) -> Completion:
        if path := self.plan.verifier:
            check = user_code.imported(path, self.context.folder)
            return verified(reply, user_calls.verdict(path, check, gold, _answer(reply)), method)
        return verified(reply, answers.check_answer(gold, _answer(reply)), method)

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        return self._check(prompt.gold, reply, "gold answer") if prompt.gold else reply

    def settle(self, prompt: Candidate, samples_left: int) -> Candidate:
        """Holds a vote, if the prompt has neither a gold answer nor recorded labels."""
        replies = prompt.completions or ()
        if prompt.gold:
            return prompt
        if _rests_on_labels(prompt):
            return replace(prompt, completions=tuple(_without_contradictions(replies)))
        votes = _tallies(_voters(prompt))
        if (gold := _winner(votes, samples_left)) is None:
            counts = ", ".join(map(str, sorted(votes.values(), reverse=True))) or "none"
            return replace(prompt, drop=Drop("no_majority", f"votes: {counts}"))
        checked = (reply if reply.drop else self._check(gold, reply, _VOTE) for reply in replies)
        return replace(prompt, gold=gold, completions=tuple(checked))
