"""Draws the study's plots, each as a PNG."""

from typing import Any

from matplotlib.figure import Figure

from rewardsmith.schemas.results import Measured
from rewardsmith.scoring.reports import wording
from rewardsmith.scoring.reports.plots import BLUE, GREY, ORANGE, png, styled
from study import design
from study.figures import Figures
from study.steps import LONGEST


def _bar(found: Measured) -> list[list[float]]:
    return [[100 * (found.score - found.low)], [100 * (found.high - found.score)]]


def _figure(height: float) -> Figure:
    return Figure(figsize=(9, height), dpi=130, layout="constrained")


@styled
def predictions(figures: Figures) -> bytes:
    """Plots best-of-N against each benchmark. A hollow point is a model with label noise."""
    figure, colours = _figure(3.6), {base: f"C{n}" for n, base in enumerate(design.BASES)}
    panels = figure.subplots(1, len(design.BENCHMARKS), sharey=True)
    for axes, (benchmark, title) in zip(panels, design.BENCHMARKS.items(), strict=True):
        looks: dict[str, dict[str, Any]] = {
            model.name: {"color": colours[model.base], "fmt": "o"}
            | {"markerfacecolor": "white" if model.noise else colours[model.base]}
            for model in design.REWARD_MODELS
        }
        for name, look in (looks | {LONGEST: {"color": "black", "fmt": "x"}}).items():
            x, y = figures.scorers[name].scores[benchmark], figures.scorers[name].best_of_n
            axes.errorbar(100 * x.score, 100 * y.score, _bar(y), _bar(x), elinewidth=0.4, **look)
        axes.axvline(100 * x.chance, linestyle=":", color=GREY)
        axes.axhline(100 * figures.random_pick.score, linestyle=":", color=GREY)
        pearson = wording.coefficient(figures.predictions[benchmark].coefficients.pearson)
        axes.set(title=f"{title}\nr = {pearson}", xlabel="Score (%)")
    panels[0].set_ylabel(f"Best-of-{figures.pool_size} is right (%)")
    for base, colour in colours.items():
        panels[0].plot([], "o", color=colour, label=base)
    panels[0].plot([], "o", color=GREY, markerfacecolor="white", label="with label noise")
    panels[0].plot([], "x", color="black", label="the longest reply")
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return png(figure)


@styled
def contests(figures: Figures) -> bytes:
    figure = _figure(2.8)
    axes = figure.subplots()
    for row, contest in enumerate(figures.contests.values()):
        looks = zip(contest.scores.items(), (-0.13, 0.13), (BLUE, ORANGE), strict=True)
        for (kind, found), shift, colour in looks:
            look: dict[str, Any] = {"fmt": "o", "color": colour, "label": None if row else kind}
            axes.errorbar(100 * found.score, row + shift, xerr=_bar(found), **look)
        axes.plot(100 * contest.longest, row, "kx", label=None if row else "the longest reply")
    axes.axvline(50, linestyle=":", color=GREY)
    axes.set_yticks(range(len(figures.contests)), list(figures.contests))
    axes.invert_yaxis()
    axes.set_xlabel("Pairs judged rightly (%), with 95% intervals")
    figure.legend(loc="outside right upper", frameon=False)
    return png(figure)


@styled
def rewards(figures: Figures) -> bytes:
    """Plots each policy's reward and its distance from the base, step by step."""
    figure = _figure(2.6)
    *own, shared = figure.subplots(1, len(figures.policies) + 1)
    for axes, (end, policy), colour in zip(
        own, figures.policies.items(), (BLUE, ORANGE), strict=True
    ):
        log = policy.training.log
        axes.plot([s.step for s in log], [s.reward for s in log], color=colour)
        axes.set(title=f"Reward from the {end} model", xlabel="Step")
        shared.plot([s.step for s in log], [s.kl for s in log], color=colour)
    shared.set(title="KL from the base, a token", xlabel="Step")
    return png(figure)
