"""The interface of a receiver."""

from typing import TYPE_CHECKING

import numpy as np

from semcomm.receivers.capture import Capture

if TYPE_CHECKING:
    from semcomm.receivers.equaliser import Equaliser


class Receiver:
    """A model q(xₜ | y, earlier x), which learns on some rows and is scored on others.

    Whatever q is, the mean of ln q(xₜ | y, earlier x) - ln P(xₜ | earlier x) is an achievable
    rate. Subclass this, write `fit` and either `log_posteriors` or `log_density`, and pass an
    instance in `receivers=` of `information_rate`. Each fold of the cross-validation gets a copy.

    Attributes:
        name: For notes and metrics. By default, the name of the class.
        reach: How many rows on each side of a symbol the receiver reads. So many rows at the ends
            of a capture aren't scored.
        has_feedback: Whether it uses earlier inputs to cancel interference, as the chain rule
            allows. Only receivers without feedback give `gmi` and the log ratios.

    References:
        N. Merhav, G. Kaplan, A. Lapidoth and S. Shamai, "On information rates for mismatched
        decoders", IEEE Transactions on Information Theory 40(6), 1994.

    Examples:
        >>> import semcomm
        >>> class Nearest(semcomm.Receiver):
        ...     def fit(self, capture):
        ...         self.noise = np.var(capture.y - capture.x)
        ...
        ...     def log_posteriors(self, capture, rows):
        ...         return -np.square(capture.y[rows] - capture.points.T) / (2 * self.noise)
        >>> rng = np.random.default_rng(0)
        >>> tx = rng.choice([-1, 1], 5000)
        >>> rx = tx + 0.5 * rng.normal(size=5000)
        >>> round(semcomm.information_rate(tx, rx, receivers=[Nearest()])["rate_nearest"], 1)
        0.6
    """

    name = ""
    reach = 0
    has_feedback = False
    equaliser: "Equaliser | None" = None  # the front end, if it has one

    def fit(self, capture: Capture) -> None:
        """Learn from the training rows, which are all that `capture` holds."""

    def log_posteriors(self, capture: Capture, rows: slice) -> np.ndarray:
        """ln q of every point, up to a constant in each row, for an input with an alphabet.

        The shape is (rows, m), or (rows, streams, m) for several streams. `capture` reaches beyond
        `rows` on both sides. Row t may depend on all of y, but only on the inputs before t, and
        with feedback on the earlier streams at t.
        """
        raise NotImplementedError

    def log_density(self, capture: Capture, rows: slice) -> np.ndarray:
        """ln q(xₜ) of shape (rows,), for a continuous input. It must integrate to 1 over xₜ."""
        raise NotImplementedError

    def density_scores(self, capture: Capture, rows: slice) -> np.ndarray | None:
        """(rows, dx + 1): the slopes of `log_density` in q's location and in its log scale.

        The checks need them. Without them, the receiver gives no evidence for the interval's top.
        """
        return None
