"""Whether a receiver's confidence in its words matches how often they are right."""

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy import optimize

from semcomm.text.link import Delivery

BINS = 10
KNOTS = np.linspace(0, 1, 21)


def words_right(sent: str, received: str) -> list[bool]:
    """For each received word, whether the cheapest alignment pairs it with the same sent word."""
    right = [False] * len(received.split())
    for block in Levenshtein.opcodes(sent.split(), received.split()):
        if block.tag == "equal":
            right[block.dest_start : block.dest_end] = [True] * (block.dest_end - block.dest_start)
    return right


def _outcomes(sent: list[str], deliveries: list[Delivery]) -> tuple[np.ndarray, np.ndarray]:
    claimed = [value for delivery in deliveries for value in delivery.confidence or ()]
    pairs = zip(sent, deliveries, strict=True)
    right = [flag for text, delivery in pairs for flag in words_right(text, delivery.sentence)]
    return np.array(claimed, float), np.array(right, float)


def calibration_error(sent: list[str], deliveries: list[Delivery]) -> float:
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    claimed, right = _outcomes(sent, deliveries)
    gaps = np.bincount((claimed * BINS).astype(int).clip(max=BINS - 1), claimed - right)
    return float(np.abs(gaps).sum() / max(1, len(claimed)))


def fit_accuracy(sent: list[str], deliveries: list[Delivery]) -> np.ndarray:
    """The share of right words at each raw confidence in KNOTS, rising, by isotonic regression."""
    claimed, right = _outcomes(sent, deliveries)
    nearest = np.rint(claimed * (len(KNOTS) - 1)).astype(int)
    # A pseudo-count of one at each knot, right as often as claimed, fixes the knots with no data.
    words = 1 + np.bincount(nearest, minlength=len(KNOTS))
    excess = np.bincount(nearest, right - claimed, minlength=len(KNOTS))
    return optimize.isotonic_regression(KNOTS + excess / words, weights=words).x.clip(0, 1)
