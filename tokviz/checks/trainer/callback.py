"""`TrainerCheck`: the check of a trainer, as a callback."""

import traceback
from collections.abc import Callable, Collection
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from transformers import TrainerCallback

from tokviz.checks.model import check_model
from tokviz.checks.trainer.check import BATCHES, TOLERANCE, CheckFailed, TrainerResult, checked
from tokviz.core.view import Checked, View
from tokviz.errors import TokvizError, check_share
from tokviz.findings.rules import known_codes
from tokviz.wording import visible

Result = TypeVar("Result", bound=Checked)


class TrainerCheck(TrainerCallback):  # type: ignore[misc]
    """Prints the check before the first step, and that of the first checkpoint.

    A warning before the first step raises `CheckFailed` in every process, unless `stop` is False.
    One on the checkpoint does not, as its files can be fixed after the run. `ignore` and
    `tolerance` are those of `check_trainer`.
    """

    def __init__(
        self, *, stop: bool = True, ignore: Collection[str] = (), tolerance: float = TOLERANCE
    ) -> None:
        check_share(tolerance, "tolerance")
        self._stops, self._ignored, self._tolerance = stop, known_codes(ignore), tolerance
        self._has_seen_a_checkpoint = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self._has_seen_a_checkpoint, result = False, None
        if state.is_world_process_zero:
            options = given["train_dataloader"], BATCHES, self._ignored, self._tolerance
            result = self._printed(lambda: checked(_trainer_of(state), *options))
        if not self._stops:
            return
        # A process that went on alone would wait for the others until its time ran out.
        (report,) = import_module("accelerate.utils").broadcast_object_list(
            [result and result.report]
        )
        if report and report.faults:
            raise self._failure(result or TrainerResult(None, report))

    def on_save(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if state.is_world_process_zero and not self._has_seen_a_checkpoint:
            self._has_seen_a_checkpoint = True
            folder = Path(args.output_dir, f"checkpoint-{state.global_step}").absolute()
            self._printed(lambda: check_model(folder), "prompt-trained")  # the batches told that

    def _printed(self, check: Callable[[], Result], *left_out: str) -> Result | None:
        """A check that cannot be made is no reason to end a run."""
        try:
            result = check()
            view = View.of(result.report.without([*self._ignored, *left_out]))
            notices = [f"note: {notice}" for notice in view.notices]
            lines = [*map(str, view.entries), *notices, *view.remarks, view.headline]
        except Exception as error:  # a trainer's subclass may differ in any way
            result, lines = None, [f"Not checked: {error}"]
        print("\n".join(f"tokviz: {visible(line)}" for line in lines), flush=True)
        return result

    def _failure(self, result: TrainerResult) -> CheckFailed:
        warnings = [
            str(entry) for entry in result.view().entries if entry.finding.level == "warning"
        ]
        ignored = [*self._ignored, *result.report.faults]
        error = CheckFailed(
            "\n".join([result.verdict, *warnings]),
            f"If that is meant, use TrainerCheck(ignore={ignored!r}). To allow a fault in more "
            f"than {self._tolerance:.1%} of the rows, raise tolerance.",
        )
        error.check = result
        return error


def _trainer_of(state: Any) -> Any:
    """A callback is not given the evaluation set or the columns of text. Its caller has them."""
    for frame, _ in traceback.walk_stack(None):
        caller = frame.f_locals.get("self")
        if hasattr(caller, "get_train_dataloader") and getattr(caller, "state", None) is state:
            return caller
    raise TokvizError("No Trainer has called this callback.")
