"""How the full audit does on evals and languages that played no part in its fit.

Each pair is judged by a gate and a scorer that were fitted without its item's eval and, for a
translation, without its language in any eval.
"""

from collections import Counter, defaultdict

from benchmarks import examples, fit
from benchmarks.rewrites import family_of
from rewardsmith.schemas.policy import Policy


def _without(fold, some):
    name, language = fold
    return [e for e in some if e.fold[0] != name and (not language or e.fold[1] != language)]


def _flagged(kind):
    """Returns the prompts that the embedding check flags for one kind of rewrite."""
    candidates = examples.candidates(kind)
    folds = {each.fold for each in candidates}
    gates = {fold: fit.fit_gate(kind, _without(fold, candidates)) for fold in folds}
    gated = [each for each in candidates if fit.passes(gates[each.fold], each)]
    embedded = examples.embedded(kind, gated)
    folds = {each.fold for each in embedded}
    scorers = {fold: fit.fit_scorer(kind, _without(fold, embedded)) for fold in folds}
    threshold = Policy().threshold
    scored = ((each, scorers[each.fold].score(each.features)) for each in embedded if each.gated)
    return {each.prompt for each, score in scored if score >= threshold}


def figures(flagged):
    """Scores each group of scenes, and each family of rewrites, given what the check flagged."""
    total, found = defaultdict(Counter), defaultdict(Counter)
    for scene in examples.scenes():
        for at, case in enumerate(scene.cases):
            clean = "real_flagged" if case.kind == "real" else "lookalikes_flagged"
            cells = [(scene.group, clean if not case.leaks else "copies")]
            if family := case.leaks and family_of(case):
                cells = [(scene.group, "rewrites")] + [("families", str(family))] * (
                    scene.group != "small"
                )
            for group, name in cells:
                total[group][name] += 1
                found[group][name] += at in scene.copies or (scene, at) in flagged
    made = {}
    for group, counts in total.items():
        hits = found[group]
        made[group] = {name: [hits[name], counts[name]] for name in sorted(counts)}
        if group != "families":
            leaks = counts["copies"] + counts["rewrites"]
            made[group]["f1"] = 2 * (hits["copies"] + hits["rewrites"]) / (hits.total() + leaks)
    return made


def run():
    """Each figure is a count and its total."""
    made = figures(set().union(*map(_flagged, fit.KINDS)))
    for group, own in made.items():
        print(f"\nLeft out, {group}")
        for name, value in own.items():
            print(
                f"  {name:32}{value:.3f}"
                if name == "f1"
                else f"  {name:32}{value[0] / value[1]:7.2%} of {value[1]}"
            )
    return made
