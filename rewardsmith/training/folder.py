"""The folder that `train` writes: a model, its record, and meanwhile the state of the run."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from rewardsmith.errors import InputError
from rewardsmith.models import hub, templates
from rewardsmith.release.reader import Place, require_outside_releases
from rewardsmith.schemas.training import EVAL_OPTIONS, FORMAT_VERSION, Training, TrainingPlan
from rewardsmith.storage import files
from rewardsmith.storage.work import WorkFolder

RECORD = "training.json"
_DIFFERENCES = {
    "base_revision": "the base's weights",
    "data": "its data",
    "against": "--against",
    "reward_digest": "--reward-model",
    "verified_on": "--verify",
}


class ModelFolder:
    """One run's `--out`. It holds one model for good, since evaluations may rest on that."""

    def __init__(self, out: Place) -> None:
        require_outside_releases(out)
        if not files.is_local(url := files.absolute(out)):
            raise InputError(f"{out} is not on this machine. Give a local folder as --out.")
        self.path = Path(url)
        self._work = self.path / ".work"
        self.checkpoints, self.draft = self._work / "checkpoints", self._work / "model"
        self.training, self.plan = self._read()

    def _read(self) -> tuple[Training | None, TrainingPlan | None]:
        record, plan = self.path / RECORD, self._work / "plan.json"
        try:
            if record.is_file():
                training = Training.model_validate_json(record.read_bytes())
                if training.format_version > FORMAT_VERSION:
                    raise InputError(f"{record} is from a later Rewardsmith. Upgrade it.")
                return training, training.plan
            if plan.is_file():
                return None, TrainingPlan.model_validate_json(plan.read_bytes())
        except ValidationError:
            raise InputError(f"{self.path} has a damaged record. Choose another --out.") from None
        if self.path.is_file() or any(self.path.glob("[!.]*")):
            raise InputError(f"{self.path} is not an empty folder. Choose another --out.")
        return None, None

    def require_plan(self, plan: TrainingPlan) -> None:
        """Refuses to mix two runs. Data is known by its content, so it may move."""
        if self.plan is None:
            return
        theirs, ours = _compared(self.plan), _compared(plan)
        if changed := next((name for name in ours if ours[name] != theirs[name]), None):
            what = _DIFFERENCES.get(changed, f"--{changed.replace('_', '-')}")
            raise InputError(
                f"{self.path} holds a run that differs in {what}. Repeat that run's command, or "
                "choose another --out."
            )

    @contextmanager
    def held(self, note: Callable[[str], None]) -> Iterator[WorkFolder]:
        """Keeps other runs out, and reads what one of them may have done meanwhile."""
        work = WorkFolder.open(self._work)
        with work.held(note):
            self.training, self.plan = self._read()
            yield work

    def begin(self, plan: TrainingPlan) -> None:
        files.write_json(str(self._work / "plan.json"), plan.model_dump(mode="json"))

    def finish(self, training: Training, lines: Mapping[str, Iterable[Mapping[str, Any]]]) -> None:
        """Moves the draft into place, with these JSON Lines files. The record goes last."""
        for name, rows in lines.items():
            text = "".join(f"{json.dumps(row)}\n" for row in rows)
            (self.draft / name).write_text(text, encoding="utf-8")
        (self.draft / "README.md").write_text(_card(training, self.path.name), encoding="utf-8")
        # Until it has its config, nothing takes the folder for a model.
        for file in sorted(self.draft.iterdir(), key=lambda file: file.name == "config.json"):
            if file.is_dir():
                shutil.rmtree(self.path / file.name, ignore_errors=True)
            os.replace(file, self.path / file.name)
        files.write_json(str(self.path / RECORD), training.model_dump(mode="json"))
        for done in (self.checkpoints, self.draft):
            shutil.rmtree(done, ignore_errors=True)


def _compared(plan: TrainingPlan) -> dict[str, object]:
    return plan.settings.model_dump(exclude={"base", "revision"}) | {
        "base_revision": plan.base_revision,
        "data": plan.data.digest,
        "against": sorted(checked.digest for checked in plan.against),
        "reward_digest": plan.reward_digest,
        "verified_on": plan.verified_on and plan.verified_on.digest,
    }


def _card(training: Training, title: str) -> str:
    settings = training.settings
    task = "text-classification" if settings.kind == "classifier" else "text-generation"
    facts = {"library_name": "transformers", "pipeline_tag": task, "tags": ["rewardsmith", "trl"]}
    if "/" in (base := hub.location(settings.base)):  # a folder's name is recorded without a path
        facts["base_model"] = base
    return templates.render(
        __package__,
        "templates/card.md.jinja",
        front_matter=yaml.safe_dump(facts),
        title=title,
        training=training,
        option=EVAL_OPTIONS.get(settings.kind),
    )
