"""Receivers in which a small network corrects a filter: for nonlinear channels and other noise."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np
import scipy  # loads scipy.signal, which is slow to import, only when it is used
import torch
from torch import Tensor, nn

from semcomm.compute.batched import BatchedAdam, batched_mlp
from semcomm.randomness import Rng
from semcomm.receivers.blocks import Blocks, Receiver, shifted
from semcomm.receivers.filters import OUTLIERS, Demapper, Filter

WIDTHS = (64, 64)
BATCH, LEARNING_RATE = 512, 8e-3
MAX_STEPS, CHECK_EVERY, TRIAL_STEPS, MAX_PASSES = 1500, 100, 200, 30
MIN_GAIN = 2e-3  # nats after TRIAL_STEPS, for training to go on
MAX_ROWS = 150_000
# The network sees few neighbours, so that it can't learn a test pattern in place of the channel.
NEAR = 2
SPANS = (4, 16, 64)  # symbols over which earlier errors are averaged
COMPONENTS = 6


class Network(Receiver):
    """With `alone`, it sees no neighbours: it is a memoryless receiver."""

    def __init__(
        self, blocks: Blocks, filtered: Filter, outputs: int, rng: Rng, alone: bool
    ) -> None:
        self.filter, self.alone = filtered, alone
        blocks = blocks.at_most(MAX_ROWS)
        rows = [torch.from_numpy(blocks.middle(part)) for part in self._rows(blocks)]
        self.centre, self.scale = rows[0].mean(0), rows[0].std(0) + 1e-6
        self.network = batched_mlp([rows[0].shape[1], *WIDTHS, outputs], nn.SiLU, rng)
        self._train(rows, rng)

    def _features(self, blocks: Blocks, estimate: np.ndarray) -> np.ndarray:
        """All from y, and from the inputs before t."""
        parts = [estimate]
        if self.filter.tracker is None:
            parts += [
                shifted(blocks.y, lag) for lag in ([0] if self.alone else range(-NEAR, NEAR + 1))
            ]
        if not self.alone:
            error = self.filter.equaliser.whitened(blocks.x - estimate)
            parts += [shifted(part, lag + 1) for part in (blocks.x, error) for lag in range(NEAR)]
            # A change of noise shows in the errors' energy, and one of gain in their products.
            signs = [np.square(error).mean(2, keepdims=True), error * blocks.x]
            for span in SPANS:
                energy, gain = (
                    scipy.signal.lfilter([0, 1 / span], [1, 1 / span - 1], s, 1) for s in signs
                )
                parts += [np.log(energy + 1e-3), gain]
        return np.concatenate(parts, 2).astype(np.float32)

    @abstractmethod
    def _rows(self, blocks: Blocks) -> list[np.ndarray]:
        """The features, then whatever `_terms` takes, each (blocks, time, ...)."""

    @abstractmethod
    def _terms(self, raw: Tensor, *rest: Tensor) -> Tensor:
        """ln q for each row, from the network's outputs."""

    def _score(self, features: Tensor, *rest: Tensor) -> Tensor:
        seen = 3 * ((features - self.centre) / (3 * self.scale)).asinh()
        return self._terms(self.network(seen[None])[0], *rest)

    def _train(self, rows: list[Tensor], rng: Rng) -> None:
        """The first tenth of the rows chooses the weights."""
        aside = min(10_000, len(rows[0]) // 10 + 1)
        steps = min(
            MAX_STEPS // (4 if self.alone else 1), CHECK_EVERY + MAX_PASSES * len(rows[0]) // BATCH
        )
        optimizer = BatchedAdam(self.network.parameters(), LEARNING_RATE, clip=1.0)
        validate: Callable[[], float] = torch.no_grad()(
            lambda: float(self._score(*(part[:aside] for part in rows)).mean())
        )
        start = best = max(validate(), self._plain(*(part[:aside] for part in rows[1:])))
        weights = copy.deepcopy(self.network.state_dict())
        for step in range(1, steps + 1):
            optimizer.scale_learning_rates(min(step / 20, 1 - (step - 1) / steps))
            batch = aside + rng.indices(len(rows[0]) - aside, BATCH)[0]
            optimizer.descend(-self._score(*(part[batch] for part in rows)).mean()[None])
            if step % CHECK_EVERY == 0 or step == steps:
                if (value := validate()) > best:
                    best, weights = value, copy.deepcopy(self.network.state_dict())
                if step >= TRIAL_STEPS and best < start + MIN_GAIN:
                    break
        self.network.load_state_dict(weights)

    def _plain(self, *rest: Tensor) -> float:
        """The filter's own mean score, where the untrained network doesn't give it."""
        return -math.inf

    @torch.no_grad()
    def log_posterior(self, blocks: Blocks) -> np.ndarray:
        terms = []
        for group in blocks.groups():
            rows = [torch.from_numpy(part) for part in self._rows(blocks[group])]
            terms.append(
                self._score(*(part.flatten(0, 1) for part in rows)).view(rows[0].shape[:2])
            )
        return torch.cat(terms).double().numpy()


class NeuralDemapper(Network):
    """It moves the filter's estimate, sets the noise level, and adds a score for each symbol."""

    def __init__(self, blocks: Blocks, demapper: Demapper, rng: Rng, alone: bool = False) -> None:
        self.demapper = demapper
        self.means = torch.from_numpy(demapper.emission.means).float()
        self.log_prior = torch.from_numpy(np.log(demapper.source.table)).float()
        super().__init__(blocks, demapper.filter, 1 + sum(self.means.shape), rng, alone)

    def _rows(self, blocks: Blocks) -> list[np.ndarray]:
        assert blocks.symbols is not None
        estimate, symbols = self.filter(blocks), blocks.symbols.astype(np.int64)
        white = (estimate @ self.demapper.emission.whitening).astype(np.float32)
        contexts = self.demapper.source.contexts(symbols)
        return [self._features(blocks, estimate), white, contexts, symbols]

    def _terms(self, raw: Tensor, *rest: Tensor) -> Tensor:
        white, contexts, symbols = rest
        log_precision, scores, shift = raw.split([1, *self.means.shape], 1)
        nearness = (white + shift) @ self.means.T - self.means.square().sum(1) / 2
        logits = log_precision.clamp(-12, 8).exp() * nearness + scores + self.log_prior[contexts]
        return -nn.functional.cross_entropy(logits, symbols, reduction="none")


class NeuralError(Network):
    """For a continuous input: the filter's error is a mixture of Gaussians that a network sets."""

    def __init__(self, blocks: Blocks, filtered: Filter, rng: Rng, alone: bool = False) -> None:
        self.size = blocks.x.shape[2]
        self.offsets = 0.3 * rng.normal(COMPONENTS, 1 + 2 * self.size)
        super().__init__(blocks, filtered, (1 + COMPONENTS) * (1 + 2 * self.size), rng, alone)

    def _rows(self, blocks: Blocks) -> list[np.ndarray]:
        estimate = self.filter(blocks)
        error = self.filter.equaliser.whitened(blocks.x - estimate).astype(np.float32)
        return [self._features(blocks, estimate), error]

    def _terms(self, raw: Tensor, *rest: Tensor) -> Tensor:
        raw = raw.view(len(raw), 1 + COMPONENTS, -1)
        joined = raw[:, :1] + raw[:, 1:] + self.offsets  # the first row moves all components
        logits, means, log_scales = joined.split([1, self.size, self.size], 2)
        log_scales = log_scales.clamp(-8, 8)
        energy = ((rest[0][:, None] - means) * (-log_scales).exp()).square() / 2 + log_scales
        mixture = (logits[..., 0].log_softmax(1) - energy.sum(2)).logsumexp(1) + self._constant
        # As in `with_outliers`: one wild guess of the network must not decide the mean.
        cauchy = -(math.pi * (1 + rest[0].square())).log().sum(1) - self.filter.equaliser.log_volume
        return torch.logaddexp(mixture + math.log1p(-OUTLIERS), cauchy + math.log(OUTLIERS))

    def _plain(self, *rest: Tensor) -> float:
        return self._constant - float(rest[0].square().sum(1).mean()) / 2

    @property
    def _constant(self) -> float:
        return -self.size / 2 * math.log(2 * math.pi) - self.filter.equaliser.log_volume
