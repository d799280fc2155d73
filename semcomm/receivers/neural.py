"""A network that corrects a Gaussian receiver, and assumes nothing of the channel.

It starts as that receiver, and trains in rounds of growing length for as long as they gain.
"""

import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from semcomm.compute.batched import BatchedLinear
from semcomm.fitting.loop import Schedule, fit
from semcomm.fitting.mixture import CorrelatedHead, GaussianHead, with_outliers
from semcomm.fitting.scaling import soft_limit
from semcomm.randomness import Rng
from semcomm.receivers.base import Receiver
from semcomm.receivers.capture import Capture
from semcomm.receivers.demappers import Demapper, GaussianDensity, GaussianReceiver
from semcomm.receivers.series import as_complex, as_real, delayed, past_sums
from semcomm.receivers.tracking import TrackingEqualiser

BATCH, ROWS_AT_ONCE, MAX_VALIDATION_ROWS = 512, 8192, 30_000
GROWTH, MAX_PASSES = 4, 40  # of a round's length; passes over the rows in one round
MIN_GAIN = 2e-3  # nats that a round must gain for the next to follow
MAX_WINDOW_COLUMNS = 128
SPANS = (4, 16, 64)  # symbols over which earlier errors are averaged
COMPONENTS = 6


class NetworkSize(NamedTuple):
    name: str
    reach: int  # rows of y on each side, and of earlier x
    width: int
    layers: int
    learning_rate: float
    first_steps: int
    most_steps: int  # of a round
    most_rows: int


ROW_NETWORK = NetworkSize("a network", 0, 48, 2, 8e-3, 300, 1200, 150_000)
NEAR_NETWORK = NetworkSize("a network over neighbours", 2, 48, 2, 6e-3, 300, 1200, 300_000)
WIDE_NETWORK = NetworkSize("a deep network", 12, 80, 4, 4e-3, 1000, 16_000, 1_200_000)


class GatedResidualNetwork(nn.Module):
    """h += W₃ (silu(W₁ h) ⊙ W₂ h) in each layer. Its outputs start at zero."""

    def __init__(self, inputs: int, outputs: int, size: NetworkSize, rng: Rng) -> None:
        super().__init__()
        width, layers = size.width, range(size.layers)
        self.first = BatchedLinear(inputs, width, rng, 0.7)
        self.gates = nn.ModuleList(BatchedLinear(width, 2 * width, rng) for _ in layers)
        self.mixers = nn.ModuleList(BatchedLinear(width, width, rng, 0.3) for _ in layers)
        self.last = BatchedLinear(width, outputs, rng, 0.0)

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.first(features[None])
        for gate, mixer in zip(self.gates, self.mixers, strict=True):
            opening, value = gate(nn.functional.layer_norm(hidden, hidden.shape[-1:])).chunk(2, -1)
            hidden = hidden + mixer(nn.functional.silu(opening) * value)
        return self.last(hidden)[0]


class PointHead(nn.Module):
    """It moves a demapper's input, sets the noise level, and adds a score for each point."""

    def __init__(self, demapper: Demapper, capture: Capture, device: torch.device) -> None:
        super().__init__()
        assert capture.alphabet is not None
        self.demapper = demapper
        means = np.stack([emission.means for emission in demapper.emissions])
        self.means = torch.tensor(means, dtype=torch.float32, device=device)
        self.log_priors = self.means.new_tensor(np.log(capture.alphabet.priors))
        self.size = len(means) * (1 + sum(means.shape[1:]))

    def columns(self, capture: Capture) -> list[np.ndarray]:
        assert capture.contexts is not None and capture.symbols is not None
        outputs, precisions = self.demapper.outputs(capture)
        whitening = np.stack([emission.whitening for emission in self.demapper.emissions])
        white = np.einsum("nsi,sij->nsj", outputs, whitening)
        return [white, np.sqrt(precisions)[..., None], capture.contexts, capture.symbols]

    def logits(self, raw: Tensor, white: Tensor, root: Tensor, contexts: Tensor) -> Tensor:
        raw = raw.unflatten(1, (len(self.means), -1))
        log_precision, scores, shift = raw.split([1, *self.means.shape[1:]], 2)
        nearness = torch.einsum("nsd,smd->nsm", white * root + shift, self.means) * root
        nearness = nearness - root.square() * self.means.square().sum(2) / 2
        return log_precision.clamp(-12, 8).exp() * nearness + scores + self.log_priors[contexts]

    def forward(self, raw: Tensor, *columns: Tensor) -> Tensor:
        logs = self.logits(raw, *columns[:-1]).log_softmax(2)
        return logs.gather(2, columns[-1][..., None]).sum((1, 2))


class ErrorHead(nn.Module):
    """For a continuous input: the equaliser's error is a mixture of Gaussians."""

    def __init__(self, density: GaussianDensity, columns: int, rng: Rng) -> None:
        super().__init__()
        kind = CorrelatedHead if 1 < columns <= 4 else GaussianHead
        self.density, self.mixture = density, kind(columns, COMPONENTS, rng, batch=(), spread=0.4)
        self.size = self.mixture.size

    def columns(self, capture: Capture) -> list[np.ndarray]:
        return list(self.density.standardised(capture))

    def forward(self, raw: Tensor, errors: Tensor, log_slope: Tensor) -> Tensor:
        return with_outliers(self.mixture(raw.T).log_density(errors.T), errors.T) + log_slope


class _Inputs(NamedTuple):
    """Series on the device. Each row's windows are gathered only when a batch needs them."""

    row: Tensor  # (n, ·)
    around: Tensor  # (n, ·, 2 reach + 1)
    earlier: Tensor  # (n, ·, rows of feedback), the oldest first
    columns: list[Tensor]  # for the head


def _differential(earlier: Tensor) -> Tensor:
    """Earlier symbols (n, d, lags) as a differential encoder sent them, relative to the last."""
    pairs = earlier if earlier.shape[1] % 2 else torch.complex(earlier[:, ::2], earlier[:, 1::2])
    turns = pairs.sgn().conj().flip(2).cumprod(2).flip(2)[..., 1:] * pairs[..., :-1].abs()
    return (torch.view_as_real(turns) if turns.is_complex() else turns).flatten(1)


class NeuralReceiver(Receiver):
    """It sees the outputs around a symbol and, with feedback, the inputs and errors before it."""

    def __init__(self, base: GaussianReceiver, size: NetworkSize, rng: Rng, feedback: bool) -> None:
        self.base, self.size, self.rng, self.equaliser = base, size, rng, base.equaliser
        self.has_feedback, self.reach = feedback, max(base.reach, size.reach)
        self.name = f"{base.equaliser.name} and {size.name}"
        self.last_gain = 0.0  # of the last round, if more training might have added to it

    def _inputs(self, capture: Capture) -> _Inputs:
        equaliser = self.base.equaliser
        # With feedback, a later stream's estimate would give an earlier stream's symbol away.
        mean, variance = equaliser(capture, self.base.has_feedback and capture.streams == 1)
        row, around = [mean] + ([] if variance is None else [np.log(variance)]), capture.y
        if isinstance(equaliser, TrackingEqualiser):  # its later outputs depend on this symbol
            around = around[:, :0]
        elif equaliser.reach > self.size.reach and equaliser.reach > 2 * WIDE_NETWORK.reach:
            around = equaliser(capture).mean if around.size else around
        if capture.x.shape[1] % 2 == 0:
            row.append(np.abs(as_complex(mean)))
        if self.has_feedback:
            errors = (capture.x - mean) / self.error_scale
            row += [delayed(errors, lag) for lag in (1, 2)]
            # A change of noise shows in the errors' energy, and one of gain in their products.
            for span in SPANS:
                row.append(np.log(past_sums(np.square(errors).mean(1, keepdims=True), span) + 0.01))
                row.append(past_sums(errors * capture.x, span) / span**0.5)

        def tensor(part: np.ndarray) -> Tensor:
            dtype = torch.float32 if part.dtype.kind == "f" else torch.int64
            return torch.tensor(as_real(part), dtype=dtype, device=self.rng.device)

        def unfolded(part: np.ndarray, before: int, after: int) -> Tensor:
            return tensor(np.pad(part, ((before, after), (0, 0)))).unfold(0, before + 1 + after, 1)

        reach = min(self.size.reach, MAX_WINDOW_COLUMNS // max(1, 2 * around.shape[1]))
        lags = min(self.size.reach, MAX_WINDOW_COLUMNS // (4 * capture.x.shape[1]))
        return _Inputs(
            soft_limit(tensor(np.hstack(row)), 3),
            unfolded(3 * np.arcsinh(around / 3), reach, reach),
            unfolded(capture.x, lags * self.has_feedback, 0)[..., :-1],
            [tensor(part) for part in self.head.columns(capture)],
        )

    @staticmethod
    def _features(inputs: _Inputs, rows: Tensor | slice) -> Tensor:
        earlier = inputs.earlier[rows]
        parts = [inputs.row[rows], inputs.around[rows].flatten(1), earlier.flatten(1)]
        return torch.cat([*parts, _differential(earlier)] if earlier.shape[2] > 2 else parts, 1)

    def _log_likelihood(self, inputs: _Inputs, rows: Tensor | slice) -> Tensor:
        raw = self.network(self._features(inputs, rows))
        return self.head(raw, *(column[rows] for column in inputs.columns))

    def fit(self, capture: Capture) -> None:
        capture, rng, size = capture[: self.size.most_rows], self.rng, self.size
        self.head: PointHead | ErrorHead
        if isinstance(self.base, Demapper):
            self.head = PointHead(self.base, capture, rng.device)
        else:
            assert isinstance(self.base, GaussianDensity)
            self.head = ErrorHead(self.base, capture.x.shape[1], rng)
        few = capture[:10_000]
        self.error_scale = (few.x - self.base.equaliser(few, self.base.has_feedback).mean).std(0)
        inputs = self._inputs(capture)
        width = self._features(inputs, slice(1)).shape[1]
        self.network = GatedResidualNetwork(width, self.head.size, size, rng)
        both = nn.ModuleList([self.network, self.head])
        usable = torch.tensor(np.flatnonzero(capture.inside(self.reach)), device=rng.device)
        held_out, training = usable.tensor_split([min(MAX_VALIDATION_ROWS, len(usable) // 10 + 1)])

        def objective() -> Tensor:
            batch = training[rng.indices(len(training), BATCH)[0]]
            return self._log_likelihood(inputs, batch).mean()[None]

        @torch.no_grad()
        def validate() -> float:
            parts = [self._log_likelihood(inputs, rows) for rows in held_out.split(ROWS_AT_ONCE)]
            return float(torch.cat(parts).mean())

        best, steps, most = validate(), size.first_steps, MAX_PASSES * len(training) // BATCH + 100
        while True:
            before, steps = copy.deepcopy(both.state_dict()), min(steps, most)
            schedule = Schedule(steps, size.learning_rate, max(50, steps // 6), weight_decay=0.05)
            gain = fit(both, objective, validate, schedule, rng, label=size.name).best - best
            if gain < 0:
                both.load_state_dict(before)
            best, self.last_gain = best + max(0.0, gain), max(0.0, gain)
            if gain < MIN_GAIN or steps >= min(most, size.most_steps):
                return
            steps *= GROWTH

    def _pieces(self, capture: Capture, rows: slice) -> tuple[Tensor, list[Tensor]]:
        """The network's outputs, and the head's columns."""
        inputs, starts = self._inputs(capture), range(rows.start, rows.stop, ROWS_AT_ONCE)
        pieces = (slice(start, min(start + ROWS_AT_ONCE, rows.stop)) for start in starts)
        with torch.no_grad():
            raw = torch.cat([self.network(self._features(inputs, piece)) for piece in pieces])
        return raw, [column[rows] for column in inputs.columns]

    @torch.no_grad()
    def log_posteriors(self, capture: Capture, rows: slice) -> np.ndarray:
        assert isinstance(self.head, PointHead)
        raw, columns = self._pieces(capture, rows)
        return self.head.logits(raw, *columns[:-1]).cpu().numpy()

    @torch.no_grad()
    def log_density(self, capture: Capture, rows: slice) -> np.ndarray:
        raw, columns = self._pieces(capture, rows)
        return self.head(raw, *columns).cpu().numpy()

    @torch.enable_grad()
    def density_scores(self, capture: Capture, rows: slice) -> np.ndarray:
        raw, (errors, log_slope) = self._pieces(capture, rows)
        errors = errors.clone().requires_grad_()
        slopes = -torch.autograd.grad(self.head(raw, errors, log_slope).sum(), errors)[0]
        scale = (slopes * errors.detach() - 1).sum(1, keepdim=True)
        return torch.cat([slopes, scale], 1).cpu().numpy()
