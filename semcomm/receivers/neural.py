"""Receivers in which a small network corrects a filter: for nonlinear channels and other noise."""

import math
from abc import abstractmethod

import numpy as np
import scipy  # loads scipy.signal, which is slow to import, only when it is used
import torch
from torch import Tensor, nn

from semcomm.compute.batched import batched_mlp
from semcomm.fitting.loop import Schedule, fit_rows, validation_count
from semcomm.fitting.mixture import GaussianHead, MixtureNetwork, with_outliers
from semcomm.fitting.scaling import soft_limit
from semcomm.randomness import Rng
from semcomm.receivers.blocks import Blocks, Receiver, shifted
from semcomm.receivers.filters import Demapper, Filter

WIDTHS = (64, 64)
BATCH, LEARNING_RATE = 512, 8e-3
MAX_STEPS, MAX_PASSES = 1500, 30
MIN_GAIN = 2e-3  # nats after the first checks, for training to go on
MAX_ROWS = 150_000
# The network sees few neighbours, so that it can't learn a test pattern in place of the channel.
NEAR = 2
SPANS = (4, 16, 64)  # symbols over which earlier errors are averaged
COMPONENTS = 6


class Network(Receiver):
    """With `alone`, it sees no neighbours: it is a memoryless receiver."""

    def __init__(self, blocks: Blocks, filtered: Filter, rng: Rng, alone: bool) -> None:
        self.filter, self.alone = filtered, alone
        blocks = blocks.at_most(MAX_ROWS)
        rows = [torch.from_numpy(blocks.middle(part)) for part in self._rows(blocks)]
        self.centre, self.scale = rows[0].mean(0), rows[0].std(0) + 1e-6
        self.network = self._network(rows[0].shape[1], rng)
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
    def _network(self, features: int, rng: Rng) -> nn.Module: ...

    @abstractmethod
    def _terms(self, features: Tensor, *rest: Tensor) -> Tensor:
        """ln q for each row, from its standardised features."""

    def _score(self, features: Tensor, *rest: Tensor) -> Tensor:
        return self._terms(soft_limit((features - self.centre) / self.scale, 3), *rest)

    def _train(self, rows: list[Tensor], rng: Rng) -> None:
        held_out = [part[: validation_count(len(part))] for part in rows]
        with torch.no_grad():
            start = max(float(self._score(*held_out).mean()), self._plain(*held_out[1:]))
        steps = min(MAX_STEPS // (4 if self.alone else 1), 100 + MAX_PASSES * len(rows[0]) // BATCH)
        schedule = Schedule(steps, LEARNING_RATE, rival=start + MIN_GAIN)
        fit_rows(self.network, self._score, rows, BATCH, schedule, rng)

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
        super().__init__(blocks, demapper.filter, rng, alone)

    def _network(self, features: int, rng: Rng) -> nn.Module:
        return batched_mlp([features, *WIDTHS, 1 + sum(self.means.shape)], nn.SiLU, rng)

    def _rows(self, blocks: Blocks) -> list[np.ndarray]:
        assert blocks.symbols is not None
        estimate, symbols = self.filter(blocks), blocks.symbols.astype(np.int64)
        white = (estimate @ self.demapper.emission.whitening).astype(np.float32)
        contexts = self.demapper.source.contexts(symbols)
        return [self._features(blocks, estimate), white, contexts, symbols]

    def _terms(self, features: Tensor, *rest: Tensor) -> Tensor:
        raw, (white, contexts, symbols) = self.network(features[None])[0], rest
        log_precision, scores, shift = raw.split([1, *self.means.shape], 1)
        nearness = (white + shift) @ self.means.T - self.means.square().sum(1) / 2
        logits = log_precision.clamp(-12, 8).exp() * nearness + scores + self.log_prior[contexts]
        return -nn.functional.cross_entropy(logits, symbols, reduction="none")


class NeuralError(Network):
    """For a continuous input: the filter's error is a mixture of Gaussians that a network sets."""

    def __init__(self, blocks: Blocks, filtered: Filter, rng: Rng, alone: bool = False) -> None:
        self.size = blocks.x.shape[2]
        super().__init__(blocks, filtered, rng, alone)

    def _network(self, features: int, rng: Rng) -> nn.Module:
        head = GaussianHead(self.size, COMPONENTS, rng, spread=0.5, log_scale_limits=(-8, 8))
        return MixtureNetwork(features, WIDTHS, head, rng)

    def _rows(self, blocks: Blocks) -> list[np.ndarray]:
        estimate = self.filter(blocks)
        error = self.filter.equaliser.whitened(blocks.x - estimate).astype(np.float32)
        return [self._features(blocks, estimate), error]

    def _terms(self, features: Tensor, *rest: Tensor) -> Tensor:
        error = rest[0].T
        log_density = self.network(features.T[None]).log_density(error)[0]
        return with_outliers(log_density, error) - self.filter.equaliser.log_volume

    def _plain(self, *rest: Tensor) -> float:
        energy = float(rest[0].square().sum(1).mean()) + self.size * math.log(2 * math.pi)
        return -energy / 2 - self.filter.equaliser.log_volume
