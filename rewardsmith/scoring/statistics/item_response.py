"""An item-response model in which any of an item's options may be the true one.

A scorer of ability t picks the true option with probability sigmoid(a * (t - b)), apart from rare
lapses. The slope a is positive, so a hard item is one that the better scorers still get right more
often. Where they do worse than the others, a wrong label explains the votes better.

Abilities, each subset's mean difficulty and the spread about it are fitted by marginal maximum
likelihood (Bock and Aitkin's EM). Each item's a and b are summed out over a grid.
"""

import numpy as np
from scipy.special import expit, gammaln, logit

from rewardsmith.scoring.statistics.bootstrap import Floats
from rewardsmith.scoring.statistics.responses import Votes

# The prior that a label is wrong. Fitting it lets hard items pass for wrong labels or the reverse.
WRONG_LABELS = 0.05

_LAPSE = 0.02  # how often even a sure scorer errs, so that no one vote settles an item
_SLOPES, _DIFFICULTIES = (axis.ravel() for axis in np.meshgrid([0.5, 1, 2], np.linspace(-6, 6, 25)))
# Priors, in logits. Those of the difficulties weigh as much as `_PRIOR_ITEMS` items.
_ABILITY_SPREAD, _DIFFICULTY_SPREAD, _PRIOR_ITEMS = 3.0, 1.5, 10
_MOST_STEPS, _TOLERANCE = 30, 0.005


def suspicion(votes: Votes) -> Floats:
    """Returns the posterior probability that each item's label is wrong.

    A rejected reply counts only if some scorer put it above the label. Otherwise scorers that are
    all below chance would cast doubt on a label by agreeing with it.
    """
    return votes.by_item(_truth(votes) * votes.preferred.any(axis=1)).clip(0, 1)


def _truth(votes: Votes) -> Floats:
    """Fits the model, and returns the probability that each option is its item's true one."""
    right, cast = votes.shares[votes.labels].sum(axis=0), votes.cast.sum(axis=0)
    abilities = 1.5 * logit((right + 1) / (cast + 2))  # a spread of difficulties flattens accuracy
    sizes = np.bincount(votes.subsets)
    centres, variance = np.zeros(len(sizes)), _DIFFICULTY_SPREAD**2
    fixed = _label_prior(votes) + _distractors(votes)
    for _ in range(_MOST_STEPS):
        distances = (_DIFFICULTIES - centres[votes.subsets, None]) ** 2
        joint = _posterior(votes, abilities, fixed, -distances / (2 * variance))
        grid = votes.by_item(joint)
        centres = np.bincount(votes.subsets, grid @ _DIFFICULTIES) / (sizes + _PRIOR_ITEMS)
        squares = (grid * distances).sum() + _PRIOR_ITEMS * _DIFFICULTY_SPREAD**2
        variance = squares / (len(grid) + _PRIOR_ITEMS)
        step = _ability_step(abilities, joint.T @ votes.shares, grid.T @ votes.cast)
        abilities += step
        if np.abs(step).max() < _TOLERANCE:
            break
    return np.asarray(joint.sum(axis=1))


def _label_prior(votes: Votes) -> Floats:
    prior = WRONG_LABELS / (votes.options[votes.items] - 1)
    prior[votes.labels] = 1 - WRONG_LABELS
    return np.log(prior)


def _distractors(votes: Votes) -> Floats:
    """Returns the log likelihood of how the other votes fall, if each option is the true one.

    It is Dirichlet-multinomial, since one wrong reply often draws most of the mistakes. Were they
    taken as even, such a reply would pass for the true one.
    """
    counts = votes.shares @ votes.weights
    others = votes.by_item(counts)[votes.items] - counts
    return np.asarray(-gammaln(counts + 1) - gammaln(others + votes.options[votes.items] - 1))


def _curves(abilities: Floats) -> tuple[Floats, Floats]:
    """Returns the chance of a true vote and its derivative, by grid point and scorer."""
    sure = expit(_SLOPES[:, None] * (abilities - _DIFFICULTIES[:, None]))
    scale = 1 - 2 * _LAPSE
    return _LAPSE + scale * sure, scale * _SLOPES[:, None] * sure * (1 - sure)


def _posterior(votes: Votes, abilities: Floats, by_option: Floats, by_point: Floats) -> Floats:
    """Returns the joint probability of each true option and grid point, given their log priors."""
    chances, _ = _curves(abilities)
    all_missed = votes.cast @ (np.log1p(-chances) * votes.weights).T + by_point
    log = votes.shares @ (logit(chances) * votes.weights).T
    log += all_missed[votes.items] + by_option[:, None]
    joint = np.exp(log - np.maximum.reduceat(log.max(axis=1), votes.labels)[votes.items, None])
    return np.asarray(joint / votes.by_item(joint.sum(axis=1))[votes.items, None])


def _ability_step(abilities: Floats, true: Floats, cast: Floats) -> Floats:
    """Takes a step of Fisher scoring, from the expected votes by grid point and scorer."""
    chances, slopes = _curves(abilities)
    gain, precision = slopes / (chances * (1 - chances)), _ABILITY_SPREAD**-2
    gradient = ((true - cast * chances) * gain).sum(axis=0) - abilities * precision
    information = (cast * slopes * gain).sum(axis=0) + precision
    return np.asarray(gradient / information).clip(-1, 1)
