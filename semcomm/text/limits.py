"""What ideal codes could deliver under a link's language model: at any length, and at its own."""

import math

import numpy as np
from scipy.special import ndtr

from semcomm.randomness import Rng
from semcomm.text.metrics import Score
from semcomm.text.phy import PhysicalLayer

DRAWS, QUANTILES = 2**15, 512


def finite_length_delivery(
    nats: np.ndarray, uses: np.ndarray, capacity: np.ndarray, dispersion: np.ndarray
) -> np.ndarray:
    """P(a message of k `nats` arrives in n complex `uses`), by the normal approximation

        E Φ((n C - k + ½ ln 2n) / √(n V))    (Polyanskiy, Poor and Verdú, 2010).

    The mean is over equally likely states of the channel, each with a `capacity` C and a
    `dispersion` V, in nats and nats² a use. Gaussian noise has V = 1 - (1 + snr)⁻².
    """
    k, n = nats[:, None], uses[:, None]
    margin = n * capacity - k + np.log(2 * n) / 2
    return ndtr(margin / np.sqrt(n * dispersion).clip(min=1e-12)).mean(1)


def _states(phy: PhysicalLayer, snr_db: float, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """The capacity and dispersion that a frame may meet, at evenly spaced quantiles."""
    fades = phy.channel.draw_fades(DRAWS * rounds, Rng(0, "cpu", "limits"))  # type: ignore[attr-defined]
    snr = 10 ** (snr_db / 10) * fades.abs().double().square().view(DRAWS, rounds).numpy()
    if phy.channel.fade_length == 1:  # one state, in which the fades add to the dispersion
        dispersion = np.log1p(snr).var() + 1 - (1 / (1 + snr)).mean() ** 2
        return np.array([phy.capacity(snr_db)]), np.array([dispersion])
    capacity, step = np.log1p(snr).mean(1), DRAWS // QUANTILES
    chosen = capacity.argsort()[step // 2 :: step]
    return capacity[chosen], 1 - ((1 + snr[chosen]) ** -2).mean(1)


def limits(
    phy: PhysicalLayer, snr_db: float, nats: float, words: np.ndarray, uses: float, rounds: int = 1
) -> dict[str, Score]:
    """For sentences of these `words` and `nats` in all, which all go at the rate `nats / uses`.

    `uses` is for all `rounds`, each with a fade of its own. A layer without a theory has no limits.
    """
    if not (phy.has_theory and math.isfinite(snr_db)):
        return {}
    capacity, dispersion = _states(phy, snr_db, rounds)
    sizes, counts = np.unique(words.clip(min=1), return_counts=True)
    shares = sizes / (sizes @ counts)
    finite = finite_length_delivery(nats * shares, uses * shares, capacity, dispersion)
    exact, fewest = phy.deliverable_share(nats / uses, snr_db), nats / words.sum()
    fewest /= phy.capacity(snr_db)
    return {
        "limit_delivered": Score(exact if rounds == 1 else float(np.mean(capacity >= nats / uses))),
        "limit_delivered_finite": Score(float(np.average(finite, weights=counts))),
        "limit_symbols_per_word": Score(float(fewest), unit="symbols"),
        "limit_throughput": Score(float(1 / fewest), unit="words/symbol"),
    }
