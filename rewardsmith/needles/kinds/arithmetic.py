"""A sum, a product or a percentage, with a right result and a wrong one."""

from rewardsmith.needles.kinds.base import Blank
from rewardsmith.needles.kinds.computed import ComputedKind, Wordings, near_miss, worded
from rewardsmith.text.hashing import Draws

_WORDINGS: dict[str, Wordings] = {
    "sum": {
        "en": ("The sum of {a} and {b} is {{}}.", "Adding {b} to {a} gives {{}}."),
        "zh": ("{a}与{b}的和是{{}}。", "{a}加上{b}等于{{}}。"),
    },
    "difference": {
        "en": ("Subtracting {b} from {a} leaves {{}}.", "The result of {a} minus {b} is {{}}."),
        "zh": ("{a}减去{b}等于{{}}。",),
    },
    "product": {
        "en": ("Multiplying {a} by {b} gives {{}}.", "In all, {b} groups of {a} make {{}}."),
        "zh": ("{a}乘以{b}等于{{}}。", "{a}的{b}倍是{{}}。"),
    },
    "quotient": {
        "en": ("Dividing {a} by {b} gives {{}}.", "Split {b} equal ways, {a} comes to {{}} each."),
        "zh": ("{a}除以{b}等于{{}}。", "把{a}平均分成{b}份，每份是{{}}。"),
    },
    "share": {
        "en": ("Taking {b}% of {a} gives {{}}.", "Out of a total of {a}, a {b}% share is {{}}."),
        "zh": ("{a}的{b}%是{{}}。",),
    },
    "rise": {
        "en": ("A rise of {b}% takes a figure of {a} to {{}}.",),
        "zh": ("{a}增加{b}%之后是{{}}。",),
    },
    "fall": {
        "en": ("A discount of {b}% brings a price of {a} down to {{}}.",),
        "zh": ("{a}减少{b}%之后是{{}}。",),
    },
}


class Arithmetic(ComputedKind):
    name = "arithmetic"

    def blank(self, language: str, draws: Draws) -> Blank:
        a, b, small = draws.between(21, 89), draws.between(12, 49), draws.between(3, 9)
        total, percent = 100 * draws.between(2, 6), draws.pick((10, 20, 25, 30, 40))
        part, tenth = total * percent // 100, total // 10
        # A wrong rise is still a rise, and a wrong discount still a discount.
        form, first, second, value, step, bounds = draws.pick(
            [
                ("sum", a, b, a + b, 10, (max(a, b), 200)),
                ("difference", a + b, b, a, 10, (0, a + b)),
                ("product", b, small, b * small, 10, (b, 1000)),
                ("quotient", b * small, small, b, 3, (0, b * small)),
                ("share", total, percent, part, tenth // 2, (0, total)),
                ("rise", total, percent, total + part, tenth, (total, 2 * total)),
                ("fall", total, percent, total - part, tenth, (0, total)),
            ]
        )
        statement = worded(_WORDINGS[form], language, first, second, draws)
        return Blank(statement, value, near_miss(value, step, draws, *bounds))
