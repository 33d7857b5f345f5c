"""The dataset card, rendered from the manifest and the author's own text."""

import re
from collections.abc import Mapping
from functools import cache

import jinja2

from rewardsmith.release.card import figures, history, labels, limits, markdown
from rewardsmith.release.card.markdown import listed, literal
from rewardsmith.release.card.metadata import front_matter, parted
from rewardsmith.release.layout import CARD
from rewardsmith.schemas.manifest import InputRecord, Manifest, SubsetRecord

# The roles of models that write or label a row's text.
_MAKING_ROLES = ("generator", "judge", "rewriter", "twin writer", "haystack writer")


def _counts(counts: Mapping[str, int]) -> str:
    largest_first = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    return "; ".join(f"{number:,} {literal(name)}" for name, number in largest_first)


def _revision(revision: str) -> str:
    is_digest = re.fullmatch("[0-9a-f]{40}", revision)
    return f"`{revision[:12]}`" if is_digest else literal(revision or "not stated")


def _dates(source: InputRecord) -> str:
    if not source.first_date:
        return "undated"
    days = " to ".join(map(literal, dict.fromkeys([source.first_date, source.last_date])))
    return days + (f"; {source.undated:,} undated" if source.undated else "")


def _gate(subset: SubsetRecord) -> str:
    """The worst outcome among its baselines."""
    outcomes: dict[str, list[str]] = {}
    for one in subset.baselines:
        outcomes.setdefault(one.outcome, []).append(one.name)
    beaten = [f"**{o}** for {listed(outcomes[o])}" for o in ("failed", "waived") if o in outcomes]
    others = (outcome for outcome in ("too few to test", "passed") if outcome in outcomes)
    return "; ".join(beaten) or next(others, "not gated")


def _models(manifest: Manifest, are_makers: bool) -> dict[tuple[str, str], list[str]]:
    """Roles, by name and revision."""
    roles: dict[tuple[str, str], list[str]] = {}
    for model in manifest.models:
        if (model.role in _MAKING_ROLES) == are_makers:
            roles.setdefault((model.name, model.revision), []).append(model.role)
    return roles


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "counted": markdown.counted,
        "counts": _counts,
        "dates": _dates,
        "fenced": markdown.fenced,
        "gate": _gate,
        "listed": listed,
        "literal": literal,
        "making_funnels": history.making_funnels,
        "n": "{:,}".format,
        "percent": "{:.1%}".format,
        "prose": markdown.prose,
        "revision": _revision,
        "share": markdown.share,
        "strongest": figures.strongest,
    }
    return environment.get_template("card.md.jinja")


def render(manifest: Manifest, text: str) -> str:
    """README.md alone. It links to the plots that `files` gives."""
    return _template().render(
        manifest=manifest,
        front_matter=front_matter(manifest, text),
        text=parted(text)[1],
        labels=labels.labels(manifest),
        limits=limits.limits(manifest),
        makers=_models(manifest, are_makers=True),
        helpers=_models(manifest, are_makers=False),
        versions=history.versions(manifest),
        evals=history.eval_hits(manifest),
        figures=figures,
        plots=figures.planned(manifest),
        citation=markdown.citation(manifest),
    )


def files(manifest: Manifest, text: str) -> dict[str, bytes]:
    """The card and its plots, by their names in the release."""
    return {CARD: render(manifest, text).encode()} | figures.drawn(manifest)
