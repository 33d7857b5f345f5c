"""Finds copies without a model, by whole-text equality and by coverage with shared n-grams."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rewardsmith.decontam import overlap, proposals
from rewardsmith.decontam.corpus import Corpus, Evidence
from rewardsmith.decontam.proposals import Scan
from rewardsmith.decontam.shingle_index import ShingleIndex
from rewardsmith.decontam.templates import CORE
from rewardsmith.schemas.policy import NEAR_MISS
from rewardsmith.schemas.records import MatchKind
from rewardsmith.text import tokens as tk
from rewardsmith.text.folding import folding
from rewardsmith.text.tokens import Array, Packed, Tokens

TextAt = Callable[[int], str]

# Nats that a match needs for its coverage to count in full; an uncommon word has about six.
# "Who painted the Night Watch?" has 21, and "Which of the following statements is true?" 11.
_NEEDED_ALONE, _NEEDED_VERBATIM, _NEEDED_OTHERWISE = 16, 22, 32
_NEEDED_PER_EDIT, _NEEDED_AT_MOST = 6, 56
# A prompt that is nearly all one piece of a longer item has leaked it, from about 25 words.
_EXCERPT_SHARE, _EXCERPT_NATS = 0.9, 100
# A shared passage with another question after it is worth a look, but is not the item.
_ENDING_TOKENS = 4
WORTH_A_LOOK = 0.6
_OPERATORS = re.compile(r"[+=/^<×÷]")


def _bare(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


class LexicalCheck:
    def __init__(self, corpus: Corpus, index: ShingleIndex) -> None:
        self._corpus, self._index = corpus, index
        self._short: dict[tuple[int, ...] | str, list[int]] = {}
        for entry in np.flatnonzero(corpus.core_lengths < tk.SHINGLE).tolist():
            text = corpus.texts.text(entry)
            key = _whole_key(tk.tokenize([text]).all[corpus.parts_in(entry) == CORE], text)
            self._short.setdefault(key, []).append(entry)

    def scan(self, packed: Packed) -> Scan:
        scan: Scan = proposals.scan(packed, folding(), self._index)
        return scan

    def find(self, scan: Scan, text_at: TextAt) -> Iterator[Evidence]:
        yield from self._whole_texts(scan, text_at)
        overlaps = self.measure(scan.tokens, scan.proposals)
        scores = _scores(overlaps)
        for i in np.flatnonzero(scores >= NEAR_MISS):
            yield self._evidence(overlaps[i], float(scores[i]), text_at(int(overlaps[i]["text"])))

    def measure(self, texts: Tokens, proposed: Array) -> Array:
        overlaps: Array = overlap.measure(texts, folding(), self._corpus, proposed)
        return overlaps

    def _whole_texts(self, scan: Scan, text_at: TextAt) -> Iterator[Evidence]:
        """Matches each reference too short for a shingle with the texts that are nothing else."""
        short = np.flatnonzero(scan.lengths < tk.SHINGLE).tolist() if self._short else []
        texts = [text_at(position) for position in short]
        tokens = tk.tokenize(texts)
        for i, (position, text) in enumerate(zip(short, texts, strict=True)):
            for entry in self._short.get(_whole_key(tokens.of(i), text), ()):
                entry_span = (0, len(self._corpus.texts.text(entry)))
                yield Evidence(position, entry, "exact", "exact", 1.0, (0, len(text)), entry_span)

    def ends_differently(self, found: Any) -> bool:
        """Whether the text and the reference each go on to ask their own question."""
        ours, theirs = found["text_tail"], found["reference_tail"]
        if min(ours, theirs) < _ENDING_TOKENS:
            return False
        # Answer options left off an item in the middle of a long prompt are no other ending.
        ending = self._corpus.texts.text(found["reference"])[found["reference_end"] + 1 :]
        return bool(ours <= 3 * theirs + 10 or "?" in ending)

    def _evidence(self, found: Any, score: float, text: str) -> Evidence:
        entry = int(found["reference"])
        in_text = (int(found["text_start"]), int(found["text_end"]))
        in_entry = (int(found["reference_start"]), int(found["reference_end"]))
        differs = self.ends_differently(found)
        theirs = self._corpus.texts.text(entry)[slice(*in_entry)]
        kind = _kind(found, text[slice(*in_text)], theirs)
        return Evidence(
            int(found["text"]),
            entry,
            "near_duplicate" if differs else kind,
            "exact" if kind == "exact" else "ngram",
            min(score, WORTH_A_LOOK) if differs else score,
            in_text,
            in_entry,
            differs,
        )


def _whole_key(tokens: Array, text: str) -> tuple[int, ...] | str:
    return tuple(tokens["word"].tolist()) or _bare(text)


def _scores(found: Array) -> Array:
    """Scores by coverage, marked down where the matched words could meet by chance."""
    changes = found["edits"] + found["other_numbers"]
    verbatim = (changes == 0) & (found["missing"] == 0)
    base = np.select(
        [found["stands_alone"], verbatim], [_NEEDED_ALONE, _NEEDED_VERBATIM], _NEEDED_OTHERWISE
    )
    # Words missing from the ends count as edits only as far as they carry the item's weight.
    edits = found["edits"] + found["other_numbers"] / 3 + 20 * (1 - found["coverage"])
    needed = np.minimum(base + _NEEDED_PER_EDIT * edits, _NEEDED_AT_MOST)
    confidence = np.minimum(found["information"] / needed, 1) ** 2
    confidence[verbatim & (found["share"] == 1)] = 1
    is_excerpt = (found["share"] >= _EXCERPT_SHARE) & (found["edits"] * 40 <= found["unshared"])
    excerpt = is_excerpt * found["share"] * np.minimum(found["unshared"] / _EXCERPT_NATS, 1)
    scores: Array = np.maximum(found["coverage"] * confidence, excerpt)
    return scores


def _kind(found: Any, in_text: str, in_reference: str) -> MatchKind:
    if found["edits"]:
        return "near_duplicate"
    ours, theirs = (_OPERATORS.findall(_bare(text)) for text in (in_text, in_reference))
    if found["other_numbers"] or ours != theirs:
        return "number_variant"
    if not found["missing"]:
        return "exact" if found["share"] == 1 else "contained"
    return "contained" if found["share"] == 1 else "near_duplicate"
