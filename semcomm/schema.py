"""The top-level keys of a job. Those of a group or section are its class's arguments."""

from dataclasses import dataclass
from typing import Annotated, Any

from semcomm.parts import SYMBOLS_PER_WORD, Checked, Range, Seed, Trials


@dataclass(frozen=True)
class ConstraintKeys(Checked):
    """The `constraint` keys. They combine with what `snr_db` sets."""

    power: float | None = None
    mean: float | None = None
    peak: float | None = None
    nonnegative: bool | None = None


@dataclass(frozen=True)
class Config:
    task: str = "capacity"
    seed: Seed = 0
    trials: Trials = 1
    device: str = "auto"
    threads: Annotated[int | None, Range(1, 1024)] = None
    out: str | None = None
    checkpoint_seconds: Annotated[float, Range(0, 10**6)] = 20.0
    tensorboard: bool = False
    unit: str = "nats"
    run: str | None = None
    input: str | None = None
    snr_db: Annotated[float | None, Range(-60)] = None
    objective: str = "mi"
    constraint: Any = None
    symbols_per_word: Annotated[float | None, SYMBOLS_PER_WORD] = None
    channel: Any = None
    estimator: Any = None
    model: Any = None
    data: Any = None
    phy: Any = None
    prior: Any = None
    harq: Any = None
    train: Any = None
    eval: Any = None
    names: Any = None  # the option chosen in each group
    sweep: list[str] | None = None  # the swept keys
