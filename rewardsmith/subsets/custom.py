"""Loads a subset of the user's own: a class that the recipe names by import path."""

import inspect
from dataclasses import replace
from typing import Any

from pydantic import JsonValue, ValidationError

from rewardsmith.errors import InputError
from rewardsmith.models import user_code
from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.schemas.settings import describe
from rewardsmith.schemas.values import ImportPath
from rewardsmith.subsets import user_calls
from rewardsmith.subsets.base import Context, PoolSubset, Subset, verified
from rewardsmith.subsets.settings import JudgedPlan, Plan


class CustomPlan(JudgedPlan):
    use: ImportPath
    options: dict[str, JsonValue] = {}

    @property
    def draws_prompts(self) -> bool:
        """Reading a recipe runs no code, so `sources: []` has to say that it takes no prompts."""
        return self.sources != ()


class PlainClass(PoolSubset):
    """Adapts a class that works on plain text, with `verify` or `rubric`, and perhaps `pose`."""

    plan: CustomPlan

    def __init__(self, plan: CustomPlan, context: Context) -> None:
        rules = user_code.imported(plan.use, context.folder)
        self._rules = rules = user_calls.called(plan.use, rules, **plan.options)
        if hasattr(rules, "verify") == hasattr(rules, "rubric"):
            raise InputError(f"{plan.use} needs either a `verify` method or a `rubric`. Give one.")
        self.needs_judge = hasattr(rules, "rubric")
        self.description = " ".join((inspect.getdoc(rules) or self.description).split())
        super().__init__(plan, context if self.needs_judge else replace(context, judges=()))

    def pose(self, prompt: Candidate) -> Candidate:
        posed = user_calls.called(self.plan.use, getattr(self._rules, "pose", str), prompt.text)
        if not isinstance(posed, str | None):
            raise InputError(f"{self.plan.use}.pose returned {posed!r:.40}. Return text, or None.")
        return replace(prompt, posed=posed) if posed else replace(prompt, drop=Drop("not_posed"))

    async def label(self, prompt: Candidate, reply: Completion) -> Completion:
        if self.needs_judge:
            return await self.judged_by_rubric(prompt, reply, self._rules.rubric)
        verdict = user_calls.verdict(self.plan.use, self._rules.verify, prompt.posed, reply.text)
        return verified(reply, verdict)


def _settings(subclass: type[Subset], plan: CustomPlan, name: str) -> Plan:
    """Validates the recipe's keys, with those under `options`, as the subclass's own settings."""
    unused = {"use", "options"} if plan.draws_prompts else {"use", "options", "sources"}
    given = plan.model_dump(exclude_unset=True, exclude=unused)
    if shared := plan.options.keys() & CustomPlan.model_fields.keys():
        raise InputError(f"subsets.{name}.options: move `{min(shared)}` up, beside `use`.")
    try:
        settings = subclass.plan_class().model_validate(given | plan.options)
    except ValidationError as error:
        raise InputError(f"subsets.{name}: {describe(error)}") from error
    if settings.chat_models():  # its server's address would be published as it is written
        raise InputError(f"subsets.{name}.options cannot name a model. Use the recipe's `judges`.")
    return settings


def load(plan: CustomPlan, context: Context) -> Subset:
    """Makes the subset that `plan.use` names, which is a subclass of `Subset` or a plain class."""
    named = user_code.imported(plan.use, context.folder)
    is_subclass = isinstance(named, type) and issubclass(named, Subset)
    parent: Any = named if is_subclass else PlainClass
    if issubclass(parent, PoolSubset) != plan.draws_prompts:
        remedy = "takes no prompts. Add" if plan.draws_prompts else "needs prompts. Remove"
        raise InputError(f"{context.name} {remedy} `sources: []`.")
    settings = _settings(named, plan, context.name) if is_subclass else plan

    class Imported(parent):
        def code_version(self) -> object:
            version = user_calls.version(plan.use, context.folder)
            return [plan.use, version, super().code_version()] if is_subclass else version

        def __reduce__(self) -> tuple[Any, ...]:
            """Has a worker load it afresh, so that nothing of the user's is pickled."""
            return load, (plan, context)

    Imported.__name__ = parent.__name__
    judges = context.judges if isinstance(settings, JudgedPlan) else ()
    subset: Subset = user_calls.called(
        plan.use, Imported, settings, replace(context, judges=judges)
    )
    return subset
