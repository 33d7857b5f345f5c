"""A subset of the user's own: a class that the recipe names by import path."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

from pydantic import JsonValue

from rewardsmith.errors import InputError
from rewardsmith.models import guard
from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.schemas.statistics import CallLoad
from rewardsmith.schemas.values import ImportPath
from rewardsmith.subsets import imports, verdicts
from rewardsmith.subsets.base import PoolSubset, verified
from rewardsmith.subsets.settings import JudgedPlan


class CustomPlan(JudgedPlan):
    use: ImportPath
    options: dict[str, JsonValue] = {}


@dataclass(frozen=True)
class CustomSubset(PoolSubset[CustomPlan]):
    settings = CustomPlan

    def __post_init__(self) -> None:
        rules, use = self._rules(), self.plan.use
        if hasattr(rules, "verify") == hasattr(rules, "rubric"):
            raise InputError(f"{use} needs either a `verify` method or a `rubric`. Give it one.")
        if hasattr(rules, "rubric") and self.context.generators and not self.context.judges:
            raise InputError(f"{use} has a rubric, which needs a judge. List one under `judges`.")

    def _rules(self) -> Any:
        """Made where it is used, so that the user's object never has to be pickled."""
        if "_made" not in vars(self):
            made = imports.imported(self.plan.use, self.context.folder)
            vars(self)["_made"] = imports.called(self.plan.use, made, **self.plan.options)
        return vars(self)["_made"]

    def __getstate__(self) -> dict[str, Any]:
        return {"plan": self.plan, "context": self.context}

    def describe(self, methods: str) -> str:
        return " ".join((inspect.getdoc(self._rules()) or "A subset of the author's own.").split())

    def code_version(self) -> object:
        return imports.version(self.plan.use, self.context.folder)

    def pose(self, prompt: Candidate) -> Candidate:
        posed = imports.called(self.plan.use, getattr(self._rules(), "pose", str), prompt.text)
        if not isinstance(posed, str | None):
            raise InputError(f"{self.plan.use}.pose returned {posed!r:.40}. Return text, or None.")
        return replace(prompt, posed=posed) if posed else replace(prompt, drop=Drop("not_posed"))

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        rules, posed = self._rules(), prompt.posed
        if hasattr(rules, "verify"):
            verdict = imports.verdict(self.plan.use, rules.verify, posed, reply.text)
            return verified(reply, verdict, "code verifier")
        question = verdicts.template(
            "rubric",
            prompt=guard.shown(posed),
            reply=guard.shown(reply.text),
            rubric=rules.rubric,
        )
        judges = self.context.judges
        return await verdicts.label(reply, judges, question, {"RIGHT": "right", "WRONG": "wrong"})

    def loads(self) -> list[CallLoad]:
        is_judged = hasattr(self._rules(), "rubric")
        return [load for load in super().loads() if is_judged or load.role != "judge"]
