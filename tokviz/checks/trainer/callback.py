"""`TrainerCheck`: the check of a trainer, as a callback."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from tokviz.checks.model import check_model
from tokviz.checks.trainer.check import Parts, check_parts
from tokviz.core.view import Checked
from tokviz.errors import TokvizError
from tokviz.wording import visible

_BATCHES = 8


class TrainerCheck(TrainerCallback):  # type: ignore[misc]
    """Prints the check before the first step, and that of the first checkpoint.

    A warning before the first step raises a `TokvizError`, unless `stop` is False. One on the
    checkpoint does not, as its files can be fixed after the run.
    """

    def __init__(self, *, stop: bool = True) -> None:
        self._stops, self._has_seen_a_checkpoint = stop, False

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self._has_seen_a_checkpoint = False
        if not state.is_world_process_zero:
            return
        names = ("model", "processing_class", "train_dataloader")
        parts = Parts("this trainer", args, *(given[name] for name in names))
        result = _printed(lambda: check_parts(parts, _BATCHES))
        if self._stops and result and not result.ok:
            raise TokvizError(f"{result.verdict} To train anyway, use TrainerCheck(stop=False).")

    def on_save(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if state.is_world_process_zero and not self._has_seen_a_checkpoint:
            self._has_seen_a_checkpoint = True
            folder = Path(args.output_dir, f"checkpoint-{state.global_step}").absolute()
            _printed(lambda: check_model(folder))


def _printed(check: Callable[[], Checked]) -> Checked | None:
    """A check that cannot be made is no reason to end a run."""
    try:
        result = check()
        view = result.view()
        notices = [f"note: {notice}" for notice in view.notices]
        lines = [*map(str, view.entries), *notices, *view.remarks, view.headline]
    except Exception as error:  # a trainer's subclass may differ in any way
        result, lines = None, [f"Not checked: {error}"]
    print("\n".join(f"tokviz: {visible(line)}" for line in lines), flush=True)
    return result
