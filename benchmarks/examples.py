"""Runs the embedding check's stages over the scenes, and labels the pairs that each one sees."""

from functools import cache
from typing import NamedTuple

from benchmarks import rewrites
from benchmarks.common import OUT
from rewardsmith.decontam import catalogue
from rewardsmith.decontam.detector import Scanner
from rewardsmith.decontam.passages import TextPair
from rewardsmith.schemas.policy import Policy
from rewardsmith.text.language import prose_language

_SEARCHED_CHARACTERS = 500
_REWORDED = ("paraphrased", "ported")


class Example(NamedTuple):
    scene: "Scene"
    pair: TextPair
    fold: tuple[str, str | None]
    """The item's eval, and for a translation the language that is not English."""
    is_leak: bool
    gated: "Example | None" = None
    """What the gate saw before this pair was embedded. Exhaustive mode's search has no gate."""

    @property
    def prompt(self):
        return self.scene, self.pair.passage.text

    @property
    def features(self):
        return self.pair.features


class Scene:
    def __init__(self, group, references, cases):
        # One reference per text, so that a corpus entry's number is its reference's too.
        self.references = list({reference.text: reference for reference in references}.values())
        self.group, self.cases = group, [case for case in cases if case.text.strip()]
        scanner = Scanner(catalogue.of_references(self.references), str(OUT / "vectors"))
        texts = [case.text for case in self.cases]
        found = scanner.scan(texts, "lexical").evidence.items()
        threshold = Policy().threshold
        self.copies = {at for at, own in found if any(match.score >= threshold for match in own)}
        """The cases that the lexical checks flag."""
        self._check, self._batch = scanner.semantic, scanner.semantic.batch(texts)

    def _example(self, pair, language=None):
        case, reference = self.cases[pair.passage.text], self.references[pair.entry]
        return Example(self, pair, (reference.eval, language), case.leaks == reference.id)

    def _teaches(self, at, kinds):
        """Whether a case is clean, or else a rewrite of one of these kinds."""
        family = rewrites.family_of(self.cases[at])
        return not self.cases[at].leaks or bool(family and family.kind.startswith(kinds))

    def paraphrase_candidates(self):
        pairs = self._check.paraphrases.candidates(self._batch)
        return [self._example(p) for p in pairs if self._teaches(p.passage.text, _REWORDED)]

    def translation_candidates(self):
        def language(pair):
            family = rewrites.family_of(self.cases[pair.passage.text])
            is_known = family and family.kind.startswith("translated")
            return family.language if is_known else prose_language(pair.passage.content)

        pairs = self._check.translations.candidates(self._batch)
        wanted = (pair for pair in pairs if self._teaches(pair.passage.text, "translated"))
        return [self._example(pair, language(pair)) for pair in wanted]

    def paraphrase_examples(self, gated):
        by_item = {(each.pair.passage.text, each.pair.entry): each for each in gated}
        passages = self._batch.with_descriptions([each.pair.passage for each in gated])
        return [
            self._example(pair)._replace(
                gated=by_item[pair.passage.text, pair.passage.neighbours[0]]
            )
            for pair in self._check.paraphrases.embedded(passages)
        ]

    def searched_examples(self):
        short = [
            at
            for at, case in enumerate(self.cases)
            if len(case.text) < _SEARCHED_CHARACTERS
            and self._teaches(at, _REWORDED)
            and prose_language(case.text) in ("en", "und")
        ]
        pairs = self._check.paraphrases.searched(list(self._batch.covering(short)))
        return [*map(self._example, pairs)]

    def translation_examples(self, gated):
        pairs = self._check.translations.embedded([each.pair for each in gated])
        return [
            each._replace(pair=pair, gated=each) for each, pair in zip(gated, pairs, strict=True)
        ]


@cache
def scenes():
    return [Scene(*scene) for scene in rewrites.scenes()]


@cache
def candidates(kind):
    """Lists what the gate for paraphrases, or for translations, is asked about."""
    return [each for scene in scenes() for each in getattr(scene, f"{kind}_candidates")()]


def embedded(kind, gated):
    """Lists what the scorer is asked about, once these candidates have passed the gate."""
    made = []
    for scene in scenes():
        made += getattr(scene, f"{kind}_examples")([each for each in gated if each.scene is scene])
    return made + (scenes()[0].searched_examples() if kind == "paraphrase" else [])
