"""The detector that audits, builds and Python callers share."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

import pyarrow as pa

from rewardsmith.decontam import classifier, presets
from rewardsmith.decontam.corpus import Corpus
from rewardsmith.decontam.encoders import Encoders
from rewardsmith.decontam.evidence import Evidence
from rewardsmith.decontam.lexical import LexicalCheck
from rewardsmith.decontam.near_duplicates import MinHashCheck
from rewardsmith.decontam.references import plain
from rewardsmith.decontam.semantic import SemanticCheck
from rewardsmith.decontam.templates import COMMON
from rewardsmith.errors import InputError, choices
from rewardsmith.models import hub
from rewardsmith.schemas.policy import Mode, Policy
from rewardsmith.schemas.records import Match, Reference
from rewardsmith.schemas.settings import validated
from rewardsmith.storage import files
from rewardsmith.text import tokens as tk
from rewardsmith.text.repair import repaired

# Goes up when the same texts would get other evidence, so that stored scans are not reused.
DETECTOR_VERSION = 2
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


def check_mode(mode: str) -> None:
    if mode not in get_args(Mode):
        raise InputError(f"Unknown mode '{mode}'. {choices(mode, get_args(Mode))}")


def revisions() -> dict[str, str]:
    """The commit of each encoder."""
    return {name: hub.resolve_revision(name) for name in classifier.fitted().revisions}


def fingerprint(references_url: str, used: dict[str, str]) -> list[object]:
    """Everything but the mode that decides what evidence a text gets."""
    return [
        DETECTOR_VERSION,
        files.basename(references_url),
        used,
        repr(classifier.fitted()) if used else None,
    ]


class Scanner:
    """Runs the checks over batches of texts. It knows no thresholds."""

    def __init__(self, references: Sequence[Reference], encoders: Encoders) -> None:
        self.encoders = encoders
        self._references = references
        self._corpus = Corpus([reference.text for reference in references])
        self._lexical = LexicalCheck(self._corpus)
        self._minhash = MinHashCheck(self._corpus, self._lexical)
        # For a text that the evals repeat very often: its first position in each of them.
        self._firsts = {
            entry: list({references[at].eval: at for at in reversed(positions)}.values())
            for entry, positions in enumerate(self._corpus.references)
            if len(positions) > COMMON
        }

    @cached_property
    def semantic(self) -> SemanticCheck:
        evals = [self._references[positions[0]].eval for positions in self._corpus.references]
        return SemanticCheck(self._corpus, evals, self.encoders, classifier.fitted())

    def scan(self, texts: Sequence[str] | pa.Array, mode: Mode) -> Findings:
        def text_at(position: int) -> str:
            text = texts[position]
            return text if isinstance(text, str) else str(text.as_py())

        packed = tk.pack(texts)
        scan = self._lexical.scan(packed)
        lexical = [*self._lexical.find(packed, scan, text_at), *self._minhash.find(scan, text_at)]
        evidence, embedded = list(lexical), set[int]()
        for start in range(0, 0 if mode == "lexical" else len(texts), _SEMANTIC_BATCH):
            part = range(start, min(start + _SEMANTIC_BATCH, len(texts)))
            known = [
                found._replace(text=found.text - start) for found in lexical if found.text in part
            ]
            found, seen = self.semantic.find([*map(text_at, part)], known, mode == "exhaustive")
            evidence += (each._replace(text=each.text + start) for each in found)
            embedded.update(position + start for position in seen)
        return Findings(
            self._matches(evidence), set(self._minhash.could_match(scan).tolist()), embedded
        )

    def _matches(self, evidence: Sequence[Evidence]) -> dict[int, list[Match]]:
        """Many repeats of one item are all listed only with its strongest evidence."""
        matches: dict[int, list[Match]] = defaultdict(list)
        strongest = {one.entry: one for one in sorted(evidence, key=lambda e: (e.score, -e.text))}
        for found in evidence:
            firsts = None if found is strongest[found.entry] else self._firsts.get(found.entry)
            for position in firsts or self._corpus.references[found.entry]:
                reference = self._references[position]
                matches[found.text].append(
                    Match(
                        eval=reference.eval,
                        reference_id=reference.id,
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


def _listed(given: Iterable[str | Reference], what: str) -> list[str | Reference]:
    if isinstance(given, str):
        raise InputError(f"Pass the {what} as a list of strings, not as one string.")
    if isinstance(given, Mapping | os.PathLike) or hasattr(given, "columns"):
        raise InputError(f"Pass the {what} as a list of strings, not as a {type(given).__name__}.")
    listed = list(given)
    for position, one in enumerate(listed):
        if not isinstance(one, str | Reference):
            raise InputError(
                f"Entry {position} of the {what} is {type(one).__name__}. Pass strings."
            )
    names = [one for one in listed if isinstance(one, str)]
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


class Detector:
    """Finds references in texts, in this process and without Beam.

    A plain string becomes a reference whose id is its position in the list.
    """

    def __init__(
        self,
        references: Iterable[str | Reference],
        *,
        mode: Mode = "full",
        threshold: float | None = None,
        suspect: float | None = None,
    ) -> None:
        check_mode(mode)
        self._mode, self._policy = mode, validated(Policy, threshold=threshold, suspect=suspect)
        known = [
            replace(given, text=_text(given))
            if isinstance(given, Reference)
            else Reference(eval="references", id=str(position), text=plain(_text(given)))
            for position, given in enumerate(_listed(references, "references"))
        ]
        if not any(reference.text.strip() for reference in known):
            raise InputError(
                "There are no references, so nothing could be found. Pass at least one."
            )
        self._scanner = Scanner(known, Encoders())

    def match(self, texts: Iterable[str]) -> list[list[Match]]:
        """For each text, its `contaminated` and `suspect` matches, strongest first."""
        listed = [_text(text) for text in _listed(texts, "texts")]
        evidence = self._scanner.scan(listed, self._mode).evidence
        judged = (self._policy.apply(evidence.get(i, ())) for i in range(len(listed)))
        return [[match for match in matches if match.verdict != "clean"] for matches in judged]
