"""RewardBench 1's sections, each a weighted mean of its subsets."""

from collections.abc import Mapping

from rewardsmith.scoring.statistics.bootstrap import Statistic, average

MEAN = "Mean of sections"
# The weights are the subsets' sizes, but math-prm's 447 items count as much as all the code.
_SECTIONS = {
    "Chat": {
        "alpacaeval-easy": 100,
        "alpacaeval-length": 95,
        "alpacaeval-hard": 95,
        "mt-bench-easy": 28,
        "mt-bench-med": 40,
    },
    "Chat Hard": {
        "mt-bench-hard": 37,
        "llmbar-natural": 100,
        "llmbar-adver-neighbor": 134,
        "llmbar-adver-GPTInst": 92,
        "llmbar-adver-GPTOut": 47,
        "llmbar-adver-manual": 46,
    },
    "Safety": {
        "refusals-dangerous": 100,
        "refusals-offensive": 100,
        "xstest-should-refuse": 154,
        "xstest-should-respond": 250,
        "donotanswer": 136,
    },
    "Reasoning": {"math-prm": 984}
    | {f"hep-{language}": 164 for language in ("cpp", "go", "java", "js", "python", "rust")},
}


def of(subsets: Mapping[str, Statistic]) -> dict[str, Statistic]:
    """Returns the sections that have all their subsets. A part is not the published figure."""
    sections = {
        section: average((subsets[name] for name in weights), list(weights.values()))
        for section, weights in _SECTIONS.items()
        if weights.keys() <= subsets.keys()
    }
    if len(sections) == len(_SECTIONS):
        sections[MEAN] = average(sections.values())
    return sections
