"""The type and range of every setting. Values live in conf/, and torch is not imported here."""

import math
from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING


def within(low: float, high: float = math.inf, default: Any = MISSING) -> Any:
    """A number, or each number of a list, from `low` to `high`."""
    return field(default=default, metadata={"range": (low, high)})


def positive(default: Any = MISSING) -> Any:
    return within(1e-12, 1e12, default)


@dataclass
class Component:
    """An option of a config group: `_target_` is called with the other keys."""

    _target_: str = MISSING


@dataclass
class Gaussian(Component):
    snr_sets: str = MISSING
    db_per_decade: float = within(10, 20)
    nonnegative: bool = MISSING


@dataclass
class Fading(Component):
    coherence: str = MISSING


@dataclass
class Rician(Fading):
    k: float = within(0, 1e6)


@dataclass
class Matrix(Component):
    path: str | None = None


@dataclass
class Poisson(Component):
    dark: float = within(0, 1e6)


@dataclass
class Mimo(Component):
    matrix: Any = MISSING


@dataclass
class MovingAverage(Component):
    alpha: float = within(-1, 1)
    feedback: bool = MISSING


@dataclass
class Function(Component):
    target: str | None = None
    input_dim: int = within(1, 16)
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass
class Samples(Component):
    path: str | None = None
    x: Any = None  # one name or a list
    y: Any = None


@dataclass
class Measured(Samples):
    model: str = MISSING
    steps: int = within(1, 10**7)


@dataclass
class Critic(Component):
    critic: str = MISSING
    width: int = within(1, 4096)
    depth: int = within(1, 32)
    activation: str = MISSING
    negatives: int = within(1, 1024)


@dataclass
class Mine(Critic):
    decay: float = within(0, 1)


@dataclass
class Smile(Critic):
    tau: float = positive()


@dataclass
class InfoNce(Critic):
    candidates: int = within(2, 8192)


@dataclass
class JensenShannon(Critic):
    reverse: bool = MISSING


@dataclass
class ChiSquare(Critic):
    bins: int = within(2, 4096)


@dataclass
class Classifier(Critic):
    smoothing: float = within(0, 1)
    odds: float = within(1e-3, 1e6)


@dataclass
class DineLstm(Critic):
    memory: int = within(1, 1024)


@dataclass
class Ksg(Component):
    neighbours: int = within(1, 1000)


@dataclass
class Exact(Component):
    gap: float = within(1e-5, 1)


@dataclass
class Nit(Component):
    width: int = within(1, 4096)
    layers: int = within(2, 32)
    seed_distribution: str = MISSING
    learning_rate: float = positive()


@dataclass
class Atoms(Component):
    count: int = within(2, 1024)
    merge_divergence: float = within(0, 100)
    prune_below: float = within(0, 0.5)
    learning_rate: float = positive()


@dataclass
class Grid(Component):
    count: int = within(9, 2049)
    steps: int = within(1, 50_000)


@dataclass
class NitLstm(Component):
    width: int = within(1, 1024)
    learning_rate: float = positive()


@dataclass
class Layered(Component):
    width: int = within(2, 4096)
    layers: int = within(1, 48)


@dataclass
class Transformer(Layered):
    heads: int = within(1, 64)
    hidden: int = within(1, 16384)


@dataclass
class HuffmanRs(Component):
    n: int = within(2, 255)
    k: int = within(1, 254)
    qam: int = MISSING


@dataclass
class HuffmanLdpc(Component):
    code: str = MISSING


@dataclass
class LanguageModel(Component):
    vocabulary: int = within(400, 100_000)
    order: int = within(2, 8)


@dataclass
class LmJscc(LanguageModel):
    candidates: int = within(2, 256)
    context: int = within(0, 1024)


@dataclass
class LmLdpc(LanguageModel):
    code: str = MISSING


@dataclass
class Corpus(Component):
    min_words: int = MISSING
    max_words: int = MISSING


@dataclass
class Files(Corpus):
    path: str | None = None


@dataclass
class Europarl(Files):
    url: str = MISSING
    sha256: str | None = None


@dataclass
class Constraint:
    power: float | None = None
    mean: float | None = None
    peak: float | None = None
    nonnegative: bool | None = None


@dataclass
class Training:
    steps: int = within(1, 10**8)
    learning_rate: float = positive()


@dataclass
class CapacityTraining(Training):
    batch_size: int = within(2, 65536)
    critic_steps: int = within(1, 100)
    clip: float = positive()
    warm_up_steps: int = within(0, 10**7)
    settle_steps: int = within(0, 10**7)
    anneal: float = within(0, 0.9)
    tolerance: float = within(0, 1)


@dataclass
class CapacityEvaluation:
    samples: int = within(256, 10**9)
    upper_estimate: bool | None = None


@dataclass
class MiTraining(Training):
    batch_size: int = within(2, 65536)
    clip: float = positive()
    warm_up_steps: int = within(0, 10**7)
    patience: int = within(1, 10**8)


@dataclass
class TextTraining(Training):
    batch_size: int = within(1, 8192)
    lexicon_learning_rate: float = positive()
    decay: bool = MISSING
    snr_db: Any = within(-40, 100)  # one value, or [low, high]
    sampled_words: int | None = within(2, 10**7)
    mi_weight: float = within(0, 1e6)
    mi_symbols: int = within(2, 65536)
    mi_learning_rate: float = positive()
    validations: int = within(1, 10**4)
    validation_sentences: int = within(1, 10**4)


@dataclass
class TextEvaluation:
    snr_db: Any = within(-40)  # one value or a list; inf is a noiseless channel
    sentences: int = within(1, 10**6)
    split: str = MISSING
    beam: int = within(1, 64)
    examples: int = within(0, 10**6)
    similarity: bool = MISSING
    similarity_model: str = MISSING


@dataclass
class Config:
    task: str = MISSING
    seed: int = within(0, 2**32, default=0)
    trials: int = within(1, 200, default=1)
    device: str = "auto"
    threads: int | None = within(1, 1024, default=None)
    out: str | None = None
    checkpoint_seconds: float = within(0, 10**6, default=20)
    tensorboard: bool = False
    unit: str = "nats"
    run: str | None = None
    input: str | None = None
    snr_db: float | None = within(-60)  # 10, where nothing else limits the input
    constraint: Constraint = field(default_factory=Constraint)
    symbols_per_word: float | None = within(0.5, 128, default=None)
    channel: Any = None
    estimator: Any = None
    model: Any = None
    data: Any = None
    train: Any = None
    eval: Any = None
    names: dict[str, Any] = field(default_factory=dict)  # the option chosen in each group
    sweep: list[str] | None = None  # the swept keys; set by the command line


def register() -> None:
    """Make each schema available to a defaults list as /schema/<class name>."""
    for name, value in globals().items():
        if hasattr(value, "__dataclass_fields__"):
            ConfigStore.instance().store(name, value, group="schema")
