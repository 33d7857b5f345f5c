"""Loads evals as references. Anything that could hide one of their items is an error."""

import ast
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple

import pyarrow as pa

from rewardsmith.decontam import downloads, presets
from rewardsmith.decontam.downloads import Note
from rewardsmith.errors import InputError, RewardsmithError, RunInterrupted
from rewardsmith.schemas import arrow
from rewardsmith.schemas.manifest import InputFile, InputRecord
from rewardsmith.schemas.records import Reference
from rewardsmith.schemas.source import TERMS, Source, stem
from rewardsmith.sources.extract import UNREADABLE
from rewardsmith.sources.filters import FILTERED_OUT
from rewardsmith.sources.hub import revisions
from rewardsmith.sources.locate import Listing, Location
from rewardsmith.sources.raw import place_of
from rewardsmith.sources.reader import BATCH_ROWS, Input, open_input, require_rows
from rewardsmith.storage import files

_NEEDED_COLUMNS = ["text", "history", "later_turns", "source_id", "row", "line", "drop"]
# So many equal prompts are an instruction, with the items in another column.
_SAME_ROWS = 3
_LOOK_UPS_AT_ONCE = 32
_BYTES_LITERAL = re.compile(r"""b(['"])(?:(?!\1)[^\\]|\\[\\'"nrt]|\\x[0-9a-f]{2})*\1\s*""")


@dataclass
class References(Sequence[Reference]):
    """A list that is kept as an Arrow table, in a third of the memory that its objects take."""

    table: pa.Table = field(default_factory=lambda: arrow.to_table(Reference, []))

    def extend(self, more: Iterable[Reference]) -> None:
        self.table = pa.concat_tables([self.table, arrow.to_table(Reference, [*more])])

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, at: Any) -> Any:
        return Reference(**{name: self.table[name][at].as_py() for name in self.table.column_names})

    def __iter__(self) -> Iterator[Reference]:
        for batch in self.table.to_batches(BATCH_ROWS):
            yield from (Reference(**row) for row in batch.to_pylist())


@dataclass(frozen=True)
class Evals:
    references: References = field(default_factory=References)
    records: list[InputRecord] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def stored(url: str) -> list[Reference]:
    """Reads the references of an index in a work folder."""
    return arrow.from_table(Reference, files.read_table(url))


def plain(text: str) -> str:
    """Decodes `b'...'`, which a loader stores when it yields bytes for a column of strings."""
    if _BYTES_LITERAL.fullmatch(text):
        with suppress(SyntaxError, ValueError):
            return str(ast.literal_eval(text.strip()).decode())
    return text


def expand(source: Source, base: str | None) -> Sequence[Source]:
    """Returns a preset's evals, unless a file has that name. Any other source stays as it is."""
    is_preset = presets.is_name(source.path) and not files.exists(files.absolute(source.path, base))
    return presets.named(source.path) if is_preset else [source]


def _ids(rows: list[tuple[str, str, list[str]]]) -> list[str]:
    """Returns an id for each (id, position, texts). Different items never share one."""
    items = defaultdict(set)
    for id, _, texts in rows:
        items[id].add(tuple(texts))
    return [id if len(items[id]) == 1 else f"{id} (row {at})" for id, at, _ in rows]


def _groups(source: Source, listing: Listing, warnings: list[str]) -> dict[str, list[Location]]:
    """Groups files into evals: one for each file, unless the source is one data set or is named."""
    warnings += map(Location.passed_over_warning, listing.passed_over)
    require_rows([*map(open_input, listing.found)] if source.where else [])
    groups: dict[str, list[Location]] = {}
    for location in listing.found:
        is_part = source.name or source.on_hub or listing.is_data_set
        folder = location.relative.removesuffix(files.basename(location.relative))
        name = re.sub(r"-\d{5}-of-\d{5}$", "", folder + stem(location.relative))
        groups.setdefault(source.label if is_part else name, []).append(location)
    return groups


class Turns(NamedTuple):
    source_id: str | None
    texts: list[str]
    is_filtered_out: bool


def user_turns(opened: Input) -> Iterator[Turns]:
    """Yields all the user's turns of each row. Refuses a row that cannot be read."""
    for table in opened.tables():
        for row in table.select(_NEEDED_COLUMNS).to_pylist():
            if (reason := row["drop"] and row["drop"]["reason"]) == UNREADABLE:
                where = place_of(opened.file.name, row["line"], row["row"])
                raise InputError(
                    f"{where}: {row['drop']['evidence']}. Correct that row: a leak of "
                    "an item that cannot be read would pass as clean."
                )
            earlier = (turn["content"] for turn in row["history"] or () if turn["role"] == "user")
            turns = map(plain, (*earlier, row["text"], *(row["later_turns"] or ())))
            yield Turns(row["source_id"], [*filter(str.strip, turns)], reason == FILTERED_OUT)


def _read(
    name: str, locations: list[Location], warnings: list[str]
) -> tuple[list[Reference], InputRecord]:
    items: list[tuple[str, str, list[str]]] = []
    records = []
    for location in locations:
        opened = open_input(location)
        prefix = f"{location.relative}:" if len(locations) > 1 else ""
        warnings += opened.file.warnings()
        rows = blank = left_out = 0
        for number, (source_id, texts, is_filtered_out) in enumerate(user_turns(opened)):
            left_out += is_filtered_out
            if not is_filtered_out:
                items.append((source_id or f"{prefix}{number}", f"{prefix}{number}", texts))
                rows, blank = rows + 1, blank + (not texts)
        if left_out:
            warnings.append(
                f"{location.name}: `where` leaves out {left_out} of {left_out + rows} rows, so a "
                "leak of one of those would not be found."
            )
        if blank == rows and (rows or not left_out):
            raise InputError(f"{location.name} has no text to check against. Check its field.")
        if blank:
            warnings.append(
                f"{location.name}: {blank} of {rows} rows have no prompt, and cannot be checked "
                "against."
            )
        if rows >= _SAME_ROWS and len({tuple(texts) for _, _, texts in items[-rows:]}) == 1:
            warnings.append(f"Every row of {location.name} has the same prompt. Check its field.")
        file = InputFile(name=location.published_name, digest=location.content_digest(), rows=rows)
        if revisions.is_file(location.source):
            file.revision = location.source.revision
        records.append(file)
        opened.file.require_unchanged()
    references = [
        Reference(eval=name, id=id, text=text)
        for id, (_, _, texts) in zip(_ids(items), items, strict=True)
        for text in texts
    ]
    terms = locations[0].source.model_dump(include=TERMS)
    return references, InputRecord(name=name, role="eval", files=records, **terms)


def _require_none(failures: list[tuple[Source, RewardsmithError]]) -> None:
    """Raises one error that names every eval which cannot be read."""
    if failures:
        lines = [str(error) for _, error in failures]
        if len(lines) > 1:
            lines.insert(0, f"{len(lines)} evals cannot be read, so nothing was checked:")
        may_pass = all(isinstance(error, RunInterrupted) for _, error in failures)
        ways_on = presets.ways_on([source for source, _ in failures])
        raise (RunInterrupted if may_pass else InputError)("\n".join([*lines, *ways_on]))


def _pinned(sources: list[Source], base: str | None, warnings: list[str]) -> list[Source]:
    """Looks up every remote eval before any is downloaded, so that a gated one costs no wait."""
    remote = [at for at, source in enumerate(sources) if downloads.is_remote(source, base)]
    if not remote:
        return sources
    sources, failures, unconfirmed = [*sources], [], []
    # At once, so that an outage costs one round of retries and not one for each eval.
    with ThreadPool(min(len(remote), _LOOK_UPS_AT_ONCE)) as pool:
        answers = {at: pool.apply_async(downloads.pinned, [sources[at]]) for at in remote}
        for at, answer in answers.items():
            try:
                sources[at], is_unconfirmed = answer.get()
                unconfirmed += [sources[at].label] * is_unconfirmed
            except RewardsmithError as error:
                failures.append((sources[at], error))
    _require_none(failures)
    if unconfirmed:
        warnings.append(
            "These evals were read from the cache, as their server is down or out of reach, so a "
            f"leak of an item that was added since would not be found: {', '.join(unconfirmed)}."
        )
    return sources


def load(
    sources: Sequence[Source], base: str | None = None, note: Note = lambda text: None
) -> Evals:
    """Reads every eval, or raises an error that names each one which cannot be read."""
    evals = Evals()
    failures: list[tuple[Source, RewardsmithError]] = []
    seen: set[tuple[object, ...]] = set()
    parts = [part for given in sources for part in expand(given, base)]
    for source in _pinned(parts, base, evals.warnings):
        try:
            listing = downloads.listing_of(source, base, note)
            for name, locations in _groups(source, listing, evals.warnings).items():
                identity = tuple(at.identity for at in locations)
                if identity in seen:
                    continue
                seen.add(identity)
                unused = _unused(locations[0], name, {record.name for record in evals.records})
                references, record = _read(unused, locations, evals.warnings)
                evals.references.extend(references)
                evals.records.append(record)
        except (InputError, RunInterrupted) as error:
            failures.append((source, error))
            if isinstance(error, RunInterrupted):  # the others would meet the same fault
                break
    _require_none(failures)
    if not evals.references:
        raise InputError("There is no eval to check against. Name at least one.")
    evals.warnings.extend(presets.omissions(parts, {record.name for record in evals.records}))
    return evals


def _unused(location: Location, name: str, taken: set[str]) -> str:
    """Returns a free name. Two files called `test.jsonl` are told apart by their folders."""
    options = itertools.chain(
        [name, f"{files.basename(files.parent(location.url))}/{name}"],
        (f"{name}-{n}" for n in itertools.count(2)),
    )
    return next(option for option in options if option not in taken)
