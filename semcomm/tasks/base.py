"""What the tasks share: building objects from config, refusing misfits, and labelling rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, cast

from omegaconf import OmegaConf

from semcomm import parts
from semcomm.compute.resumable import Resumable
from semcomm.errors import UserError, require
from semcomm.result import PER_NAT, Quantity, require_unit
from semcomm.runs import tensorboard
from semcomm.runs.checkpoints import Checkpoint
from semcomm.runs.device import select_device, tune_process
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row, to_frame, write_results
from semcomm.schema import Config

Settings = dict[str, Any]

EVERY_TASK = {"task", "seed", "device", "threads", "out", "unit", "names", "sweep"}
EVERY_TASK |= {"checkpoint_seconds", "tensorboard"}


def exceeds(value: float, stderr: float | None, bound: float) -> bool:
    """Whether an estimate passes a bound by more than three standard errors."""
    return value - 3 * (stderr or 0) > bound


class Group(NamedTuple):
    """A config group as one task uses it."""

    kind: type | tuple[type, ...]  # what an option's class must be
    default: str | None = None  # unless a part chosen before it prefers another
    handed_over: tuple[str, ...] = ()  # top-level keys that its constructor gets, if they are set


class Task:
    """The class says what its config holds. Construction checks the job, and `run` does it."""

    groups: ClassVar[dict[str, Group]] = {}  # in the order in which they are chosen
    sections: ClassVar[dict[str, type]] = {}  # such as `train`, each with its dataclass
    uses: ClassVar[set[str]] = set()  # further top-level keys that mean something to this task
    advice: ClassVar[dict[str, str]] = {}  # what to use in place of the others
    main_metric: ClassVar[str] = "estimate"
    labels: Row

    @classmethod
    def variant(cls, asked: Settings) -> type["Task"]:
        """The class that does the job, for a task whose groups depend on what is asked."""
        return cls

    @classmethod
    def takes(cls, key: str) -> bool:
        return key in {*EVERY_TASK, *cls.uses, *cls.groups, *cls.sections}

    @classmethod
    def inherited(cls, settings: Settings) -> Settings:
        """Groups, their `names` and top-level keys that this job takes over from another run."""
        return {}

    @classmethod
    def preferences(cls, part: object, task: str) -> Settings:
        """What a chosen part prefers, as `Part.defaults` gives it."""
        return parts.defaults_of(part, task)

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        """With the keys filled in that follow from others. `built` holds each group's part."""
        return settings

    @classmethod
    def require_kind(cls, group: str, name: str, target: Callable | None, task: str) -> None:
        kind, found = cls.groups[group].kind, target or type(None)
        if isinstance(found, type) and not issubclass(found, kind):
            base = kind[0] if isinstance(kind, tuple) else kind
            raise UserError(
                f"{group}={name} doesn't fit task={task}; choose "
                f"{', '.join(parts.options_of_kind(group, kind))}, or your own {base.__name__}"
            )

    @classmethod
    def build_part(cls, group: str, settings: Settings) -> Any:
        handed = {key: settings[key] for key in cls.groups[group].handed_over if settings[key]}
        return parts.build(group, (settings[group] or {}) | handed)

    def __init__(self, config: Config, typed: Mapping[str, str]) -> None:
        self.config, self.typed = config, typed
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

    def require_fit(self, group: str, fits: bool, choices: str) -> None:
        require(
            fits,
            f"{group}={self.name(group)} doesn't fit task={self.config.task}; choose {choices}",
        )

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
