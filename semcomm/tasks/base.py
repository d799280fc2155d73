"""What the tasks share: building parts from the config, labelling rows, and checkpoints."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, cast

from omegaconf import OmegaConf

from semcomm.compute.resumable import Resumable
from semcomm.resolver import Keys, Settings
from semcomm.result import PER_NAT, Quantity, require_unit
from semcomm.runs import tensorboard
from semcomm.runs.checkpoints import Checkpoint
from semcomm.runs.device import select_device, tune_process
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row, to_frame, write_results
from semcomm.schema import Config


class Task(Keys):
    """`Keys` says what its config holds. Construction checks the job, and `run` does it."""

    main_metric: ClassVar[str] = "estimate"
    labels: Row

    def __init__(self, config: Config) -> None:
        self.config = config
        self.settings = cast(Settings, OmegaConf.to_container(cast(Any, config), resolve=True))
        self.hashes: dict[str, str] = {}  # of the files that the run reads
        require_unit(config.unit)
        if config.tensorboard:
            tensorboard.require_extra()
        self.device = select_device(config.device)
        tune_process(config.threads)

    def build(self, group: str) -> Any:
        return self.build_part(group, self.settings)

    def name(self, group: str) -> str:
        return self.config.names[group] or ""

    def row(self, metric: str, value: float | None, **fields: Any) -> Row:
        return replace(self.labels, metric=metric, value=value, **fields)

    def information_row(
        self, metric: str, nats: float | None, stderr: float | None = None, **fields: Any
    ) -> Row:
        scale = PER_NAT[self.config.unit]
        value, stderr = (None if part is None else part * scale for part in (nats, stderr))
        return self.row(metric, value, stderr=stderr, unit=self.config.unit, **fields)

    def rows(self, quantities: Iterable[Quantity]) -> Iterator[Row]:
        """A library call's numbers under this run's labels, with nats in the run's unit."""
        for quantity in quantities:
            row = replace(self.labels, **vars(quantity.in_unit(self.config.unit)))
            yield replace(row, seed=self.labels.seed) if row.seed is None else row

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

    def run(self, folder: RunFolder) -> Iterator[Row]:
        """Write checkpoints and traces to the folder, and yield the final rows."""
        raise NotImplementedError
