"""What both bounds need: long-run averages of a Markov chain, and a search over laws."""

import time
from collections.abc import Callable

import numpy as np
from scipy import optimize, special

DAMPING = 0.85  # of each sweep, so that a periodic chain converges too
CHECK_EVERY = 4  # sweeps
MIN_MASS = 1e-7  # of a probability's weight, when the search scales its variables

Map = Callable[[np.ndarray], np.ndarray]


def relative_values(backup: Map, values: np.ndarray, tolerance: float, sweeps: int) -> np.ndarray:
    """Relative value iteration: h for which backup(h) - h varies by less than `tolerance`.

    For any h at all, the average reward lies between the least and the greatest backup(h) - h.
    """
    for sweep in range(sweeps):
        change = backup(values) - values
        values = values + DAMPING * (change - change.flat[0])
        if sweep % CHECK_EVERY == 0 and np.ptp(change) < tolerance:
            break
    return values


def stationary(step: Map, law: np.ndarray, sweeps: int) -> np.ndarray:
    """The law that `step` leaves unchanged, by the power method."""
    for sweep in range(sweeps):
        change = step(law) - law
        law = law + DAMPING * change
        if sweep % CHECK_EVERY == 0 and np.abs(change).sum() < 1e-7:
            break
    return law


def minimise_over_laws(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    log_laws: np.ndarray,
    mass: np.ndarray,
    iterations: int,
    deadline: float,
) -> np.ndarray:
    """L-BFGS on laws along the last axis. `objective` gives its value and gradient in their logs.

    `mass` says how often each entry is used. Scaling by its root evens out the curvature.
    `deadline` is on the clock `time.thread_time`.
    """
    scale = (mass + MIN_MASS * mass.mean()) ** -0.5
    scale /= np.sqrt(mass.size) * 10  # L-BFGS starts with a step of length 1

    def laws_at(shift: np.ndarray) -> np.ndarray:
        return special.log_softmax(log_laws + scale * shift.reshape(scale.shape), -1)

    def scaled(shift: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(logs := laws_at(shift))
        return value, (scale * (gradient - np.exp(logs) * gradient.sum(-1, keepdims=True))).ravel()

    def stop_if_late(_: np.ndarray) -> None:
        if time.thread_time() > deadline:
            raise StopIteration

    limits = {
        "maxiter": iterations,
        "maxfun": 2 * iterations,
        "ftol": 1e-10,
        "gtol": 0,
        "maxcor": 20,
    }
    found = optimize.minimize(
        scaled, np.zeros(scale.size), (), "L-BFGS-B", True, callback=stop_if_late, options=limits
    )
    return laws_at(found.x)
