"""Runs a trainer: its schedule, its progress, and checkpoints that survive a kill."""

import logging
import math
import os
import shutil
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rewardsmith.errors import CheckFailed, InputError
from rewardsmith.models import hub
from rewardsmith.schemas.training import Step, TrainSettings
from rewardsmith.training.base import Base, has_bfloat16

Report = Callable[[int, int, str], None]
"""Takes the steps that are done, those in all, and a few words on the latest."""
_FEWEST_STEPS, _MOST_EPOCHS = 150, 3
# Rows times their padded length, in one backward pass. On a CPU more would only add padding.
_PASS_TOKENS = {"cpu": 2048, "mps": 4096, "cuda": 8192}
_RECOMPUTE_FROM = 10**9  # weights times tokens in a row, over 100: 100M weights at 1,000 tokens
_LOGGED_POINTS = 50
_SECONDS_BETWEEN_SAVES, _WORK_PER_SAVE = 10, 20
_COMPLETE = "complete"


@dataclass(frozen=True)
class Job:
    """What each kind of training starts from."""

    base: Base
    settings: TrainSettings
    checkpoints: Path

    def epochs(self, examples: int) -> float:
        """One epoch is the rule, and a small data set gets more so that the model takes steps."""
        steps = math.ceil(examples / self.settings.batch_size)
        usual = 1 if self.settings.kind == "policy" else math.ceil(_FEWEST_STEPS / steps)
        return self.settings.epochs or min(usual, _MOST_EPOCHS)

    def arguments(self, lengths: Sequence[int], rows: int = 1) -> dict[str, Any]:
        """Returns the settings that all trainers' configs share.

        Args:
            lengths: The tokens in each example's longest row.
            rows: How many rows an example puts into a batch.
        """
        settings, longest, device = self.settings, max(lengths), hub.device()
        room = max(_PASS_TOKENS[device] // (rows * longest), 1)
        at_once = max(n for n in range(1, room + 1) if settings.batch_size % n == 0)
        is_large = self.base.model.num_parameters() * longest / 100 > _RECOMPUTE_FROM
        return {
            "output_dir": str(self.checkpoints),
            "seed": settings.seed,
            "num_train_epochs": self.epochs(len(lengths)),
            "learning_rate": settings.learning_rate or self.base.learning_rate(settings),
            "warmup_steps": 0.1,
            "per_device_train_batch_size": at_once,
            "gradient_accumulation_steps": settings.batch_size // at_once,
            "activation_checkpointing": is_large
            and self.base.model.supports_gradient_checkpointing,
            "bf16": has_bfloat16(),
            "use_cpu": device == "cpu",
            "logging_steps": 1 / _LOGGED_POINTS,
            "logging_nan_inf_filter": False,
            "save_strategy": "no",  # the callback saves by the clock
            "report_to": "none",
            "disable_tqdm": True,
        }

    def trainer(self, kind: Any, config: Any, rows: list[dict[str, Any]], **more: Any) -> Any:
        """Makes a trainer, which uses one device."""
        from datasets import Dataset
        from peft import LoraConfig, get_peft_model

        config._n_gpu, model, settings = min(config.n_gpu, 1), self.base.model, self.settings
        if settings.lora:
            lora = LoraConfig(
                task_type="SEQ_CLS" if settings.kind == "classifier" else "CAUSAL_LM",
                r=settings.lora_rank,
                lora_alpha=2 * settings.lora_rank,
                target_modules="all-linear",
            )
            model = get_peft_model(model, lora)
            for weight in (weight for weight in model.parameters() if weight.requires_grad):
                weight.data = weight.data.float()  # a new head has the frozen weights' precision
        data, tokenizer = Dataset.from_list(rows), self.base.tokenizer
        return kind(model, args=config, train_dataset=data, processing_class=tokenizer, **more)


@contextmanager
def quietly() -> Iterator[None]:
    """Keeps the libraries' bars and advice off the terminal, and TRL's usage report unsent."""
    import datasets
    from huggingface_hub import constants

    was_off, had_bars = constants.HF_HUB_DISABLE_TELEMETRY, datasets.is_progress_bar_enabled()
    constants.HF_HUB_DISABLE_TELEMETRY = True
    datasets.disable_progress_bars()
    logging.getLogger("trl").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = was_off
        if had_bars:
            datasets.enable_progress_bars()


def latest(checkpoints: Path) -> int:
    """Returns the step of the last checkpoint that was written to its end, or 0."""
    marks = checkpoints.glob(f"checkpoint-*/{_COMPLETE}")
    return max((int(mark.parent.name.rpartition("-")[2]) for mark in marks), default=0)


def fit(trainer: Any, report: Report) -> list[Step]:
    """Trains from the latest checkpoint, and returns the log of all steps."""
    from transformers import PrinterCallback

    checkpoints = Path(trainer.args.output_dir)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_watcher(checkpoints, report))
    step = latest(checkpoints)
    try:
        trainer.train(
            resume_from_checkpoint=str(checkpoints / f"checkpoint-{step}") if step else None
        )
    except Exception as error:
        if not hub.is_out_of_memory(error):
            raise
        raise InputError(
            "Training ran out of memory. Free some and run the command again, or use another --out "
            "with --lora, a lower --max-tokens or a smaller base."
        ) from error
    return [Step.model_validate(entry) for entry in trainer.state.log_history if "loss" in entry]


def _watcher(checkpoints: Path, report: Report) -> Any:
    from transformers import TrainerCallback

    class Watcher(TrainerCallback):
        def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            self.began, self.first, self.figures = time.monotonic(), state.global_step, ""
            self.save_at = self.began + _SECONDS_BETWEEN_SAVES

        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            self.stepped, done, total = time.monotonic(), state.global_step, state.max_steps
            left = (self.stepped - self.began) / (done - self.first) * (total - done)
            report(done, total, f"{self.figures}{math.ceil(left / 60)} min left")
            control.should_save = self.stepped > self.save_at and done < total
            control.should_log |= done == total

        def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
            if not all(math.isfinite(logs.get(name) or 0) for name in ("loss", "grad_norm")):
                raise CheckFailed(
                    f"Training diverged by step {state.global_step}. Use another --out, with a "
                    f"--learning-rate below {args.learning_rate:g}."
                )
            shown = (name for name in ("loss", "accuracy", "reward") if name in logs)
            self.figures = "".join(f"{name} {logs[name]:.3g}, " for name in shown)

        def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            saved = checkpoints / f"checkpoint-{state.global_step}"
            (saved / _COMPLETE).touch()
            for older in set(checkpoints.glob("checkpoint-*")) - {saved}:
                shutil.rmtree(older)
            took = time.monotonic() - self.stepped
            self.save_at = time.monotonic() + max(_SECONDS_BETWEEN_SAVES, _WORK_PER_SAVE * took)

    return Watcher()


def save(trainer: Any, folder: os.PathLike[str]) -> None:
    """Saves an ordinary model, with any LoRA weights merged into it."""
    model = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
    if hasattr(model, "merge_and_unload"):
        model = model.float().merge_and_unload()  # bfloat16 would round much of the change away
    model.config.get_text_config().use_cache = True
    model.save_pretrained(folder)
    trainer.processing_class.save_pretrained(folder)
