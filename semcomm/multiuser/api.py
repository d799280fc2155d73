"""A rate region, or a secrecy capacity, in one call."""

from collections.abc import Mapping, Sequence
from typing import Any

from semcomm import parts
from semcomm.capacity.api import channel_capacity
from semcomm.capacity.points.search import MovingPoints
from semcomm.capacity.result import CapacityResult
from semcomm.capacity.search import SearchSettings
from semcomm.channels import Channel, FunctionChannel
from semcomm.channels.two_senders import MacFunction, MacTable
from semcomm.channels.wiretap import WiretapFunction
from semcomm.errors import require
from semcomm.estimators import Estimator
from semcomm.multiuser.keys import RegionKeys
from semcomm.multiuser.problem import RegionProblem
from semcomm.multiuser.region import RegionResult
from semcomm.multiuser.secrecy import SecrecySearch
from semcomm.parts import Seed, Trials, checked
from semcomm.result import require_unit
from semcomm.runs.device import library_call

Limit = float | Sequence[float | None] | None


def _wrapped(given: Any, kind: type[FunctionChannel], **calls: int | None) -> Any:
    """A function or a name as a channel, and anything else as it is."""
    keys: dict[str, Any] = {key: value for key, value in calls.items() if value is not None}
    if callable(given) and not isinstance(given, Channel):
        require(not isinstance(given, type), f"{given} is a class; pass an instance of it")
        return kind(given, **keys)
    require(not keys, f"{' and '.join(keys)} can be given only with a function")
    return parts.make("channel", given) if isinstance(given, str) else given


@library_call()
@checked
def rate_region(
    channel: Any,
    *,
    power: Limit = None,
    mean: Limit = None,
    peak: Limit = None,
    nonnegative: bool | Sequence[bool] | None = None,
    snr_db: float | None = None,
    model: MovingPoints | None = None,
    estimator: str | Estimator | None = None,
    seed: Seed = 0,
    trials: Trials = 1,
    input_dim: int | None = None,
    max_rows: int | None = None,
    block: int | None = None,
    workers: int | None = None,
    train: SearchSettings | Mapping[str, Any] | None = None,
    evaluation: Mapping[str, Any] | None = None,
    device: str = "auto",
    unit: str = "nats",
) -> RegionResult:
    """The rates that two independent senders can reach together, at one receiver.

    The region is the convex hull of R₁ ≤ I(X₁;Y | X₂), R₂ ≤ I(X₂;Y | X₁) and R₁ + R₂ ≤ I(X₁,X₂;Y),
    over the inputs that the search finds. Each limit is one value for both senders, or a pair, in
    which None leaves a sender without that limit.

    Args:
        channel: A function from inputs x1 and x2, each (n, input_dim), to n outputs, which may take
            a parameter `rng`; an array of P(y | x1, x2) with the axes x1, x2 and y; or a channel
            with two senders, or its name.
        power: The limits on E|X|², each in its input's own unit squared.
        mean: The limits on E[X], for non-negative scalar inputs.
        peak: The limits on |X|.
        nonnegative: Whether X ≥ 0.
        snr_db: On a built-in channel, the SNR in dB that sets both powers.
        model: The search's rows and steps. Its `count` is the most pairs of points.
        estimator: A neural estimator that scores the inputs, in place of the search's own critic.
        seed: Of the first trial. Trial i has the seed `seed` + i.
        trials: Independent searches, whose mean is the value.
        input_dim: Real dimensions of each of a function's inputs.
        max_rows: The most rows that a function may be sent, over all calls and trials.
        block: The only number of rows that the function accepts.
        workers: Processes that call the function in parallel. The numbers don't depend on it.
        train: The command line's `train.*` keys, for a neural estimator.
        evaluation: Its `eval.*` keys.
        device: `auto`, `cpu`, or a GPU such as `cuda:0`.
        unit: `nats` or `bits`.

    Returns:
        The largest sum rate, with the boundary, the inputs that reach it, and any outer bound.

    References:
        Ahlswede, "Multi-way communication channels", 1971.

    Examples:
        >>> import semcomm
        >>> def uplink(x1, x2, rng):
        ...     return x1 + x2 + rng.normal(size=x1.shape)
        >>> region = semcomm.rate_region(uplink, power=(10, 5))
        >>> [round(rate, 1) for rate in (region["rate_1"], region["rate_2"], region.value)]
        [1.2, 0.9, 1.4]
    """
    require_unit(unit)
    calls = {"input_dim": input_dim, "max_rows": max_rows, "block": block, "workers": workers}
    channel = _wrapped(channel, MacFunction, **calls)
    chosen = RegionKeys.choose(
        channel=channel if isinstance(channel, Channel) else MacTable(transitions=channel),
        constraint={"power": power, "mean": mean, "peak": peak, "nonnegative": nonnegative},
        snr_db=snr_db,
        model=model,
        estimator=estimator,
        seed=seed,
        trials=trials,
        train=train,
        eval=evaluation,
        device=device,
    )
    built = (chosen[group] for group in ("channel", "model", "estimator"))
    return RegionProblem(chosen.settings, *built).solve().in_unit(unit)


@library_call()
@checked
def secrecy_capacity(
    channel: Any,
    *,
    power: float | None = None,
    mean: float | None = None,
    peak: float | None = None,
    nonnegative: bool | None = None,
    snr_db: float | None = None,
    model: SecrecySearch | None = None,
    seed: Seed = 0,
    trials: Trials = 1,
    input_dim: int | None = None,
    max_rows: int | None = None,
    block: int | None = None,
    workers: int | None = None,
    evaluation: Mapping[str, Any] | None = None,
    device: str = "auto",
    unit: str = "nats",
) -> CapacityResult:
    """The rate max I(X;Y) - I(X;Z) that the receiver of Y gets, and the eavesdropper of Z doesn't.

    It is the secrecy capacity where the receiver is more capable than the eavesdropper. Otherwise
    it is only an achievable rate: the result is then a `lower_bound`, and a note says so.

    Args:
        channel: A function from inputs (n, input_dim) to a pair (y, z), each with n rows, which may
            take a parameter `rng`; or a channel with an eavesdropper, or its name.
        power: The limit on E|X|², in the input's own unit squared.
        mean: The limit on E[X], for a non-negative scalar input.
        peak: The limit on |X|, which for a vector is its Euclidean length.
        nonnegative: Whether X ≥ 0, in each entry.
        snr_db: On a built-in channel, the receiver's SNR in dB, which sets the power.
        model: The search's rows, steps and points.
        seed: Of the first trial. Trial i has the seed `seed` + i.
        trials: Independent searches, whose mean is the value.
        input_dim: Real dimensions of a function's input. A complex input has two.
        max_rows: The most rows that a function may be sent, over all calls and trials.
        block: The only number of rows that the function accepts.
        workers: Processes that call the function in parallel. The numbers don't depend on it.
        evaluation: The command line's `eval.*` keys.
        device: `auto`, `cpu`, or a GPU such as `cuda:0`.
        unit: `nats` or `bits`.

    Returns:
        The rate for each channel use, with its input, `rate_receiver` and `rate_eavesdropper`.

    References:
        Wyner, "The wire-tap channel", 1975.

    Examples:
        >>> import semcomm
        >>> def link(x, rng):
        ...     return x + rng.normal(size=x.shape), x + 10**0.5 * rng.normal(size=x.shape)
        >>> small = semcomm.SecrecySearch(rows=20_000, steps=60, count=32)
        >>> round(semcomm.secrecy_capacity(link, peak=2, model=small, max_rows=30_000).value, 1)
        0.5
    """
    calls = {"input_dim": input_dim, "max_rows": max_rows, "block": block, "workers": workers}
    channel = _wrapped(channel, WiretapFunction, **calls)
    require(
        isinstance(channel, Channel) and channel.has_eavesdropper,
        "secrecy_capacity needs a function that returns (y, z), or a channel with an eavesdropper",
    )
    return channel_capacity(
        channel,
        power=power,
        mean=mean,
        peak=peak,
        nonnegative=nonnegative,
        snr_db=snr_db,
        model=model,
        seed=seed,
        trials=trials,
        evaluation=evaluation,
        device=device,
        unit=unit,
    )
