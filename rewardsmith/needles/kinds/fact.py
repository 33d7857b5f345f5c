"""A well-known fact on the answer's topic, with one value right or wrong."""

from rewardsmith.needles.kinds.banked import BankedKind


class Fact(BankedKind):
    name, file, labelled_by = "fact", "facts.yaml", "model-written fact"
    weight = 3  # facts read most like the answer around them
