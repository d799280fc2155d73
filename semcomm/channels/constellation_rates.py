"""A constellation's rates by quadrature, where the channel's law is known."""

import numpy as np
import torch
from scipy import spatial
from torch import Tensor

from semcomm.channels.laws import Law, ScalarLaw
from semcomm.channels.linear import LinearGaussian
from semcomm.constellations.rates import Rates, gaussian_tables, grid_size, table_rates

# In noise deviations. Scoring takes the finest grid that has few enough outputs.
SCORING_STEPS, SCORING_MARGIN, MAX_OUTPUTS = (0.25, 0.4, 0.55), 6.0, 6e6
FADES = 192  # equally likely ones
MAX_TABLE, SAMPLED_OUTPUTS = 2**25, 2**17


def gains_of(law: Law, count: int) -> Tensor | None:
    """Equally likely matrices (·, dy, dx) of Y = HX + N, if the law is such."""
    if not (isinstance(law, LinearGaussian) and law.is_described_by("gains")):
        return None
    gains = np.unique(law.gains(count), axis=0)
    if gains.shape[1] > gains.shape[2]:  # further outputs only turn the noise
        gains = np.linalg.qr(gains)[1]
    return torch.from_numpy(gains.copy())


def exact_rates(law: Law, points: np.ndarray, probability: np.ndarray) -> Rates | None:
    """None where the law isn't known, or the grid would be too large."""
    weights = torch.from_numpy(probability)
    if isinstance(law, ScalarLaw):
        low, high = law.output_window(points[:, 0])
        if (high.max() - low.min()) / (high - low).min() * len(points) > MAX_TABLE / 64:
            return None
        table = torch.from_numpy(
            law.transitions(points[:, 0], law.outputs_of(points[:, 0])).toarray()
        )
        return table_rates(table, table.new_ones(len(table), 1), weights)
    if (gains := gains_of(law, FADES)) is None:
        return None
    found = []
    for means in torch.from_numpy(points) @ gains.mT:
        limit = MAX_OUTPUTS / len(gains) ** 0.5
        steps = [step for step in SCORING_STEPS if grid_size(means, step, SCORING_MARGIN) < limit]
        if not steps:
            return None
        found.append(table_rates(*gaussian_tables(means, steps[0], SCORING_MARGIN), weights))
    return Rates(*(torch.stack(parts).mean() for parts in zip(*found, strict=True)))


def sampled_joint(law: Law, points: np.ndarray, probability: np.ndarray) -> np.ndarray | None:
    """P(x, y) as (points, outputs) on a fixed sample of outputs, for a linear Gaussian law.

    Half of the sample has twice the noise and less weight, so that rare errors are in it.
    """
    if (gains := gains_of(law, FADES)) is None:
        return None
    random, columns = np.random.default_rng(0), []
    count = min(SAMPLED_OUTPUTS, MAX_TABLE // 8 // len(points)) // len(gains) // 2 * 2
    for means in points @ gains.numpy().swapaxes(1, 2):
        noise = random.normal(size=(count, means.shape[1])) * np.resize([1, 2], (count, 1))
        y = means[random.choice(len(means), count, p=probability)] + noise
        distances = spatial.distance.cdist(means, y, "sqeuclidean")
        joint = probability[:, None] * np.exp(-distances / 2)
        wider = probability @ np.exp(-distances / 8) / 2 ** means.shape[1]
        columns.append(joint / (joint.sum(0) + wider))
    return np.hstack(columns) / sum(column.sum() for column in columns)
