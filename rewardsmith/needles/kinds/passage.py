"""Changes what an answer and one of the prompt's passages both state."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rewardsmith.needles.edits.facts import exact_fact
from rewardsmith.needles.edits.opposites import is_settled_by, opposite
from rewardsmith.needles.edits.sentences import Edit, Sentence, sentences, split
from rewardsmith.needles.edits.words import Mention, key_of, mentions
from rewardsmith.needles.kinds.base import InPlaceKind
from rewardsmith.text.hashing import Draws

# Words of content that both statements have near the value. A Chinese word is about two characters.
_MIN_SHARED, _MIN_SHARED_CHARACTERS = 3, 8
# Bounds the work for a value that the passages repeat without end.
_MAX_COMPARED = 50

_Index = dict[str, list[Mention]]


def _index(passages: Sequence[str]) -> _Index:
    index: _Index = defaultdict(list)
    for line in dict.fromkeys(line for passage in passages for line in passage.splitlines()):
        for sentence in split(0, line):
            for mention in mentions(sentence):
                index[mention.word.key].append(mention)
    return index


def _same_subject(mention: Mention, source: Mention) -> bool:
    shared = (mention.context() & source.context()) - set("%$€£¥")
    characters = sum("一" <= key <= "鿿" for key in shared)
    return len(shared) - characters >= _MIN_SHARED or characters >= _MIN_SHARED_CHARACTERS


def _edit(mention: Mention, end: int, false_text: str, source: Mention) -> Edit:
    offset = mention.sentence.offset
    return Edit(offset + mention.word.start, offset + end, false_text, source.quote())


def _fact_edits(
    sentence: Sentence, index: _Index, stated: set[str], draws: Draws
) -> Iterator[Edit]:
    words = mentions(sentence)
    for mention in words:
        if not (fact := exact_fact(mention)):
            continue
        present = {other.word.key for other in words}
        options = [
            option
            for option in fact.options
            if (key := key_of(option.split()[-1])) not in stated and key not in present
        ]
        for source in index.get(mention.word.key, [])[:_MAX_COMPARED] if options else []:
            # The same value about something of another name is a coincidence.
            if mention.names() - stated and source.names() - present:
                continue
            other = exact_fact(source) if _same_subject(mention, source) else None
            if other and (other.form, other.tie) == (fact.form, fact.tie):
                nearest = sorted(options, key=lambda o: abs(len(o) - fact.end + mention.word.start))
                yield _edit(mention, fact.end, draws.pick(nearest[:4]), source)
                break


def _opposite_edits(sentence: Sentence, index: _Index) -> Iterator[Edit]:
    for mention in mentions(sentence):
        if not (other := opposite(mention)) or not (head := mention.neighbour(1)):
            continue
        # A passage that says both, of this thing, proves neither.
        rivals = index.get(key_of(other), [])[:_MAX_COMPARED]
        if any(rival.neighbour(1) == head or _same_subject(mention, rival) for rival in rivals):
            continue
        if any(word.key == key_of(other) for word in mention.words):
            continue
        for source in index.get(mention.word.key, [])[:_MAX_COMPARED]:
            if _same_subject(mention, source) and is_settled_by(mention, source):
                yield _edit(mention, mention.word.end, other, source)
                break


class Passage(InPlaceKind):
    name, labelled_by = "passage", "passage check"

    def edits(self, answer: str, passages: Sequence[str], draws: Draws) -> list[Edit]:
        index = _index(passages)
        if not index:
            return []
        # Code and formulas prove nothing here, but a value in one may still be right.
        unmarked = re.sub(r"\[\d+\]|https?://\S+", " ", "\n".join(passages))
        stated = {mention.word.key for mention in mentions(Sentence(0, unmarked, unmarked))}
        firsts = (
            next(_fact_edits(sentence, index, stated, draws), None)
            or next(_opposite_edits(sentence, index), None)
            for sentence in sentences(answer)
        )
        return [edit for edit in firsts if edit]
