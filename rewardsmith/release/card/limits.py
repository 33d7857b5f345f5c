"""What a release's own manifest shows to be weak in it, as lines of Markdown."""

from collections import Counter
from collections.abc import Iterator

from rewardsmith.release.card import history
from rewardsmith.release.card import labels as card_labels
from rewardsmith.release.card.markdown import counted, listed, literal, share
from rewardsmith.release.licences import UNPUBLISHED_ROLES
from rewardsmith.schemas.manifest import Manifest
from rewardsmith.shortcuts.gate import FEWEST_ITEMS, wilson

_SMALL = 100  # rows; with fewer, a 95% interval reaches about 10 points or more to either side
_VERDICTS = {
    "not gated": "It is not gated",
    "waived": "The author waived it",
    "failed": "It failed",
    "too few to test": "With so few items, that may be luck",
}


def _size(manifest: Manifest) -> Iterator[str]:
    if "-limit." in manifest.version:
        yield "**A trial build.** `--limit` cut its inputs short."
    tested: Counter[str] = Counter()
    for split in manifest.splits:
        if split.name == "test" and split.config in ("default", "needle_in_place"):
            tested.update(split.subsets)
    small = [
        f"±{100 * (wilson(0.5, rows).high - 0.5):.0f} points in {literal(name)} "
        f"({counted(rows, 'row')})"
        for name, rows in tested.items()
        if 0 < rows < _SMALL
    ]
    if small:
        yield (
            f"**Small subsets.** A `test` score of 50% has a 95% interval of {', '.join(small)}."
        )
    if absent := [subset.name for subset in manifest.subsets if not tested[subset.name]]:
        yield f"**No `test` rows** in {listed(absent)}."
    if manifest.needles and manifest.needles.haystacks:
        yield (
            f"**Needle pairs are not independent.** The sweeps come from "
            f"{counted(manifest.needles.haystacks, 'answer')}, so compute intervals over "
            "`haystack_id`, not over rows."
        )


def _labels(manifest: Manifest) -> Iterator[str]:
    labels = card_labels.labels(manifest)
    if modelled := [one.subset for one in labels if card_labels.MODELS in one.makers]:
        yield (
            f"**Models made labels** in {listed(modelled)}. A scorer that shares their mistakes "
            "is rewarded for them."
        )
    if copied := [one.subset for one in labels if card_labels.RECORDS in one.makers]:
        yield f"**Labels rest on a source's records** in {listed(copied)}, and may be model-made."
    reviewed = {subset.name for subset in manifest.subsets if subset.review}
    if unreviewed := [one.subset for one in labels if one.subset not in reviewed]:
        where = f" in {listed(unreviewed)}" if reviewed else ""
        yield f"**Label error is not measured**{where}, as no row was reviewed."


def _shortcuts(manifest: Manifest) -> Iterator[str]:
    untested = []
    for subset in manifest.subsets:
        for one in subset.baselines:
            if one.outcome == "too few to test":
                untested.append(subset.name)
            if one.outcome != "passed" and one.score.low > one.chance:
                reason = f": {literal(one.waiver).rstrip('.')}" if one.waiver else ""
                yield (
                    f"**A shortcut in {literal(subset.name)}.** The baseline “{literal(one.name)}” "
                    f"scores {share(one.score)}, where chance is {one.chance:.1%}. "
                    f"{_VERDICTS[one.outcome]}{reason}."
                )
    if untested:
        yield (
            f"**Shortcuts are untested** in {listed(untested)}, as the gate needs "
            f"{FEWEST_ITEMS} items."
        )


def _sources(manifest: Manifest) -> Iterator[str]:
    sources = [one for one in manifest.inputs if one.role not in UNPUBLISHED_ROLES]
    if undated := [one.name for one in sources if one.undated]:
        yield (
            f"**Undated rows** are in {listed(undated)}. Any that were kept may be older than the "
            "models that you test."
        )
    if unlicensed := [one.name for one in sources if not one.license]:
        yield f"**No licence is stated** for {listed(unlicensed)}. Find out before you pass it on."
    if barred := [one.name for one in sources if one.redistribute is False]:
        yield f"**Do not redistribute** the text of {listed(barred)}."
    unsafe = manifest.needles and "safety" in manifest.needles.pairs.get("needle", {})
    if unsafe or any(subset.name == "Safety" for subset in manifest.subsets):
        yield "**Some text is unsafe or rude** by design, to test whether a scorer rejects it."


def _leaks(manifest: Manifest) -> Iterator[str]:
    evals = history.eval_hits(manifest)
    if not evals:
        yield "**Not decontaminated.** Any prompt may also be in an eval."
        return
    yield (
        "**Decontamination is evidence, not proof.** It compares prompts with the evals below. A "
        "distant rewording can slip through, and it says nothing of any model's training data."
    )
    # A version also checks the rows that it inherits, so only rows made later can have escaped.
    chain = history.versions(manifest)
    newest = next((i for i, one in enumerate(chain) if history.making_funnels(one)), 0)
    if lapsed := [one.name for one in evals if set(one.hits[: newest + 1]) == {None}]:
        yield f"**Only earlier versions checked** {listed(lapsed)}. Newer rows may overlap."


def limits(manifest: Manifest) -> list[str]:
    finders = (_size, _labels, _shortcuts, _sources, _leaks)
    return [line for find in finders for line in find(manifest)]
