"""What a network reads of a channel's inputs and outputs, whatever their units and their law."""

import math

import torch
from torch import Tensor

from semcomm.fitting.linear_gaussian import LinearGaussianFit, Rows, products
from semcomm.fitting.scaling import soft_limit, tail_compression, whitening

KNOTS = 129  # of the map to normal scores
LEVEL_SHARE = 0.005  # of the rows, from which a repeated value counts as a point mass
MAX_MULTIPLIED = 12  # columns, whose products a receiver that knows a fade would form
SAMPLE_ROWS = 2**15
ROTATION_ROWS, ROTATIONS, MAX_TURNS = 2048, 1024, 10


def polar(values: Tensor) -> Tensor:
    """The length of rows (n, d). If they may be complex pairs, each pair's length and phasor."""
    length = (values.square().sum(1, keepdim=True) + 1e-6).sqrt()
    if values.shape[1] % 2 or values.shape[1] > 4:
        return length
    pairs = values.unflatten(1, (-1, 2))
    radius = (pairs.square().sum(2, keepdim=True) + 1e-2).sqrt()
    return torch.cat([length, radius[..., 0], (pairs / radius).flatten(1)], 1)


def turned(values: Tensor, rate: float) -> Tensor:
    """Complex pairs (n, 2k), turned by `rate` radians for each unit of their total power."""
    if not rate:
        return values
    angle = rate * values.square().sum(1, keepdim=True)
    real, imaginary = values[:, 0::2], values[:, 1::2]
    parts = (
        real * angle.cos() - imaginary * angle.sin(),
        real * angle.sin() + imaginary * angle.cos(),
    )
    return torch.stack(parts, 2).flatten(1)


def _am_pm(x: Tensor, y: Tensor) -> tuple[float, float]:
    """Rates for `turned` x and y that undo a phase which grows with power, or else zeros.

    Amplifiers and fibres have such a phase. Over several turns, gradient descent can't find it.
    """
    if x.shape != y.shape or x.shape[1] % 2:
        return 0.0, 0.0
    x, y = x[:ROTATION_ROWS].double(), y[:ROTATION_ROWS]
    powers = [side.square().sum(1) for side in (x, y)]
    units = [float(power.median().clamp(min=1e-300)) for power in powers]
    sent, received = (torch.complex(side[:, 0::2], side[:, 1::2]) for side in (x, y))
    phasors, power = (received * sent.conj()).sgn(), powers[0] / units[0] + powers[1] / units[1]

    def coherence(rates: Tensor) -> Tensor:
        return (torch.exp(-1j * rates[:, None] * power) @ phasors).abs().mean(1) / len(x)

    steps = torch.linspace(-1, 1, ROTATIONS + 1, dtype=torch.float64, device=x.device)
    rates = math.pi * MAX_TURNS * steps
    found = coherence(rates)
    if found.max() < found[ROTATIONS // 2] + 5 / len(x) ** 0.5:
        return 0.0, 0.0
    rates = rates[found.argmax()] + (rates[1] - rates[0]) * steps[::16]
    rate = float(rates[coherence(rates).argmax()])
    return rate / units[0], -rate / units[1]


class NormalScores:
    """Maps each column to about a standard normal law, and marks its point masses."""

    def __init__(self, y: Tensor) -> None:
        rising = y.T.contiguous().sort().values
        scores = torch.linspace(-3.5, 3.5, KNOTS, dtype=torch.float64, device=y.device)
        self.knots = rising[:, (torch.special.ndtr(scores) * len(y)).long()].contiguous()
        first, last = (torch.searchsorted(rising, self.knots, right=r) for r in (False, True))
        self.scores = torch.special.ndtri((first + last).double() / (2 * len(y)))
        self.is_level = last - first > max(2, LEVEL_SHARE * len(y))

    def __call__(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """Scores (n, d), and whether each value is a point mass."""
        y = y.T.contiguous()
        upper = torch.searchsorted(self.knots, y).clamp(1, KNOTS - 1)
        low, high = self.knots.gather(1, upper - 1), self.knots.gather(1, upper)
        share = ((y - low) / (high - low).clamp(min=1e-300)).clamp(0, 1)
        scores = self.scores.gather(1, upper - 1).lerp(self.scores.gather(1, upper), share)
        is_level = self.is_level.gather(1, upper - (y == low).long()) & ((y == low) | (y == high))
        return scores.T, is_level.T


class ChannelFeatures:
    """Fitted to first rows of the channel, with inputs of about unit variance.

    A linear Gaussian model gives the first guess of x from y, which a network then corrects.
    """

    def __init__(self, rows: Rows, is_state: Tensor) -> None:
        self.is_state = is_state
        self.input_turn, self.output_turn = _am_pm(rows.x, rows.y)
        x, y = self.aligned(rows.x), turned(rows.y, self.output_turn)
        sample = y[:SAMPLE_ROWS]
        self.compressed, self.normal_scores = tail_compression(sample, 0.05), NormalScores(y)
        plain, scores = self.compressed(y), self.normal_scores(y)[0]
        fits = [LinearGaussianFit(x, values, is_state) for values in (plain, scores)]
        self.reads_scores = fits[1].explained > fits[0].explained + 0.02
        self.linear = fits[self.reads_scores]

        white = self._standard(self.compressed(sample), self.normal_scores(sample)[0])
        self.whitening = whitening(white.T @ white / len(white), 1e-4)
        self.plain_centre, self.plain_scale = plain.mean(0), plain.std(0).clamp(min=1e-300)
        raw = self._raw(rows.y[:SAMPLE_ROWS])[0]
        self.is_used = raw.std(0) > 1e-6
        self.centre, self.deviation = raw.mean(0), raw.std(0).clamp(min=0.1)
        self.output_size, self.input_size = int(self.is_used.sum()), self.of_inputs(x[:1]).shape[1]

    def aligned(self, x: Tensor) -> Tensor:
        """The inputs as the linear model sees them. The map keeps volumes."""
        return turned(x, self.input_turn)

    def of_inputs(self, aligned: Tensor) -> Tensor:
        return torch.cat([aligned, polar(aligned)], 1)

    def _standard(self, plain: Tensor, scores: Tensor) -> Tensor:
        values = scores if self.reads_scores else plain
        return (values - self.linear.centre) / self.linear.deviation

    def _raw(self, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        y = turned(y, self.output_turn)
        plain, (scores, is_level) = self.compressed(y), self.normal_scores(y)
        mean, precision = self.linear.posterior(scores if self.reads_scores else plain)
        other = (plain - self.plain_centre) / self.plain_scale if self.reads_scores else scores
        standard = self._standard(plain, scores)
        white = standard @ self.whitening
        parts = [white, other, is_level, polar(standard[:, ~self.is_state])]
        parts += [products(white)] if 2 < y.shape[1] <= MAX_MULTIPLIED else []
        parts += [mean, precision.diagonal(dim1=1, dim2=2).log()]
        return torch.cat(parts, 1), mean, precision

    def of_outputs(self, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Features (n, ·) in float32, and the linear model's posterior mean and precision of x."""
        raw, mean, precision = self._raw(y)
        features = soft_limit(((raw - self.centre) / self.deviation)[:, self.is_used].float(), 6)
        return features, mean, precision
