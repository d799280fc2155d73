"""Both sides discrete: a table of counts, smoothed by empirical Bayes."""

import numpy as np
import torch
from scipy import special

from semcomm.mi.folds import Folds
from semcomm.mi.scoring import FoldScore, summarised

MAX_CELLS = 2**24
SHAPE = 30.0  # of each gamma law in the prior, which is then about as wide as the grid's step
STEP = 0.25  # of the prior's grid, in ln(ratio)
ITERATIONS = 200
MIN_EVIDENCE = 1.0  # nats of likelihood, over all cells
TRUST = 0.5  # counts have no form to get wrong, but smoothing can hide a little
MAX_SINGLES = 0.2  # the share of rows that are alone in their cells, at which no trust is left


def _likeliest_prior(likelihood: np.ndarray, shares: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """By EM from `prior` (laws,), for kinds of cell with likelihoods (kinds, laws) and shares."""
    for _ in range(ITERATIONS):
        prior = prior * ((shares / (likelihood @ prior)) @ likelihood)
    return prior


def _ratios(counts: np.ndarray) -> np.ndarray:
    """Each cell's p(x, y) / (p(x) p(y)), as its posterior mean.

    A count is Poisson around its ratio times the count that independence predicts. The prior on
    ratios is a mixture of gamma laws, fitted to all cells (Robbins; Kiefer and Wolfowitz). So a
    cell that is empty by chance differs from one in a table whose cells are mostly impossible.
    """
    expected = np.outer(counts.sum(1) + 0.5, counts.sum(0) + 0.5) / counts.sum()
    level = np.rint(10 * np.log(expected)).astype(int)
    kinds, place, cells = np.unique(
        counts * 1024 + level + 512, return_inverse=True, return_counts=True
    )
    count, mean = kinds[:, None] // 1024, np.exp((kinds[:, None] % 1024 - 512) / 10)
    rate = SHAPE / np.exp(np.arange(-10, np.log((count / mean).max()) + 1, STEP))
    log_likelihood = -SHAPE * np.log1p(mean / rate) - count * np.log1p(rate / mean)
    likelihood, shares = special.softmax(log_likelihood, 1) + 1e-300, cells / counts.size
    near_independence = np.where(np.abs(np.log(SHAPE / rate)) < STEP / 2, 1, 1e-4)
    narrow, wide = (
        _likeliest_prior(likelihood, shares, start)
        for start in (near_independence, np.ones(len(rate)))
    )
    # Where counts are too sparse to tell, the prior stays near independence.
    is_told = cells @ np.log((likelihood @ wide) / (likelihood @ narrow)) > MIN_EVIDENCE
    posterior = likelihood * (wide if is_told else narrow) + 1e-300
    posterior /= posterior.sum(1, keepdims=True)
    ratio = (posterior * (SHAPE + count) / (rate + mean)).sum(1)
    return ratio[place].reshape(counts.shape) * np.exp(level / 10) / expected


def table_score(x: np.ndarray, y: np.ndarray, folds: Folds) -> FoldScore:
    """x and y (rows,) are codes from 0."""
    shape = x.max() + 1, y.max() + 1
    x_share, y_share = np.bincount(x) / len(x), np.bincount(y) / len(y)
    terms = []
    for held_out, training, seen in zip(
        *(r.cpu().numpy() for r in (folds.held_out, folds.training, folds.seen)), strict=True
    ):
        cells = np.ravel_multi_index((x[training], y[training]), shape)
        counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        ratio = _ratios(counts)
        ratio /= x_share @ ratio
        ratio /= (ratio @ y_share)[:, None]
        ratio[~counts.any(1)] = ratio[:, ~counts.any(0)] = 1  # nothing is known of a new label
        terms.append([np.log(ratio[x[rows], y[rows]]) for rows in (held_out, seen)])
    # A cell's only count gains far more on its own row than it costs on others.
    singles = (np.bincount(x * shape[1] + y) == 1).sum() / len(x)
    trust = TRUST * max(0.0, 1 - singles / MAX_SINGLES)
    held_out, seen = torch.from_numpy(np.array(terms)).unbind(1)
    return summarised(held_out, seen, folds)._replace(trust=trust)
