"""`review export` and `review import`."""

import os
from collections import Counter
from dataclasses import dataclass

from rewardsmith.errors import InputError, choices
from rewardsmith.recipes import load
from rewardsmith.release.layout import MANIFEST
from rewardsmith.release.reader import Place, Release, require_outside_releases
from rewardsmith.reviews import decisions, sheet
from rewardsmith.schemas.display import Displayed, DisplayTable
from rewardsmith.schemas.records import Item
from rewardsmith.schemas.source import is_on_hub
from rewardsmith.storage import files, ledger
from rewardsmith.text.hashing import draw


@dataclass(frozen=True, repr=False)
class Imported(Displayed):
    agreed: int
    disputed: int
    unsure: int
    reviews: str
    """The file that now holds the decisions."""
    disputed_items: list[str]
    """Their ids."""

    def _headline(self) -> str:
        return f"{self.agreed:,} agreed, {self.disputed:,} disputed, {self.unsure:,} unsure"

    def _tables(self) -> list[DisplayTable]:
        return [DisplayTable("Disputed", ("item",), ([id] for id in self.disputed_items))]


def _items(bench: str) -> list[Item]:
    url = files.absolute(bench)
    if is_on_hub(bench) or files.exists(files.join(url, MANIFEST)):
        items = [item for _, item in Release.open(bench).items()]
    elif files.exists(files.join(url, "work.json")):
        items = list(ledger.balanced_items(url))
    else:
        cause = "is no release and no work folder" if files.exists(url) else "does not exist"
        raise InputError(f"{bench} {cause}. A build prints where its release and work folder are.")
    if not items:
        raise InputError(f"{bench} holds no items of a subset. Build at least --until balance.")
    return items


def review_export(
    bench: Place, out: Place, *, per_subset: int | None = None, subset: str | None = None
) -> int:
    """Writes a blind sheet of a release's or a work folder's items, and returns how many it has.

    `per_subset` takes a random sample, so that the error found in it stands for the whole.
    """
    require_outside_releases(out)
    items = _items(bench := os.fspath(bench))
    names = sorted({item.subset for item in items})
    if subset is not None and subset not in names:
        raise InputError(f"{bench} has no subset '{subset}'. {choices(subset, names)}")
    if per_subset is not None and per_subset < 1:
        raise InputError("--per-subset must be 1 or more.")
    items.sort(key=lambda item: draw(0, item.id, "review"))
    wanted = names if subset is None else [subset]
    chosen = [i for name in wanted for i in [i for i in items if i.subset == name][:per_subset]]
    sheet.write(files.absolute(out), chosen)
    return len(chosen)


def review_import(filled: Place, bench: Place, recipe: load.GivenRecipe, *, by: str) -> Imported:
    """Adds a filled sheet's decisions to the recipe's reviews. The next build applies them."""
    if not by.strip():
        raise InputError("--by is empty. Say who reviewed, as the card should call them.")
    url = decisions.url_of(load.load(recipe))
    require_outside_releases(url)
    items = {decisions.key_of(item): item for item in _items(os.fspath(bench))}
    made = sheet.read(files.absolute(filled), items, by)
    if not made:
        raise InputError(f"{filled} has no answers under 'right'. Fill in some, and save it.")
    decisions.add(url, made)
    verdicts = Counter(decision.verdict for decision in made)
    disputed = list(decisions.disputed(made))
    return Imported(verdicts["agree"], verdicts["dispute"], verdicts["unsure"], url, disputed)
