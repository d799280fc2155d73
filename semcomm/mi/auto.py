"""The default method: several models are compared on held-out rows, and the best is checked."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from semcomm.estimate import Estimate
from semcomm.mi.method import FitContext, Method
from semcomm.mi.selection import ModelSelection
from semcomm.mi.views import direct_width
from semcomm.parts import Range
from semcomm.randomness import stream_seed
from semcomm.result import Quantity
from semcomm.samples import Side

# Of a larger set, a random part is used. The last two count the numbers given, and those modelled.
MAX_ROWS, MAX_NUMBERS, MAX_MODELLED_NUMBERS = 100_000, 2**26, 2**22


@dataclass(frozen=True)
class Auto(Method):
    """Counts, regressions, mixture densities and a critic: the best on held-out rows is reported.

    Each model q is fitted on four of five folds, and scored on the fifth by the mean of
    ln q(y | x) / E q(y | X). That is the rate of a receiver that believes q, so a wrong model errs
    low. The interval gets a top only if tests find no dependence that the winner has missed.

    Args:
        width: The units in each hidden layer of the networks.

    References:
        Merhav, Kaplan, Lapidoth and Shamai, "On information rates for mismatched decoders", 1994.
        van den Oord, Li and Vinyals, "Representation learning with contrastive predictive coding",
        2018.

    Examples:
        >>> import semcomm
        >>> bits = [0, 1] * 500
        >>> found = semcomm.mutual_information(bits, bits, estimator=semcomm.Auto(), unit="bits")
        >>> round(found.value, 2)
        1.0
    """

    width: Annotated[int, Range(1, 1024)] = 32
    counts_groups = True

    def defaults(self, task: str) -> dict[str, Any]:
        return {"train.batch_size": 128, "train.learning_rate": 0.015}

    def estimate(self, x: Side, y: Side, trial: FitContext) -> Estimate:
        rows, columns = len(x.values), len(x.is_label) + len(y.is_label)
        modelled = direct_width(x) + direct_width(y)
        most = min(MAX_ROWS, MAX_NUMBERS // columns, MAX_MODELLED_NUMBERS // modelled)
        if rows > most:
            trial.quantities.append(Quantity("rows_used", most, unit="count", kind="exact"))
        # In random order, so that the first rows of a sorted file stand for all of them.
        chosen = np.random.default_rng(stream_seed(trial.seed, "rows")).permutation(rows)[:most]
        x, y = (Side(side.values[chosen], side.is_label) for side in (x, y))
        trial = replace(trial, groups=None if trial.groups is None else trial.groups[chosen])
        return trial.run(ModelSelection(x, y, self.width, trial))
