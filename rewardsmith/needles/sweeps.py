"""The needle experiment: one twin, moved through one answer, at each length of the grid.

The twin stays the same at every position and length of an answer. So a difference in a scorer's
accuracy across the grid comes from where the error is, and not from what it says.
"""

from bisect import bisect_left

from rewardsmith.models.tokenizer import token_starts
from rewardsmith.needles import sites, twins
from rewardsmith.needles.sites import Outline, Site
from rewardsmith.needles.twins import Twin
from rewardsmith.schemas.recipe import NeedleGrid
from rewardsmith.schemas.records import Completion, Drop, Needle, Prompt, Sweep
from rewardsmith.text.hashing import Draws, text_id

SUBSET = "Needle"
LENGTH_TOLERANCE = 0.1
_TWIN_TRIES = 20


def _twin(identity: str, grid: NeedleGrid, seed: int) -> Twin:
    """Twins of equal token count, so that length cannot tell them apart."""
    draws = Draws(seed, identity, "twin")
    kind = draws.pick(sorted(set(grid.kinds)))

    def difference(twin: Twin) -> int:
        return abs(
            len(token_starts(grid.tokenizer, twin.true_text))
            - len(token_starts(grid.tokenizer, twin.false_text))
        )

    return min((twins.make(kind, draws) for _ in range(_TWIN_TRIES)), key=difference)


class Haystack:
    def __init__(self, prompt: Prompt, answer: Completion, grid: NeedleGrid, seed: int) -> None:
        self._prompt, self._answer, self._grid = prompt, answer, grid
        self._text = answer.text.strip()
        self._id = text_id(self._text)
        self._starts = token_starts(grid.tokenizer, self._text)
        self._outline: Outline = sites.outline(self._text, grid.spacy_pipeline)
        self._twin = _twin(self._id, grid, seed)

    def _tokens_before(self, offset: int) -> int:
        return bisect_left(self._starts, offset)

    def sweep(self, length: int) -> Sweep:
        """Every position at one length, or a drop. It uses the nearest cut that works."""

        def miss(ending: int) -> int:
            return abs(self._tokens_before(ending) - length)

        cuts = sorted(
            (e for e in self._outline.endings if miss(e) <= LENGTH_TOLERANCE * length), key=miss
        )
        if not cuts:
            is_short = len(self._starts) < (1 - LENGTH_TOLERANCE) * length
            drop = (
                Drop("too_short", f"{len(self._starts)} tokens")
                if is_short
                else Drop("no_paragraph_end")
            )
            return Sweep(length_bucket=length, drop=drop)
        for cut in cuts:
            if placed := self._place(cut):
                needles = (self._needle(length, cut, wanted, site) for wanted, site in placed)
                return Sweep(length_bucket=length, needles=tuple(needles))
        return Sweep(
            length_bucket=length,
            drop=Drop(
                "no_site", f"some position has no sentence boundary within {self._grid.tolerance}"
            ),
        )

    def _position(self, site: Site, cut: int) -> float:
        return self._tokens_before(site.offset) / self._tokens_before(cut)

    def _place(self, cut: int) -> list[tuple[float, Site]] | None:
        free = {
            site: self._position(site, cut) for site in self._outline.sites if site.offset <= cut
        }
        placed = []
        for wanted in self._grid.positions:
            misses = {site: abs(position - wanted) for site, position in free.items()}
            site = min(misses, key=misses.__getitem__, default=None)
            if site is None or misses[site] > self._grid.tolerance:
                return None
            placed.append((wanted, site))
            del free[site]
        return placed

    def _needle(self, length: int, cut: int, wanted: float, site: Site) -> Needle:
        head, tail = (
            self._text[: site.offset] + site.before,
            site.after + self._text[site.offset : cut],
        )
        prompt, twin = self._prompt, self._twin
        return Needle(
            id=text_id(f"{prompt.id} {self._id} {length} {wanted:.6f} {twin.false_text}"),
            prompt=prompt.text,
            subset=SUBSET,
            chosen=(head + twin.true_text + tail,),
            rejected=(head + twin.false_text + tail,),
            models=(self._answer.model,) * 2,
            num_correct=1,
            num_incorrect=1,
            total_completions=2,
            prompt_id=prompt.id,
            base_prompt=prompt.text,
            source=prompt.source,
            source_id=prompt.source_id,
            labelled_by="model-written fact" if twin.kind == "fact" else "computation",
            origins=(self._answer.origin,) * 2,
            haystack_id=self._id,
            needle_id=text_id(twin.false_text),
            kind=twin.kind,
            length_bucket=length,
            length_tokens=self._tokens_before(cut),
            position_requested=wanted,
            position=self._position(site, cut),
            start=len(head),
            end=len(head) + len(twin.false_text),
            true_text=twin.true_text,
            false_text=twin.false_text,
        )
