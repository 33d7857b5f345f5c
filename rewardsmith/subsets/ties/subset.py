"""Ties: a question with many right answers, paired with the same question narrowed to one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from rewardsmith.errors import InputError, choices
from rewardsmith.schemas.records import Candidate, Completion, Drop, Offer, Prompt
from rewardsmith.schemas.source import Source
from rewardsmith.sources.reader import Input
from rewardsmith.subsets import assembly
from rewardsmith.subsets.base import QuestionSubset
from rewardsmith.subsets.settings import Plan
from rewardsmith.subsets.ties import answer_sets
from rewardsmith.subsets.ties.answer_sets import AnswerSet, Supplied
from rewardsmith.subsets.ties.families import FAMILIES
from rewardsmith.text.hashing import Draws, draw, text_id

_MOST_CORRECT, _MOST_WRONG = 10, 12  # as in RewardBench 2's rows
_TRIES = 20  # for each question wanted, since a small family repeats itself


class TiesPlan(Plan):
    answer_sets: tuple[Source, ...] = ()
    families: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Ties(QuestionSubset[TiesPlan]):
    """Its questions and answers are given or computed, so it needs no prompts and no model."""

    name, settings = "Ties", TiesPlan
    items_per_prompt = 2

    def __post_init__(self) -> None:
        for name in self.plan.families or ():
            if name not in FAMILIES:
                raise InputError(
                    f"subsets.Ties.families: unknown '{name}'. {choices(name, FAMILIES)}"
                )

    def describe(self, methods: str) -> str:
        return (
            "Row `tied:N` asks a question with several right answers, and row `ref:N` narrows it "
            "to one. A scorer should put every right answer above every wrong one, and score the "
            "right ones alike."
        )

    def sources(self) -> Sequence[Source]:
        return self.plan.answer_sets

    def questions(self, inputs: Sequence[Input]) -> list[Candidate]:
        """The user's sets go first. Families make up the number, in turn."""
        supplied = [row for given in inputs for row in answer_sets.read(given)]
        ordered = sorted(
            supplied, key=lambda one: draw(self.context.seed, one.answers.prompt, "select")
        )
        unique: dict[str, Candidate] = {}
        for prompt in chain(map(self._supplied, ordered), self._computed()):
            unique.setdefault(prompt.id, prompt)
            if len(unique) == self.plan.prompts:
                break
        return list(unique.values())

    def _supplied(self, one: Supplied) -> Candidate:
        row = Prompt(text="", source=one.source, file=one.file, row=one.row, source_id=one.id)
        answer = Completion(
            text="", model=one.source, origin="supplied", labelled_by="supplied answer set"
        )
        return self._question(one.answers, row, answer)

    def _computed(self) -> Iterator[Candidate]:
        names = sorted(FAMILIES if self.plan.families is None else self.plan.families)
        turns = ((name, turn) for turn in range(_TRIES * self.plan.prompts) for name in names)
        answer = Completion(text="", model="code", origin="computed", labelled_by="computation")
        for name, turn in islice(turns, _TRIES * self.plan.prompts):
            answers = FAMILIES[name](Draws(self.context.seed, f"{name} {turn}", "family"))
            if len(answers.correct) > 1 and len(answers.wrong) >= assembly.REJECTED:
                row = Prompt(text="", source="families", file=name, row=turn, category=name)
                yield self._question(answers, row, answer)

    def _question(self, answers: AnswerSet, row: Prompt, answer: Completion) -> Candidate:
        """The narrowed question travels as a later turn, so the leak check reads it too."""
        id = text_id(answers.prompt)
        draws = Draws(self.context.seed, id, "answers")
        correct = draws.shuffled(answers.correct)[:_MOST_CORRECT]
        wrong = draws.shuffled(answers.wrong)[:_MOST_WRONG]
        replies = (
            replace(answer, text=answers.ref_correct, label="right", asked=answers.ref_prompt),
            *(replace(answer, text=text, label="right") for text in correct),
            *(replace(answer, text=text, label="wrong") for text in wrong),
        )
        row = replace(row, id=id, text=answers.prompt, later_turns=(answers.ref_prompt,))
        return Candidate(**vars(row), subset=self.context.name, posed=row.text, completions=replies)

    def offers(self, prompt: Candidate) -> list[Offer] | Drop:
        """Both rows have the first question's `prompt_id`, and so its split."""
        narrowed, *others = prompt.completions or ()
        right, wrong = (
            [one for one in others if one.label == label] for label in ("right", "wrong")
        )
        number = int(prompt.id[:12], 16)
        ref = assembly.make(
            replace(prompt, text=str(narrowed.asked), posed=str(narrowed.asked)), [narrowed], wrong
        )
        tied = assembly.make(prompt, right, wrong)
        return [Offer((replace(ref, id=f"ref:{number}"), replace(tied, id=f"tied:{number}")))]
