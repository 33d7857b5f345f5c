"""Loading evals, and storing their texts where workers can build an index from them."""

import ast
import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from rewardsmith.decontam import presets
from rewardsmith.errors import InputError
from rewardsmith.schemas import arrow
from rewardsmith.schemas.manifest import InputFile, InputRecord
from rewardsmith.schemas.records import Prompt, Reference
from rewardsmith.schemas.source import Source, stem
from rewardsmith.sources import pieces
from rewardsmith.sources.changes import Version
from rewardsmith.sources.extract import UNREADABLE
from rewardsmith.sources.locate import Location, locate
from rewardsmith.sources.places import place
from rewardsmith.sources.reader import open_input
from rewardsmith.storage import files, sealed
from rewardsmith.storage.work import WorkFolder
from rewardsmith.text.hashing import digest

_BYTES_LITERAL = re.compile(r"""b(['"])(?:(?!\1)[^\\]|\\[\\'"nrt]|\\x[0-9a-f]{2})*\1\s*""")


@dataclass(frozen=True)
class Evals:
    references: list[Reference]
    records: list[InputRecord]
    warnings: list[str]

    def store(self, work: WorkFolder) -> str:
        """The URL of a table that is named after its content."""
        name = digest([(r.eval, r.id, r.text) for r in self.references])[:24]
        url = work.path("indexes", f"{name}.parquet")
        table, held = arrow.to_table(Reference, self.references), sealed.read_table(url, None)
        if held is None or not held.equals(table):
            files.write_table(url, table)
        return url


def stored(url: str) -> list[Reference]:
    return arrow.from_table(Reference, files.read_table(url))


def plain(text: str) -> str:
    """What `b'...'` stands for. A loader that yields bytes for a string column stores those."""
    if _BYTES_LITERAL.fullmatch(text):
        with suppress(SyntaxError, ValueError):
            return str(ast.literal_eval(text.strip()).decode())
    return text


def expand(source: Source, base: str | None) -> Sequence[Source]:
    is_preset = presets.is_name(source.path) and not files.exists(files.absolute(source.path, base))
    return presets.named(source.path) if is_preset else [source]


def _ids(rows: list[tuple[str, str, list[str]]]) -> list[str]:
    """From (id, place, texts). Different items under one id, as in joined files, are told apart."""
    items = defaultdict(set)
    for id, _, texts in rows:
        items[id].add(tuple(texts))
    return [id if len(items[id]) == 1 else f"{id} (row {at})" for id, at, _ in rows]


def _groups(source: Source, base: str | None, warnings: list[str]) -> dict[str, list[Location]]:
    """Each file of a folder or glob is an eval of its own, unless the source names the whole."""
    listing = locate(presets.unpacked(source), base)
    warnings += (
        f"{other.name} was not read, because its name does not look like data."
        for other in listing.passed_over
    )
    groups: dict[str, list[Location]] = {}
    for location in listing.found:
        is_part = source.name or source.on_hub or listing.is_one_data_set
        folder = location.relative.removesuffix(files.basename(location.relative))
        name = re.sub(r"-\d{5}-of-\d{5}$", "", folder + stem(location.relative))
        groups.setdefault(source.label if is_part else name, []).append(location)
    return groups


def _read(
    name: str, locations: list[Location], warnings: list[str]
) -> tuple[list[Reference], InputRecord]:
    items: list[tuple[str, str, list[str]]] = []
    records = []
    for location in locations:
        opened = open_input(location)
        prefix = f"{location.relative}:" if len(locations) > 1 else ""
        warnings += opened.warnings()
        rows = blank = 0
        version = Version.of(location)
        for table in opened.tables(None):
            narrow = table.select(["text", "later_turns", "source_id", "row", "drop"])
            for i, row in enumerate(narrow.to_pylist()):
                if row["drop"] and row["drop"]["reason"] == UNREADABLE:
                    (prompt,) = arrow.from_table(Prompt, table.slice(i, 1))
                    raise InputError(
                        f"{place(prompt)}: {row['drop']['evidence']}. Correct that row: a leak of "
                        "an item that cannot be read would pass as clean."
                    )
                turns = map(plain, (row["text"], *(row["later_turns"] or ())))
                texts, at = [text for text in turns if text.strip()], f"{prefix}{row['row']}"
                items.append((row["source_id"] or at, at, texts))
                rows, blank = rows + 1, blank + (not texts)
        if blank == rows:
            raise InputError(f"{location.name} has no text to check against. Check its field.")
        if blank:
            warnings.append(
                f"{location.name}: {blank} of {rows} rows have no prompt, and cannot be checked "
                "against."
            )
        records.append(
            InputFile(name=location.relative, digest=pieces.content_digest(location), rows=rows)
        )
        version.require_same()
    references = [
        Reference(eval=name, id=id, text=text)
        for id, (_, _, texts) in zip(_ids(items), items, strict=True)
        for text in texts
    ]
    source = locations[0].source
    terms = source.model_dump(include={"license", "credit", "redistribute"})
    return references, InputRecord(name=name, role="eval", files=records, **terms)


def load(sources: Sequence[Source], base: str | None = None) -> Evals:
    """Every eval, or an error that names each one which cannot be read."""
    evals, problems, failed = Evals([], [], []), [], []
    seen: set[tuple[object, ...]] = set()
    for source in (part for given in sources for part in expand(given, base)):
        try:
            for name, locations in _groups(source, base, evals.warnings).items():
                identity = tuple(at.identity for at in locations)
                if identity in seen:
                    continue
                seen.add(identity)
                if name in {record.name for record in evals.records}:
                    name = _unused(locations[0], name, {record.name for record in evals.records})
                references, record = _read(name, locations, evals.warnings)
                evals.references.extend(references)
                evals.records.append(record)
        except InputError as error:
            problems.append(str(error))
            failed.append(source)
    if problems:
        heading = (
            f"{len(problems)} evals cannot be read, so nothing was checked:\n"
            if len(problems) > 1
            else ""
        )
        raise InputError(heading + "\n".join([*problems, *presets.ways_on(failed)]))
    if not evals.references:
        raise InputError("There is no eval to check against. Name at least one.")
    return evals


def _unused(location: Location, name: str, taken: set[str]) -> str:
    """Two files called `test.jsonl` are told apart by their folders."""
    options = itertools.chain(
        [f"{files.basename(files.parent(location.url))}/{name}"],
        (f"{name}-{n}" for n in itertools.count(2)),
    )
    return next(option for option in options if option not in taken)
