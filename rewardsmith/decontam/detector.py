"""Runs the checks for leaks over texts, for audits, builds and Python callers alike."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, get_args

import pyarrow as pa

from rewardsmith.decontam import catalogue, classifier, presets
from rewardsmith.decontam.catalogue import Catalogue
from rewardsmith.decontam.copies import CopyCheck
from rewardsmith.decontam.cores import Cores
from rewardsmith.decontam.corpus import Evidence
from rewardsmith.decontam.references import load, plain, user_turns
from rewardsmith.decontam.semantic import SemanticCheck
from rewardsmith.decontam.templates import COMMON
from rewardsmith.errors import InputError, choices
from rewardsmith.models import hub
from rewardsmith.schemas.in_memory import COLUMN_KINDS, holds_rows, table_kind
from rewardsmith.schemas.policy import Mode, Policy
from rewardsmith.schemas.records import Match, Reference
from rewardsmith.schemas.settings import validated
from rewardsmith.schemas.source import Source, is_input
from rewardsmith.sources.locate import locate
from rewardsmith.sources.reader import open_input
from rewardsmith.text import spelling
from rewardsmith.text.repair import repaired

_SEMANTIC_BATCH = 2000
_PLACE = re.compile(
    r"(hf:|\w+://)\S+|\S+\.(jsonl?|csv|tsv|txt|xlsx|parquet|arrow|gz|zst)(#\S+)?|\S+/\*?"
)


@dataclass(frozen=True)
class Findings:
    evidence: dict[int, list[Match]]
    """By the text's position. No verdicts yet."""
    minhashed: set[int]
    embedded: set[int]
    calls: int
    """How many passages and references went to an encoder."""


def check_mode(mode: str) -> None:
    if mode not in get_args(Mode):
        raise InputError(f"Unknown mode '{mode}'. {choices(mode, get_args(Mode))}")


def revisions() -> dict[str, str]:
    """Returns the commit of each encoder."""
    return {name: hub.resolve_revision(name) for name in classifier.fitted().revisions}


class Scanner:
    """Runs the checks over batches of texts. It knows no thresholds."""

    def __init__(self, known: Catalogue, cache_root: str | None = None) -> None:
        self._known, self._cache_root, self._copies = known, cache_root, CopyCheck(known)

    @cached_property
    def semantic(self) -> SemanticCheck:
        evals = [*map(self._known.evals.text, self._known.positions[self._known.starts[:-1]])]
        return SemanticCheck(Cores(self._known.corpus), evals, self._cache_root)

    def scan(self, given: Sequence[str] | pa.Array, mode: Mode) -> Findings:
        texts = spelling.as_array(given)
        lexical, minhashed = self._copies.find(texts)
        evidence, embedded, calls = list(lexical), set[int](), 0
        for start in range(0, 0 if mode == "lexical" else len(texts), _SEMANTIC_BATCH):
            part, before = range(len(texts))[start : start + _SEMANTIC_BATCH], self.semantic.calls
            known = [each._replace(text=each.text - start) for each in lexical if each.text in part]
            found, seen = self.semantic.find(
                texts[start : part.stop].to_pylist(), known, mode == "exhaustive"
            )
            evidence += (each._replace(text=each.text + start) for each in found)
            embedded.update(position + start for position in seen)
            calls += self.semantic.calls - before
        evidence = self._copies.heeding_symbols(evidence, texts)
        return Findings(self._matches(evidence), minhashed, embedded, calls)

    def _matches(self, evidence: Sequence[Evidence]) -> dict[int, list[Match]]:
        """Lists matches by text. An item's many repeats go only with its strongest evidence."""
        matches: dict[int, list[Match]] = defaultdict(list)
        ranked = sorted(evidence, key=lambda found: (found.score, -found.text))
        strongest = {found.entry: found for found in ranked}
        evals, ids = self._known.evals, self._known.ids

        @cache
        def fewer(item: int) -> list[int]:
            if len(every := self._known.references_of(item)) <= COMMON:
                return every
            return list({evals.text(at): at for at in reversed(every)}.values())

        for found in evidence:
            is_strongest = found is strongest[found.entry]
            for position in (self._known.references_of if is_strongest else fewer)(found.entry):
                matches[found.text].append(
                    Match(
                        eval=evals.text(position),
                        reference_id=ids.text(position),
                        reference=position,
                        kind=found.kind,
                        method=found.method,
                        score=round(found.score, 4),
                        turn=0,
                        prompt_start=found.text_span[0],
                        prompt_end=found.text_span[1],
                        reference_start=found.entry_span[0],
                        reference_end=found.entry_span[1],
                    )
                )
        return matches


def _entries(given: Iterable[Any], what: str) -> Source | list[str | Reference]:
    """Returns a source for a table or a list of rows, or else the texts in a list."""
    if isinstance(given, str | os.PathLike):
        raise InputError(f"Pass the {what} as a list of strings, not as one string or path.")
    if is_input(given) and table_kind(given) not in COLUMN_KINDS:
        return Source.parse(given)
    if not holds_rows(given):
        raise InputError(f"Pass the {what} as a list of strings, not as a {type(given).__name__}.")
    listed = given.to_pylist() if hasattr(given, "to_pylist") else list(given)
    if listed and all(isinstance(entry, Mapping) or holds_rows(entry) for entry in listed):
        return Source.parse(listed)
    for position, entry in enumerate(listed):
        if not isinstance(entry, str | Reference):
            raise InputError(
                f"Entry {position} of the {what} is {type(entry).__name__}. Pass strings."
            )
    names = [entry for entry in listed if isinstance(entry, str)]
    # Among real texts one may well be an address, or a word that is also the name of a folder.
    places = names if all(map(_names_a_place, names)) else [*filter(os.path.isfile, names)]
    if places and (what == "references" or len(places) == len(listed)):
        raise InputError(
            f"'{places[0]}' names a file or a data set, and a Detector takes the {what} "
            "themselves. Pass those, or give the name to `rewardsmith.audit`."
        )
    return listed


def _names_a_place(text: str) -> bool:
    return bool(_PLACE.fullmatch(text) or os.path.exists(text) or presets.is_name(text))


def _text(given: str | Reference) -> str:
    return repaired(given if isinstance(given, str) else given.text)


def _reference(given: str | Reference, position: int) -> Reference:
    if isinstance(given, Reference):
        return replace(given, text=_text(given))
    return Reference(eval="references", id=str(position), text=plain(_text(given)))


class Detector:
    """Finds references in texts, in this process and without Beam.

    `references` are strings, `Reference`s, or the rows of a Dataset, DataFrame, Arrow table or
    list. A plain string becomes a reference whose id is its position in the list.
    """

    def __init__(
        self,
        references: Iterable[Any],
        *,
        mode: Mode = "full",
        threshold: float | None = None,
        suspect: float | None = None,
    ) -> None:
        check_mode(mode)
        self._mode, self._policy = mode, validated(Policy, threshold=threshold, suspect=suspect)
        entries = _entries(references, "references")
        known = (
            load([entries]).references
            if isinstance(entries, Source)
            else [_reference(entry, position) for position, entry in enumerate(entries)]
        )
        if not any(reference.text.strip() for reference in known):
            raise InputError(
                "There are no references, so nothing could be found. Pass at least one."
            )
        self._scanner = Scanner(catalogue.of_references(known))

    def match(self, texts: Iterable[Any]) -> list[list[Match]]:
        """Returns each text's `contaminated` and `suspect` matches, strongest first.

        For a table or a list of rows, the user's turns of each row are checked.
        """
        entries = _entries(texts, "texts")
        if isinstance(entries, Source):
            inputs = map(open_input, locate(entries).found)
            rows = [turns.texts for opened in inputs for turns in user_turns(opened)]
        else:
            rows = [[_text(entry)] for entry in entries]
        places = [(row, turn) for row, turns in enumerate(rows) for turn in range(len(turns))]
        found = self._scanner.scan([text for turns in rows for text in turns], self._mode)
        evidence: list[list[Match]] = [[] for _ in rows]
        for position, matches in found.evidence.items():
            row, turn = places[position]
            evidence[row] += (replace(match, turn=turn) for match in matches)
        judged = map(self._policy.apply, evidence)
        return [[match for match in matches if match.verdict != "clean"] for matches in judged]
