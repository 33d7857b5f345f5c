"""Plans how sources are read, for builds and audits alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rewardsmith.schemas.manifest import InputFile, InputRecord
from rewardsmith.schemas.source import Source
from rewardsmith.sources import pieces
from rewardsmith.sources.extract import Wanted
from rewardsmith.sources.locate import Location, locate
from rewardsmith.sources.pieces import Piece, Plan
from rewardsmith.sources.reader import open_input
from rewardsmith.storage import files


@dataclass(frozen=True)
class Staging:
    """Where the inputs go that workers cannot read in place."""

    folder: str
    workers_share_disk: bool = True

    def reaches(self, url: str) -> bool:
        """Says whether the workers can be relied on to open a URL themselves."""
        is_ours = url.startswith("memory:") or (files.is_local(url) and not self.workers_share_disk)
        return not is_ours


@dataclass(frozen=True)
class Inputs:
    plans: list[Plan]
    passed_over: list[str]
    companions: list[Location]

    def fingerprint(self) -> list[tuple[str, list[int]]]:
        return [(plan.fingerprint, [piece.rows for piece in plan.pieces]) for plan in self.plans]

    def warnings(self) -> list[str]:
        return [text for plan in self.plans for text in plan.input.warnings()]

    def without_replies(self) -> list[str]:
        """Lists the files in whose first rows no reply was found."""
        return [plan.input.location.name for plan in self.plans if not _has_replies(plan)]

    def records(self, role: str) -> list[InputRecord]:
        found: dict[tuple[object, ...], InputRecord] = {}
        for plan in self.plans:
            location = plan.input.location
            terms = location.source.model_dump(include={"license", "credit", "redistribute"})
            blank = InputRecord(name=location.source.label, role=role, files=[], **terms)
            found.setdefault((blank.name, *terms.values()), blank).files.append(
                InputFile(name=location.relative, digest=plan.digest, rows=plan.rows)
            )
        return list(found.values())

    def batches(self, rows: int | None = None) -> list[Piece]:
        return [piece for plan in self.plans for piece in plan.pieces]


def _has_replies(plan: Plan) -> bool:
    table = plan.pieces[0].read()
    if "completions" in table.column_names:
        return bool(table["completions"].null_count < len(table))
    return "assistant" in table["strings"].combine_chunks().flatten().field("role").to_pylist()


def plan_inputs(
    sources: Sequence[Source],
    staging: Staging,
    *,
    base: str | None = None,
    dates: bool = False,
    wanted: Wanted = "prompts",
    limit: int | None = None,
    unless: Callable[[str], bool] = lambda url: False,
) -> Inputs:
    """Cuts sources into pieces.

    `limit` caps the rows of each source. A file whose URL passes `unless` is no input.
    """
    inputs = Inputs([], [], [])
    seen: set[tuple[str | None, ...]] = set()

    def is_input(location: Location) -> bool:
        source = location.source
        identity = (*location.identity, source.response_field, source.model_field, source.model)
        is_new = identity not in seen and not unless(location.url)
        seen.add(identity)
        return is_new

    for source in sources:
        listing, left = locate(source, base), limit
        inputs.passed_over.extend(
            location.name for location in filter(is_input, listing.passed_over)
        )
        inputs.companions.extend(filter(is_input, listing.companions))
        for location in filter(is_input, listing.found):
            if left == 0:
                break
            opened = open_input(location, dates=dates, wanted=wanted)
            plan = pieces.plan(
                opened,
                staging.folder,
                in_place=staging.reaches(location.url),
                limit=left,
            )
            inputs.plans.append(plan)
            left = None if left is None else left - plan.rows
    return inputs
