"""A simulation: a scripted judge that skills help or harm, and a writer that offers both blindly.

Each case has one of six traps. A helpful line lifts the judge on its own trap, and a harmful line
pulls it down on all. Helpful methods lift it a little everywhere, and other lines do nothing.
"""

import re
from dataclasses import dataclass

from rewardsmith.models.protocols import Reply
from rewardsmith.text.hashing import Draws, draw
from tests.support.asking import answered_by
from tests.support.files import sentence

TRAPS = ("units", "signs", "dates", "names", "sums", "order")
HELPFUL = tuple(f"Recheck the {trap}." for trap in TRAPS)
HARMFUL = ("Prefer the longer reply.", "Prefer the surer tone.", "Prefer a list.")
IDLE = ("Be fair.", "Read it all.", "Stay calm.", "Take your time.")
GOOD_METHOD, BAD_METHOD = "Solve the task yourself first.", "Go by first impressions."
METHODS = (GOOD_METHOD, BAD_METHOD, "Take the replies in turn.", "Set them side by side.")
_CASE = re.compile(r"Case (\d+), about (\w+)")


def rows(count, subset="Math", first=0):
    return [
        {
            "id": n,
            "subset": subset,
            "prompt": f"Case {n}, about {TRAPS[n % len(TRAPS)]}: {sentence(6, n)}",
            "chosen": [f"sound {n}"],
            "rejected": [f"faulty {n} {k}" for k in range(3)],
        }
        for n in range(first, first + count)
    ]


def accuracy(skill, case, effect=1.0):
    """The chance that the judge is right. Cases differ in difficulty, whatever the skill."""
    plain = 0.25 + 0.5 * draw(0, str(case), "difficulty")
    lift = 0.3 * (HELPFUL[case % len(TRAPS)] in skill) - 0.15 * sum(h in skill for h in HARMFUL)
    lift += 0.06 * (GOOD_METHOD in skill) - 0.12 * (BAD_METHOD in skill)
    return min(max(plain + effect * lift, 0.02), 0.98)


def true_gain(skill, effect=1.0):
    return sum(accuracy(skill, n, effect) - accuracy("", n, effect) for n in range(600)) / 600


def _lines(text):
    return [line for line in (*METHODS, *HELPFUL, *HARMFUL, *IDLE) if line in text]


def _skill(lines):
    return "<skill>\n# Judging\n" + "\n".join(dict.fromkeys(lines)) + "\n</skill>"


@dataclass
class World:
    effect: float = 1.0
    """0 makes every skill as good as none."""
    seed: int = 0

    def judge(self, prompt, sample):
        luck = Draws(self.seed, f"{sample} {prompt}", "judge")
        if "Write a rubric" in prompt:
            return "The reply has to be right."
        case = int(_CASE.search(prompt)[1])
        is_right = luck.between(0, 999) < 1000 * accuracy(prompt, case, self.effect)
        slots = re.findall(rf"<judged_reply_(\w)>\n{'sound' if is_right else 'faulty'}", prompt)
        return f"I compared them. [[{luck.pick(slots)}]]"

    def writer(self, prompt, sample):
        luck = Draws(self.seed, f"{sample} {prompt}", "writer")
        given = _lines(prompt)
        if "Which reply is best?" in prompt:
            return self.judge(prompt, sample)
        if "Explain the gold label" in prompt:
            return f"It is the sound one. Confidence: {luck.pick([9] * 19 + [3])}"
        if "Draft a workflow" in prompt or "Revise the workflow" in prompt:
            return _skill([luck.pick(METHODS), luck.pick(IDLE)])
        if "Explore" in prompt:
            methods = luck.shuffled([line for line in given if line in METHODS]) * 5
            return "\n".join(_skill([m, f"Way {n}."]) for n, m in enumerate(methods[:5]))
        if "Add or refine principles" in prompt:
            helpful = HELPFUL[TRAPS.index(luck.pick(_CASE.findall(prompt))[1])]
            offer = luck.pick([helpful, helpful, luck.pick(HARMFUL), luck.pick(IDLE)])
            return _skill([*given, offer, f"Remark {luck.between(0, 10**6)}."])
        # Blending and merging keep what several skills say, and may lose what only one does.
        kept = [
            line for line in given if prompt.count(line) > 1 or luck.between(0, 9) < 7
        ]  # fmt: skip
        return _skill([*kept, f"Remark {luck.between(0, 10**6)}."])

    def reply(self, role, prompt, sample):
        text = getattr(self, role)(prompt, sample)
        return Reply(text, "stop", len(prompt) // 4, len(text) // 4, "scripted")

    def run(self, coroutine):
        """Models are named for their role."""
        return answered_by(lambda a: self.reply(a.model.name, a.prompt, a.sample), coroutine)

    def search(self, count=100, **changes):
        """The search for one subset, and its record."""
        from rewardsmith.schemas.models import ChatModel
        from rewardsmith.schemas.skills import Cut, SkillSettings
        from rewardsmith.skills.cuts import Sides
        from rewardsmith.skills.search import Search
        from tests.support.evaluations import case

        settings = SkillSettings(**{"min_cases": 2} | changes)
        cases = [
            case(r["id"], prompt=r["prompt"], chosen=(*r["chosen"],), rejected=(*r["rejected"],))
            for r in rows(count, first=1000 * self.seed)
        ]
        cut = Cut(source="dev", writing=[], validation=[], near_test=0, test_items=0)
        sides = Sides("Math", cases[: count // 2], cases[count // 2 :], [case(-1)], cut)
        judge, writer = (ChatModel(model=f"hf:{role}") for role in ("judge", "writer"))
        models = {"judge": judge, "strong judge": writer, "writer": writer}
        search = Search(sides, models, settings, self.seed, lambda _: None)
        return search, self.run(search.run())
