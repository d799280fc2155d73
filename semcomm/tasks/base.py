"""What the tasks share: building objects from config, refusing misfits, and labelling rows."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any, ClassVar

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from semcomm.compute.resumable import Resumable
from semcomm.errors import UserError, explain, require
from semcomm.runs import tensorboard
from semcomm.runs.checkpoints import Checkpoint
from semcomm.runs.device import select_device, tune_process
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row, to_frame, write_results
from semcomm.schema import Config

PER_NAT = {"nats": 1.0, "bits": 1 / math.log(2)}
EVERY_TASK = {"task", "seed", "device", "threads", "out", "unit", "names", "sweep"}
EVERY_TASK |= {"checkpoint_seconds", "tensorboard"}


def exceeds(value: float, stderr: float | None, bound: float) -> bool:
    """Whether an estimate passes a bound by more than three standard errors."""
    return value - 3 * (stderr or 0) > bound


def build(settings: Any, group: str, **arguments: Any) -> Any:
    """Call a group option's `_target_` with its other keys."""
    require(
        hasattr(settings, "keys") and "_target_" in settings,
        f"{group} needs an option with a _target_; see semcomm --help",
    )
    try:
        return instantiate(settings, _convert_="all", **arguments)
    except InstantiationException as error:
        cause = error.__cause__
        if isinstance(cause, UserError):
            raise cause from None
        reason = explain(cause if isinstance(cause, Exception) else error)
        raise UserError(f"{group}: cannot build {settings['_target_']}: {reason}") from None


class Task(ABC):
    """Construction checks the config and does no lasting work. `run` does the rest."""

    uses: ClassVar[set[str]]  # the top-level keys that mean something to this task
    advice: ClassVar[dict[str, str]] = {}  # what to use in place of the others
    main_metric: ClassVar[str] = "estimate"
    labels: Row

    def __init__(self, config: Config, typed: Collection[str]) -> None:
        self.config, self.typed = config, typed
        self.hashes: dict[str, str] = {}  # of the files that the run reads
        require(config.unit in PER_NAT, f"unit is {config.unit!r}; choose nats or bits")
        for key in typed:
            top = key.partition(".")[0]
            if top in Config.__dataclass_fields__ and top not in EVERY_TASK | self.uses:
                is_default = key == "trials" and config.trials == 1
                hint = f"; {self.advice[top]}" if top in self.advice else ""
                require(is_default, f"{key} means nothing to task={config.task}{hint}")
        if config.tensorboard:
            tensorboard.require_extra()
        if "" not in sys.path:  # the user's own modules, in the working folder
            sys.path.append("")
        self.device = select_device(config.device)
        tune_process(config.threads)

    def name(self, group: str) -> str:
        return self.config.names[group] or ""

    def require_fit(self, group: str, fits: bool, choices: str) -> None:
        require(
            fits,
            f"{group}={self.name(group)} doesn't fit task={self.config.task}; choose {choices}",
        )

    def drop(self, *groups: str) -> None:
        """Leave out settings that this run doesn't use, so that they can't mislabel it."""
        for group in groups:
            setattr(self.config, group, None)
            if group in self.config.names:
                self.config.names[group] = None

    def row(self, metric: str, value: float | None, **fields: Any) -> Row:
        return replace(self.labels, metric=metric, value=value, **fields)

    def information_row(
        self, metric: str, nats: float, stderr: float | None = None, **fields: Any
    ) -> Row:
        scale = PER_NAT[self.config.unit]
        stderr = None if stderr is None else stderr * scale
        return self.row(metric, nats * scale, stderr=stderr, unit=self.config.unit, **fields)

    def failure_row(self, step: int | None, **fields: Any) -> Row:
        unit = self.config.unit if self.main_metric == "estimate" else ""
        return self.row(self.main_metric, None, step=step, unit=unit, flag="failed", **fields)

    def write_trace(self, folder: RunFolder, rows: list[Row]) -> None:
        write_results(folder / "trace.csv", to_frame(rows))
        if self.config.tensorboard:
            tensorboard.write_events(folder / "tensorboard", to_frame(rows))

    def checkpoint(
        self, folder: RunFolder, work: Resumable, trace: Callable[[], list[Row]], part: str = ""
    ) -> Checkpoint:
        """Resume the work if the folder has its state. Each save also writes the trace so far."""
        seconds = self.config.checkpoint_seconds
        return Checkpoint(
            folder / f"resume{part}.pt", work, seconds, lambda: self.write_trace(folder, trace())
        )

    def present(self, folder: RunFolder, report: str) -> None:
        print(report)

    @abstractmethod
    def run(self, folder: RunFolder) -> Iterator[Row]:
        """Write checkpoints and traces to the folder, and yield the final rows."""
