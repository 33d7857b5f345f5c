"""Plans how sources are read, for builds and audits alike, and writes their clean copies."""

import shutil
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rewardsmith.schemas.manifest import InputFile, InputRecord
from rewardsmith.schemas.marks import Marks
from rewardsmith.schemas.source import TERMS, Source
from rewardsmith.sources import formats, pieces
from rewardsmith.sources.extract import Wanted
from rewardsmith.sources.filters import FILTERED_OUT
from rewardsmith.sources.formats.streams import CODECS, DataFile
from rewardsmith.sources.locate import Location, locate
from rewardsmith.sources.pieces import Span, Staged
from rewardsmith.sources.reader import Input, open_input, require_rows
from rewardsmith.storage import files
from rewardsmith.storage.jobs import Job, Spread, in_turn
from rewardsmith.text.hashing import digest
from rewardsmith.version import CODE_DIGEST

_CHOOSE_REPLIES = {"response_field", "model_field", "model", "second_label", *Marks.model_fields}
_CHOOSE_REPLIES |= {"wrong_field", "corrected_field"}
# Bytes a second on one core, of a file that is only hashed or copied, and of one that is parsed.
_COPIED, _PARSED = 500e6, 10e6


@dataclass(frozen=True)
class Staging:
    """Where the inputs go that workers cannot read in place, and who reads whole files."""

    folder: str
    workers_share_disk: bool = True
    spread: Spread = in_turn

    def workers_can_open(self, url: str) -> bool:
        return self.workers_share_disk if files.is_local(url) else not url.startswith("memory:")

    def seconds_for(self, file: DataFile) -> float:
        """Estimates one pass over a file, or gives 0 if no worker can make it."""
        if file.snapshot or file.source.on_hub or not self.workers_can_open(file.url):
            return 0
        is_plain = file.container == "jsonl" and not file.compression
        return files.size(file.url) / (_COPIED if is_plain else _PARSED)


@dataclass(frozen=True)
class Plan:
    """An input with the pieces that it was cut into."""

    input: Input
    digest: str
    """The file's SHA-256, or a data set's commit."""
    limit: int | None = None
    pieces: Sequence[Span | Staged] = ()

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def _wanted(self) -> Iterator[pa.Table]:
        """Reads the rows that `where` keeps, from each piece that has any."""
        for piece in self.pieces:
            reasons = pc.struct_field((table := piece.read())["drop"], "reason").fill_null("")
            if len(table := table.filter(pc.not_equal(reasons, FILTERED_OUT))):
                yield table

    def wanted_rows(self) -> int:
        return sum(map(len, self._wanted())) if self.input.file.source.where else self.rows

    @property
    def fingerprint(self) -> str:
        given, file = self.input, self.input.file
        reading = file.source.model_dump(exclude={"path", *TERMS})
        reading |= {"label": file.source.label, "file": file.name}
        wanted = given.extractor.wanted
        return digest(CODE_DIGEST, self.digest, reading, given.date_field, wanted, self.limit)

    def has_replies(self) -> bool:
        """Says whether any reply was found in the first piece of which `where` keeps a row."""
        if (table := next(self._wanted(), None)) is None:
            return True
        if "completions" in table.column_names:
            return bool(table["completions"].null_count < len(table))
        return "assistant" in table["strings"].combine_chunks().flatten().field("role").to_pylist()

    def loses_labels(self) -> bool:
        """Says whether its first rows have labels for later turns than the one that is read."""
        source = self.input.file.source
        if not (
            source.grades and source.turn == "first" and self.input.extractor.wanted == "replies"
        ):
            return False
        for table in islice(self._wanted(), 1):
            longer = table["completions"].filter(table["later_turns"].is_valid())
            graded_by = pc.struct_field(pc.list_flatten(longer), "labelled_by")
            return len(longer) > 0 and graded_by.null_count == len(graded_by)
        return False

    def copy_without(self, gone: Set[int], target: str) -> None:
        """Copies the input without some of its rows, in its own format and compression."""
        file = self.input.file
        spans = [piece for piece in self.pieces if isinstance(piece, Span)]
        with files.open_write(target) as raw:
            try:
                if not (gone or file.container == "hub" or file.unread_sheets):
                    with replace(file, compression=None).open_bytes() as stream:
                        shutil.copyfileobj(stream, raw)
                elif spans and file.container == "jsonl":
                    with file.open_bytes() as stream:
                        pieces.copy_lines(spans, stream, gone, raw)
                elif file.compression:
                    with CODECS[file.compression](raw, "wb") as out:
                        formats.copy_without(file, gone, out)
                else:
                    formats.copy_without(file, gone, raw)
            finally:  # rows that were never checked must not pass as clean
                file.require_unchanged()


def plan_input(given: Input, staging: Staging, limit: int | None = None) -> Plan:
    """Cuts an input into pieces.

    A file that cannot be entered in the middle, or that the workers cannot open, is streamed once
    here, and its listed fields are staged.
    """
    file = given.file
    # A message depends on other rows, which hold the rest of its conversation.
    stand_alone = given.extractor.shape.kind != "message" and not given.links
    can_cut = limit is None and stand_alone and not file.compression
    in_place = can_cut and staging.workers_can_open(file.url)
    try:
        if in_place and file.newline == "\n" and file.encoding.startswith("utf-8"):
            spans, content = pieces.cut_lines(given)
            return Plan(given, content, pieces=spans)
        plan = Plan(given, file.content_digest(), limit)
        spans = pieces.cut_row_groups(given) if in_place and file.container == "parquet" else []
        folder = files.join(staging.folder, plan.fingerprint[:24])
        return replace(plan, pieces=spans or pieces.stage(given, folder, limit))
    finally:
        file.require_unchanged()


def _described(given: Input, staging: Staging) -> list[Any]:
    """Plans an input, and gives the plan as JSON values."""
    plan = plan_input(given, staging)
    cut = [{k: v for k, v in vars(piece).items() if k != "input"} for piece in plan.pieces]
    return [plan.digest, cut]


def _planned(inputs: Sequence[Input], staging: Staging) -> Iterator[Plan]:
    """Hashes and cuts whole files, on the workers where that pays."""
    alone = replace(staging, spread=in_turn)
    jobs = [Job(partial(_described, one, alone), staging.seconds_for(one.file)) for one in inputs]
    for given, (content, cut) in zip(inputs, staging.spread("read", jobs), strict=True):
        made = [Staged(**piece) if "url" in piece else Span(given, **piece) for piece in cut]
        yield Plan(given, content, pieces=made)


@dataclass(frozen=True)
class Inputs:
    """The planned files of some sources."""

    plans: list[Plan] = field(default_factory=list)
    passed_over: list[Location] = field(default_factory=list)
    companions: list[Location] = field(default_factory=list)

    def fingerprint(self) -> list[tuple[str, list[int]]]:
        return [(plan.fingerprint, [piece.rows for piece in plan.pieces]) for plan in self.plans]

    def warnings(self) -> list[str]:
        sheets = (text for plan in self.plans for text in plan.input.file.warnings())
        unlabelled = (
            f"{plan.input.file.name} has rows of several turns, whose labels grade the last reply "
            "and are not used. To use them, set `turn: last`."
            for plan in filter(Plan.loses_labels, self.plans)
        )
        return [*map(Location.passed_over_warning, self.passed_over), *sheets, *unlabelled]

    def without_replies(self) -> list[str]:
        """Lists the files in whose first rows no reply was found."""
        return [plan.input.file.name for plan in self.plans if not plan.has_replies()]

    def records(self, role: str) -> list[InputRecord]:
        found: dict[tuple[object, ...], InputRecord] = {}
        for plan in self.plans:
            file = plan.input.file
            terms = file.source.model_dump(include=TERMS)
            blank = InputRecord(name=file.source.label, role=role, files=[], **terms)
            found.setdefault((blank.name, *terms.values()), blank).files.append(
                InputFile(name=file.published_name, digest=plan.digest, rows=plan.rows)
            )
        return list(found.values())

    def batches(self, rows: int | None = None) -> list[Span | Staged]:
        return [piece for plan in self.plans for piece in plan.pieces]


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

    `limit` caps the rows that each source keeps. A file whose URL passes `unless` is no input.
    """
    inputs, seen = Inputs(), set[tuple[object, ...]]()

    def is_input(location: Location) -> bool:
        source = location.source
        replies = source.model_dump_json(include=_CHOOSE_REPLIES)
        identity = (*location.identity, replies)
        is_new = identity not in seen and not unless(location.url)
        seen.add(identity)
        return is_new

    whole: list[Input] = []
    for source in sources:
        listing, left, opened = locate(source, base), limit, []
        inputs.passed_over.extend(filter(is_input, listing.passed_over))
        inputs.companions.extend(filter(is_input, listing.companions))
        for location in filter(is_input, listing.found):
            if left == 0:
                break
            opened.append(given := open_input(location, dates=dates, wanted=wanted))
            if left is None:
                whole.append(given)
            else:
                inputs.plans.append(plan := plan_input(given, staging, left))
                left -= plan.wanted_rows()
        require_rows(opened)
    inputs.plans.extend(_planned(whole, staging))
    return inputs
