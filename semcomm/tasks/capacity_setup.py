"""The parts of task=capacity, and which of them go together."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, ClassVar

from semcomm.capacity.atoms import Atoms
from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import ExactSolver
from semcomm.capacity.grid import Grid, grid_points
from semcomm.capacity.inputs import InputModel
from semcomm.capacity.nit_lstm import NitLstm
from semcomm.capacity.search import Evaluation, SearchSettings
from semcomm.channels import Channel, MatrixChannel, ScalarLaw
from semcomm.channels.base import PowerLimited
from semcomm.errors import require
from semcomm.estimators import ChiSquare, DineLstm, Estimator
from semcomm.estimators.dine_lstm import STREAMS
from semcomm.estimators.fitting import MIN_EVALUATION_BATCHES
from semcomm.files import fingerprint
from semcomm.fitted.measured import Measured
from semcomm.runs.results import Row
from semcomm.schema import Config, Limits
from semcomm.tasks.base import Group, Settings, Task

MAX_SNR_DB = 80
MAX_PAIRS = 2**23  # scored in one step, over all trials
NEURAL = "mine, smile, infonce, nwj, tuba, js, dine, dine_lstm, chi2, classifier"
KEYS = "constraint.power, constraint.mean or constraint.peak"


DEFAULT_SNR_DB = 10.0


class CapacitySetup(Task):
    groups: ClassVar = {
        "channel": Group((Channel, MatrixChannel), "awgn"),
        "model": Group(InputModel),
        "estimator": Group((Estimator, ExactSolver)),
    }
    sections: ClassVar = {"constraint": Limits, "train": SearchSettings, "eval": Evaluation}
    uses: ClassVar = {"trials", "snr_db"}

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        """`snr_db` has its default only where it sets a limit, and no constraint key sets one."""
        given = {key for key, value in settings["constraint"].items() if value is not None}
        from_snr = built["channel"].limits(DEFAULT_SNR_DB).keys() - {"nonnegative"}
        if "snr_db" not in asked and from_snr and not given - {"nonnegative"}:
            return settings | {"snr_db": DEFAULT_SNR_DB}
        return settings | {"snr_db": None} if from_snr and from_snr <= given else settings

    def __init__(self, config: Config, typed: Mapping[str, str]) -> None:
        super().__init__(config, typed)
        self.channel = channel = self.build("channel")
        if channel.files:
            self.hashes["channel_hash"] = fingerprint(channel.files)
        self.estimator, self.model = self.build("estimator"), self.build("model")
        self.is_exact = isinstance(self.estimator, ExactSolver)
        self.constraint = self._constraint()
        if self.is_exact:
            self._check_exact()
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

    @property
    def is_measured(self) -> bool:
        return isinstance(self.channel, Measured)

    def _constraint(self) -> Constraint | None:
        config, channel = self.config, self.channel
        keys = {field.name: getattr(config.constraint, field.name) for field in fields(Constraint)}
        given = {key: value for key, value in keys.items() if value is not None}
        require((config.snr_db or 0) <= MAX_SNR_DB, f"snr_db must be at most {MAX_SNR_DB}")
        limits = channel.limits(config.snr_db)
        from_snr = limits.keys() - {"nonnegative"}
        require(
            from_snr or config.snr_db is None,
            f"snr_db sets nothing on channel={self.name('channel')}; use {KEYS}",
        )
        if isinstance(channel, MatrixChannel) and not given:
            return None
        if not given.keys() - {"nonnegative"} and self.is_measured:
            given["peak"] = float(channel.inputs.double().norm(dim=1).max())
        require(
            from_snr or given.keys() - {"nonnegative"},
            f"no constraint bounds the input of channel={self.name('channel')}: set {KEYS}",
        )
        constraint = Constraint(**limits | given)
        require(
            constraint.mean is None or getattr(channel, "input_dim", 1) == 1,
            "constraint.mean is for scalar inputs; use constraint.power or constraint.peak",
        )
        if self.is_measured:
            grid_points(channel, constraint, 2, self.device)
        return constraint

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
