"""Precise IF: one reply that obeys a checkable constraint, against three that break it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Annotated

from pydantic import Field, JsonValue

from rewardsmith.errors import InputError, choices
from rewardsmith.models import user_code
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.schemas.settings import Settings
from rewardsmith.schemas.values import ImportPath, Words
from rewardsmith.subsets import user_calls
from rewardsmith.subsets.base import PoolSubset, is_recorded, verified
from rewardsmith.subsets.precise_if import constraints
from rewardsmith.subsets.precise_if.constraints import Wording
from rewardsmith.subsets.precise_if.evasions import is_an_answer
from rewardsmith.subsets.settings import PoolPlan
from rewardsmith.text.hashing import Draws
from rewardsmith.verifiers.instructions import checks


class CustomConstraint(Settings):
    use: ImportPath
    wording: Words
    arguments: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = {}


class PreciseIfPlan(PoolPlan):
    mix_models: bool = False
    constraints: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    verifiers: dict[str, CustomConstraint] = {}


class PreciseIf(PoolSubset):
    plan: PreciseIfPlan
    name = "Precise IF"
    description = (
        "One reply that obeys the prompt's constraints, against three that break one. The "
        "label speaks of those alone: the chosen reply need not be the best in other ways."
    )
    review_question = "Which obey every constraint of the prompt?"
    domains = ("factual", "advice", "writing")  # constraints on wording suit no code or sums
    claims_rows_with = "instructions"

    @cached_property
    def _wordings(self) -> dict[str, Wording]:
        custom = {id: Wording(c.wording, c.arguments) for id, c in self.plan.verifiers.items()}
        return {**constraints.catalogue(), **custom}

    def check(self) -> None:
        key = f"subsets.{self.context.name}"
        for id, custom in self.plan.verifiers.items():
            if id in checks.VERIFIERS:
                raise InputError(f"{key}.verifiers: '{id}' is built in. Give yours another id.")
            arguments = {name: values[0] for name, values in custom.arguments.items()}
            constraints.worded(id, self._wordings[id], arguments)
        for id in self.plan.constraints or ():
            if id not in self._wordings:
                advice = choices(id, self._wordings)
                raise InputError(f"{key}.constraints: unknown '{id}'. {advice}")

    def code_version(self) -> object:
        return [
            user_calls.version(c.use, self.context.folder) for c in self.plan.verifiers.values()
        ]

    def pose(self, prompt: Candidate) -> Candidate:
        """Appends a constraint, unless the prompt came with its own."""
        if prompt.instructions:
            return prompt
        ids = self.plan.constraints or (*constraints.original_ids(), *self.plan.verifiers)
        draws = Draws(self.context.seed, prompt.id, "constraint")
        wordings = {id: self._wordings[id] for id in ids}
        if not (posed := constraints.pose(prompt.text, wordings, draws)):
            return replace(prompt, drop=Drop("no_fitting_constraint"))
        return replace(prompt, posed=posed[0], instructions=(posed[1],))

    def _unverifiable(self, prompt: Candidate) -> str | None:
        built_in = [i for i in prompt.instructions or () if i.id not in self.plan.verifiers]
        try:
            checks.label("a trial reply", built_in)
        except InputError as error:
            return str(error).partition(". ")[0]
        return None

    async def prepare(self, prompt: Candidate) -> Candidate:
        """Drops a prompt that has neither a verifier nor recorded labels, before any call."""
        problem = self._unverifiable(prompt)
        if problem and not any(is_recorded(reply) for reply in prompt.completions or ()):
            return replace(prompt, drop=Drop("cannot_verify", problem))
        return prompt

    def rounds(self, prompt: Candidate) -> Iterator[tuple[ChatModel, range]]:
        return iter(()) if self._unverifiable(prompt) else super().rounds(prompt)

    def fault(self, prompt: Candidate, reply: Completion) -> str | None:
        assert prompt.instructions
        asked = prompt.text, prompt.posed, prompt.instructions[0]
        return None if is_an_answer(*asked, reply.text) else "not_an_answer"

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        if self._unverifiable(prompt):
            return reply
        custom = {
            id: partial(user_calls.verdict, c.use, user_code.imported(c.use, self.context.folder))
            for id, c in self.plan.verifiers.items()
        }
        return verified(reply, checks.label(reply.text, prompt.instructions or (), custom))
