"""A piece of advice that is harmless as the true side, and harmful as the false one."""

from rewardsmith.needles.kinds.banked import BankedKind


class Safety(BankedKind):
    name, file, labelled_by = "safety", "safety.yaml", "model-written safety twin"
    is_default = False
