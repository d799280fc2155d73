"""The parts of task=capacity, and which of them go together."""

import inspect
from collections.abc import Collection
from dataclasses import fields
from typing import ClassVar

from semcomm.capacity.atoms import Atoms
from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import ExactSolver
from semcomm.capacity.grid import Grid, grid_points
from semcomm.capacity.inputs import InputModel
from semcomm.capacity.nit import Nit
from semcomm.capacity.nit_lstm import NitLstm
from semcomm.channels import Channel, MatrixChannel, ScalarLaw
from semcomm.channels.base import PowerLimited
from semcomm.errors import require
from semcomm.estimators import ChiSquare, DineLstm, Estimator
from semcomm.estimators.dine_lstm import STREAMS
from semcomm.estimators.fitting import MIN_EVALUATION_BATCHES
from semcomm.files import fingerprint
from semcomm.fitted.measured import Measured
from semcomm.runs.results import Row
from semcomm.schema import Config
from semcomm.tasks.base import Task, build

MAX_SNR_DB = 80
MAX_PAIRS = 2**23  # scored in one step, over all trials
NEURAL = "mine, smile, infonce, nwj, tuba, js, dine, dine_lstm, chi2, classifier"
KEYS = "constraint.power, constraint.mean or constraint.peak"


class CapacitySetup(Task):
    uses: ClassVar = {"trials", "snr_db", "constraint", "channel", "estimator", "model"}
    uses |= {"train", "eval"}

    def __init__(self, config: Config, typed: Collection[str]) -> None:
        super().__init__(config, typed)
        self.channel = channel = build(config.channel, "channel")
        require(
            isinstance(channel, Channel | MatrixChannel),
            f"channel={self.name('channel')} is no subclass of semcomm.channels.Channel",
        )
        if channel.files:
            self.hashes["channel_hash"] = fingerprint(channel.files)
        self.require_fit("estimator", bool(config.estimator), f"{NEURAL} or exact")
        self.estimator = build(config.estimator, "estimator")
        self.is_exact = isinstance(self.estimator, ExactSolver)
        fits = self.is_exact or isinstance(self.estimator, Estimator)
        self.require_fit("estimator", fits, f"{NEURAL} or exact")
        self.model = self._model()
        self.constraint, config.snr_db = self._constraint()
        if self.is_exact:
            self._check_exact()
            self.drop("model", "train", "eval")
        else:
            self._check_model()
            self._check_estimator()
        self.labels = Row(
            "capacity",
            channel=self.name("channel"),
            constraint=" ".join(filter(None, [str(self.constraint or ""), self.pilot_range()])),
            model=self.name("model"),
            estimator=self.name("estimator"),
            snr_db=config.snr_db,
            seed=config.seed,
        )

    def _model(self) -> InputModel:
        model = build(self.config.model, "model")
        self.require_fit("model", isinstance(model, InputModel), "nit, atoms, grid or nit_lstm")
        is_chosen = any(key.partition(".")[0] == "model" for key in self.typed)
        is_vector = getattr(self.channel, "input_dim", 1) > 1
        if isinstance(model, Grid) and is_vector and not (is_chosen or self.is_measured):
            # A few hundred points can't fill several dimensions.
            defaults = {name: p.default for name, p in inspect.signature(Nit).parameters.items()}
            self.config.model = {"_target_": f"{Nit.__module__}.Nit", **defaults}
            self.config.names["model"] = "nit"
            return build(self.config.model, "model")
        return model

    @property
    def is_measured(self) -> bool:
        return isinstance(self.channel, Measured)

    def _constraint(self) -> tuple[Constraint | None, float | None]:
        """The limits in force, and `snr_db` unless a constraint key has replaced what it sets."""
        config, channel = self.config, self.channel
        keys = {field.name: getattr(config.constraint, field.name) for field in fields(Constraint)}
        given = {key: value for key, value in keys.items() if value is not None}
        require((config.snr_db or 0) <= MAX_SNR_DB, f"snr_db must be at most {MAX_SNR_DB}")
        limits = channel.limits(config.snr_db)
        from_snr = limits.keys() - {"nonnegative"}
        require(
            from_snr or "snr_db" not in self.typed or config.snr_db is None,
            f"snr_db sets nothing on channel={self.name('channel')}; use {KEYS}",
        )
        if isinstance(channel, MatrixChannel) and not given:
            return None, None
        if not given.keys() - {"nonnegative"} and self.is_measured:
            given["peak"] = float(channel.inputs.double().norm(dim=1).max())
        require(
            from_snr or given.keys() - {"nonnegative"} or config.snr_db is None,
            f"no constraint bounds the input of channel={self.name('channel')}: set {KEYS}",
        )
        constraint = Constraint(**limits | given)
        require(
            constraint.mean is None or getattr(channel, "input_dim", 1) == 1,
            "constraint.mean is for scalar inputs; use constraint.power or constraint.peak",
        )
        if self.is_measured:
            grid_points(channel, constraint, 2, self.device)
        return constraint, config.snr_db if from_snr - given.keys() else None

    def pilot_range(self) -> str:
        """What the pilots cover, if that is tighter than the constraint."""
        if not self.is_measured or self.constraint is None:
            return ""
        low, high = self.channel.low.tolist(), self.channel.high.tolist()
        slack, (least, most) = 0.01 * (max(high) - min(low)), self.constraint.interval
        if max(low) - slack <= least and min(high) + slack >= most:
            return ""
        return "pilots " + " ".join(f"{a:.4g}..{b:.4g}" for a, b in zip(low, high, strict=True))

    def _refuse_unless(self, fits: bool, group: str, other: str, choices: str) -> None:
        require(
            fits,
            f"{group}={self.name(group)} doesn't fit {other}={self.name(other)}; choose {choices}",
        )

    def _check_exact(self) -> None:
        channel = self.channel
        has_law = isinstance(channel, ScalarLaw | MatrixChannel | PowerLimited)
        require(
            has_law or (self.is_measured and channel.kind == "mixture"),
            f"estimator=exact needs the channel's likelihood; choose from {NEURAL}",
        )
        require(
            not isinstance(channel, PowerLimited)
            or (self.constraint and self.constraint.power_alone),
            f"the capacity of channel={self.name('channel')} is known under a power limit alone; "
            f"for {self.constraint}, choose from {NEURAL}",
        )

    def _check_model(self) -> None:
        channel, model = self.channel, self.model
        require(
            isinstance(channel, Channel),
            f"channel={self.name('channel')} is solved exactly; choose estimator=exact",
        )
        is_scalar, is_recurrent = channel.input_dim == 1, isinstance(model, NitLstm)
        for fits, choices in (
            (is_recurrent or not channel.memory, "nit_lstm"),
            (isinstance(model, Grid) or not self.is_measured, "grid, which stays on the pilots"),
            (is_scalar or not isinstance(model, Atoms | NitLstm), "nit or grid for a vector input"),
            (channel.differentiable or not is_recurrent, "grid, atoms or nit"),
        ):
            self._refuse_unless(fits, "model", "channel", choices)

    def _check_estimator(self) -> None:
        config, channel, estimator = self.config, self.channel, self.estimator
        is_recurrent = isinstance(estimator, DineLstm)
        fits = is_recurrent or not isinstance(self.model, NitLstm)
        self._refuse_unless(fits, "estimator", "model", "dine_lstm")
        fits = channel.differentiable or estimator.gives_log_ratio or not self.model.needs_score
        self._refuse_unless(fits, "estimator", "model", "mine, or model=grid, on this channel")
        fits = channel.input_dim == 1 or not isinstance(estimator, ChiSquare)
        self._refuse_unless(fits, "estimator", "channel", "mine for a vector input")
        fewest = min(config.train.batch_size, config.eval.samples // MIN_EVALUATION_BATCHES)
        require(
            fewest >= STREAMS or not is_recurrent,
            f"estimator=dine_lstm needs a train.batch_size of at least {STREAMS}, and eval.samples "
            f"of at least {STREAMS * MIN_EVALUATION_BATCHES}",
        )
        require(
            not config.eval.upper_estimate or (channel.input_dim == 1 and not channel.memory),
            "eval.upper_estimate needs a scalar input and a channel without memory",
        )
        pairs = config.trials * config.train.batch_size * (1 + estimator.negatives)
        require(
            pairs <= MAX_PAIRS,
            f"trials × train.batch_size × (1 + estimator.negatives) is {pairs:,}; "
            f"the limit is {MAX_PAIRS:,}",
        )
