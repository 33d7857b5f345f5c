"""The stages that make items: from the pool of prompts, and from subsets' own questions."""

import re
from collections.abc import Callable
from dataclasses import replace

from rewardsmith.builds import quotas
from rewardsmith.builds.state import Build
from rewardsmith.curation import duplicates, screen
from rewardsmith.curation.shortlist import NOT_SHORTLISTED
from rewardsmith.pipelines.stages.stage import (
    BATCH_API_ROWS,
    ENCODER_ROWS,
    USED,
    Stage,
    leak_check,
    rows_for,
    used_before,
    withdrawals,
)
from rewardsmith.release import splits
from rewardsmith.schemas.manifest import PROMPTS, QUESTIONS, RECORDED
from rewardsmith.schemas.records import Candidate, Drop
from rewardsmith.storage.ledger import BALANCE
from rewardsmith.storage.shards import Output
from rewardsmith.subsets.base import Subsets
from rewardsmith.subsets.recorded import recorded_as
from rewardsmith.text.hashing import text_id
from rewardsmith.transforms.assemble import Assemble, Balance
from rewardsmith.transforms.curate import Annotate, Curate, Pose, Select, Shortlist
from rewardsmith.transforms.deduplicate import DeduplicatePrompts
from rewardsmith.transforms.generate import FindNeighbours, Generate, ImportCompletions
from rewardsmith.transforms.ingest import Exclude, Identify, KeepAnswersTo
from rewardsmith.transforms.regroup import Decide

# Prompts per batch. A server's slots drain at the end of each, so its batches are long.
_SERVER_ROWS, _IN_PROCESS_ROWS = 2000, 128


def from_pool(build: Build) -> list[Stage]:
    subsets = build.resources.pool_subsets
    if not subsets:
        return []
    return [*_prompts(build), *_replies(build), *_items(build, subsets, PROMPTS, "", quotas.items)]


def _duplicate_rules(build: Build) -> duplicates.Rules:
    rules, own = build.recipe.curation, build.recipe.curation.by_source
    answering = {plan.input.file.url for plan in build.resources.recorded.plans}
    files = (plan.input.file for plan in build.resources.sources.plans)
    return duplicates.Rules(
        rules.near_duplicate,
        rules.max_per_template,
        keeps_near_copies={source for source in own if not own[source].near_duplicate},
        keeps_templates={source for source in own if not own[source].max_per_template},
        has_replies={file.source.label for file in files if file.url in answering},
    )


def _prompts(build: Build) -> list[Stage]:
    """Lists the stages from the sources to each subset's prompts."""
    recipe, resources = build.recipe, build.resources
    rules, needs, client = recipe.curation, resources.needs, resources.client
    # Left out early, so that others take their places.
    withdrawn = Exclude(build.base.withdrawn() if build.base else {})
    deduplicate = DeduplicatePrompts(_duplicate_rules(build))

    def shortlist(_: Output) -> Decide:
        subsets = {name: s for name, s in resources.pool_subsets.items() if needs[name].previews}
        recorded = build.chain(RECORDED)[-1].batches() if subsets else []
        draw = Shortlist(needs, rules.shortlist, recipe.seed, subsets, recorded)
        return Decide(draw, NOT_SHORTLISTED)

    def separate(selected: Output) -> Exclude:
        texts = splits.split_texts(selected.records(Candidate), recipe.dev_share)
        return Exclude(splits.in_other_split(texts, build.settled()))

    has_logs = bool(resources.recorded.plans)
    select = [Decide(Select(rules, client, needs)), Pose(resources.pool_subsets)]
    # A prompt takes one short call here, so a batch can hold as many as the API takes.
    annotated = 5 * BATCH_API_ROWS if client.uses_batch_api(rules.judges()) else ENCODER_ROWS
    return [
        Stage("ingest", PROMPTS, [Identify(rules.private == "mask")], inputs=resources.sources),
        Stage("deduplicate", PROMPTS, [deduplicate], context=[USED, "inherit"]),
        Stage("curate", PROMPTS, [Curate(rules), withdrawn]),
        leak_check(build, "decontaminate", PROMPTS, recipe.decontamination.mode),
        # Answers are never masked, so neither are the prompts that come with them.
        Stage("ingest_recorded", RECORDED, [Identify()] * has_logs, inputs=resources.recorded),
        Stage("shortlist", PROMPTS, [shortlist]),
        Stage("annotate", PROMPTS, [Annotate(rules, client)], batch_rows=annotated),
        Stage("select", PROMPTS, select),
        leak_check(build, "recheck", PROMPTS),
        Stage("separate", PROMPTS, [separate], quota=quotas.prompts),
    ]


def _replies(build: Build) -> list[Stage]:
    """Lists the stages that give each selected prompt its labelled replies."""
    resources, subsets = build.resources, build.resources.pool_subsets
    related = {name: subset for name, subset in subsets.items() if subset.needs_neighbours}
    neighbours = Decide(FindNeighbours(related, build.recipe.dev_share))
    has_logs, generate = bool(resources.recorded.plans), Generate(resources.client, subsets)
    fits_prompts = any(getattr(subset, "fits", False) for subset in subsets.values())
    is_served = all(load.model.is_remote for load in generate.loads())

    def match(_: Output) -> KeepAnswersTo:
        selected = build.chain(PROMPTS)[-1].records(Candidate)
        return KeepAnswersTo({text_id(recorded_as(prompt)) for prompt in selected})

    def logged(_: Output) -> ImportCompletions:
        ignored = {name: need.ignores for name, need in resources.needs.items()}
        return ImportCompletions(build.chain(RECORDED)[-1].batches() if has_logs else [], ignored)

    return [
        Stage("neighbours", PROMPTS, [neighbours] if related else []),
        Stage("match_recorded", RECORDED, [match] * has_logs),
        Stage(
            "generate",
            PROMPTS,
            [logged, generate],
            batch_rows=rows_for(generate, _SERVER_ROWS if is_served else _IN_PROCESS_ROWS),
            parts="replies",
        ),
        # A constraint that is fitted to the replies changes the prompt after `recheck`.
        *([leak_check(build, "recheck_fitted", PROMPTS)] if fits_prompts else []),
    ]


def _items(
    build: Build, subsets: Subsets, unit: str, suffix: str, quota: Callable[[Build, Output], None]
) -> list[Stage]:
    """Lists the stages from labelled replies to finished items."""
    assemble = Assemble(build.resources.client, subsets)
    return [
        Stage(f"assemble{suffix}", unit, [assemble], batch_rows=rows_for(assemble, None)),
        Stage(f"{BALANCE}{suffix}", unit, [Decide(Balance.of(subsets, build.recipe.seed))]),
        Stage(f"review{suffix}", unit, [withdrawals(build)], quota=quota),
    ]


def from_questions(build: Build) -> list[Stage]:
    """Lists the stages of the subsets that bring their own questions, named after them."""
    subsets, questions = build.resources.question_subsets, build.resources.questions
    if not subsets:
        return []
    suffix = re.sub(r"\W+", "_", "_".join(["", *subsets])).lower()

    def posed() -> list[Candidate]:
        texts = splits.split_texts(questions, build.recipe.dev_share)
        drops = splits.in_other_split(texts, build.settled()) | used_before(build)
        return [replace(row, drop=_private_data(row) or drops.get(row.id)) for row in questions]

    return [
        Stage(f"pose{suffix}", QUESTIONS, rows=posed),
        leak_check(build, f"recheck{suffix}", QUESTIONS),
        *_items(build, subsets, QUESTIONS, suffix, quotas.questions),
    ]


def _private_data(question: Candidate) -> Drop | None:
    replies = (reply.text for reply in question.completions or ())
    return screen.private_data("\n".join((question.text, *(question.later_turns or ()), *replies)))
