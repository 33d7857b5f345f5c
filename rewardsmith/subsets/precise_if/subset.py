"""Precise IF: one reply that obeys a checkable constraint, against three that break it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field, JsonValue

from rewardsmith.errors import InputError, choices
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.schemas.settings import Settings
from rewardsmith.schemas.values import ImportPath, Words
from rewardsmith.subsets import imports
from rewardsmith.subsets.base import PoolSubset, is_recorded, verified
from rewardsmith.subsets.precise_if import constraints
from rewardsmith.subsets.precise_if.constraints import Wording
from rewardsmith.subsets.precise_if.evasions import is_an_answer
from rewardsmith.subsets.settings import PoolPlan
from rewardsmith.text.hashing import Draws
from rewardsmith.verifiers.instructions import checks


class OwnConstraint(Settings):
    use: ImportPath
    wording: Words
    arguments: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = {}


class PreciseIfPlan(PoolPlan):
    mix_models: bool = False
    constraints: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    verifiers: dict[str, OwnConstraint] = {}


@dataclass(frozen=True)
class PreciseIf(PoolSubset[PreciseIfPlan]):
    name, settings = "Precise IF", PreciseIfPlan
    review_question = "Which obey every constraint of the prompt?"
    domains = ("factual", "advice", "writing")
    """Constraints on wording make little sense for code or sums."""
    brings = "instructions"

    def __post_init__(self) -> None:
        key, known = f"subsets.{self.context.name}", self._wordings()
        for id, own in self.plan.verifiers.items():
            if id in checks.VERIFIERS:
                raise InputError(f"{key}.verifiers: '{id}' is built in. Give yours another id.")
            try:
                own.wording.format(**{name: values[0] for name, values in own.arguments.items()})
            except (LookupError, ValueError, AttributeError, TypeError) as error:
                raise InputError(
                    f"{key}.verifiers.{id}.wording: cannot fill in {error}. List it under "
                    "`arguments`, or write a plain brace twice."
                ) from error
        for id in self.plan.constraints or ():
            if id not in known:
                raise InputError(f"{key}.constraints: unknown '{id}'. {choices(id, known)}")

    def describe(self, methods: str) -> str:
        return (
            "One reply that obeys the prompt's constraints, against three that break one. The "
            "label speaks of those alone: the chosen reply need not be the best in other ways."
        )

    def code_version(self) -> object:
        return [
            imports.version(own.use, self.context.folder) for own in self.plan.verifiers.values()
        ]

    def _wordings(self) -> dict[str, Wording]:
        own = {id: Wording(one.wording, one.arguments) for id, one in self.plan.verifiers.items()}
        return {**constraints.catalogue(), **own}

    def _own_verifiers(self) -> dict[str, Callable[..., bool | None]]:
        folder = self.context.folder
        return {id: imports.imported(own.use, folder) for id, own in self.plan.verifiers.items()}

    def pose(self, prompt: Candidate) -> Candidate:
        """Append a constraint, unless the prompt came with its own."""
        if prompt.instructions:
            return prompt
        known = self._wordings()
        ids = self.plan.constraints or (*constraints.own_ids(), *self.plan.verifiers)
        draws = Draws(self.context.seed, prompt.id, "constraint")
        if not (posed := constraints.pose(prompt.text, {id: known[id] for id in ids}, draws)):
            return replace(prompt, drop=Drop("no_fitting_constraint"))
        return replace(prompt, posed=posed[0], instructions=(posed[1],))

    def _unverifiable(self, prompt: Candidate) -> str | None:
        built_in = [one for one in prompt.instructions or () if one.id not in self.plan.verifiers]
        try:
            checks.label("a trial reply", built_in)
        except InputError as error:
            return str(error).partition(". ")[0]
        return None

    async def prepare(self, prompt: Candidate) -> Candidate:
        """Without a verifier only recorded labels can serve, and no reply is worth paying for."""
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
        verdict = checks.label(reply.text, prompt.instructions or (), self._own_verifiers())
        return verified(reply, verdict, "code verifier")
