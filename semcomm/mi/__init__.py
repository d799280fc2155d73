"""The mutual information of a data set."""

import torch
from numpy.typing import ArrayLike

from semcomm.estimators import Estimator, Mine
from semcomm.mi.cross_fit import CrossFit, FitSettings
from semcomm.mi.information import Information
from semcomm.mi.ksg import Ksg
from semcomm.mi.scaling import Pairs
from semcomm.samples import checked_samples

__all__ = ["FitSettings", "Information", "Ksg", "mutual_information"]


def mutual_information(
    x: ArrayLike,
    y: ArrayLike,
    estimator: Estimator | Ksg | None = None,
    seed: int = 0,
    device: torch.device | str = "cpu",
    settings: FitSettings = FitSettings(),
) -> Information:
    """I(X;Y) in nats from independent rows, each of shape (n,) or (n, d), real or complex.

    It is the information at the input that the rows were drawn with, and not a capacity. The
    default estimator is MINE.
    """
    samples = checked_samples(x, y)
    pairs = Pairs(samples.x.values, samples.y.values)
    if isinstance(estimator, Ksg):
        return estimator.information(pairs, seed)
    return CrossFit(pairs, estimator or Mine(), seed, torch.device(device), settings).run()
