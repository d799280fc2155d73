"""The rate of short codes, by the normal approximation of Polyanskiy, Poor and Verdú (2010)."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft, optimize, special

from semcomm.capacity.problem import Problem
from semcomm.capacity.result import CapacityResult
from semcomm.capacity.streams.base import StreamResult
from semcomm.channels import MatrixChannel
from semcomm.channels.constellation_rates import sampled_joint
from semcomm.channels.laws import ScalarLaw
from semcomm.result import Quantity

MAX_INPUTS = 2048  # of a continuous law, which are enough for a variance
MAX_ENTRIES = 2**24
# The converse needs the law of a sum. Longer codes need none, and rarer errors would be rounding.
MAX_CONVERSE_LENGTH, MIN_CONVERSE_ERROR, BINS = 20_000, 1e-9, 2**18
TINY = 1e-300


class DensityLaw(NamedTuple):
    """The law of one symbol's information density, in nats."""

    values: np.ndarray
    probability: np.ndarray
    # Whether all the inputs that can give an output give it equally often, as with erasures.
    is_singular: bool

    @property
    def mean(self) -> float:
        return float(self.probability @ self.values)

    @property
    def variance(self) -> float:
        return float(self.probability @ np.square(self.values - self.mean))

    def of_sum(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The rising values of a sum of so many, and their probabilities, by the FFT on a grid."""
        centred = self.values - self.mean
        half_width = 12 * math.sqrt(count * self.variance) + 4 * np.abs(centred).max() + 1e-6
        step = 2 * half_width / BINS
        cell, share = np.divmod(centred / step, 1)
        cells = np.r_[cell, cell + 1].astype(int) % BINS
        single = np.bincount(cells, np.r_[1 - share, share] * np.tile(self.probability, 2), BINS)
        mass = fft.fftshift(fft.irfft(fft.rfft(single) ** count)).clip(min=0)
        return count * self.mean + step * (np.arange(BINS) - BINS // 2), mass

    def converse(self, length: int, error_rate: float) -> float:
        """The most nats a symbol that a code with these densities can carry.

        It is the meta-converse, which tests the channel against its own output law. A singular
        channel has the tighter ε ≥ E max(0, 1 - e^i / M), for M codewords.
        """
        if length > MAX_CONVERSE_LENGTH:
            return math.inf
        (values, mass), error_rate = self.of_sum(length), max(error_rate, MIN_CONVERSE_ERROR)
        if self.is_singular:

            def excess(nats: float) -> float:
                return mass @ -np.expm1(np.minimum(0, values - nats)) - error_rate

            return optimize.brentq(excess, values[0], values[-1] + 1) / length
        accepted = np.minimum(mass, (mass.cumsum() - error_rate).clip(min=0))
        return -float(special.logsumexp(np.log(accepted + TINY) - values, b=accepted > 0)) / length


def _from_joint(joint: np.ndarray, bits: np.ndarray | None, has_fixed_type: bool) -> DensityLaw:
    """For P(x, y) as (inputs, outputs). With labels `bits` (inputs, m), of a bit-wise receiver.

    Where every codeword has the same type, each input's own mean density doesn't vary the sum.
    """
    prior, posterior = joint.sum(1, keepdims=True), joint / (joint.sum(0) + TINY)
    logs = np.log(posterior + TINY)
    if bits is not None:
        logs = sum(each @ np.log(each.T @ posterior + TINY) for each in (bits, 1 - bits))
    density = logs - np.log(prior + TINY)
    given_output = (joint * np.square(density - (posterior * density).sum(0))).sum()
    is_singular = given_output < 1e-9 and (joint[prior[:, 0] > 0] == 0).any()
    if has_fixed_type:
        own = (joint * density).sum(1, keepdims=True) / (prior + TINY)
        density += (joint * density).sum() - own
    is_kept = joint > 1e-16
    return DensityLaw(density[is_kept], joint[is_kept] / joint[is_kept].sum(), bool(is_singular))


def _density_law(problem: Problem, result: CapacityResult) -> DensityLaw | None:
    sent = result.constellation if isinstance(result, StreamResult) else None
    if isinstance(result, StreamResult) and (measured := result.densities) is not None:
        # On a singular channel no output makes the input that was sent less likely.
        is_singular = (measured < -0.1 * measured.std()).mean() < 1e-4
        return DensityLaw(
            measured.astype(float), np.full(len(measured), 1 / len(measured)), is_singular
        )
    law, table = problem.channel.law, result.input_law
    bits = sent.bits if sent is not None and problem.objective == "gmi" else None
    if (
        sent is not None
        and (joint := sampled_joint(law, sent.points, sent.probability)) is not None
    ):
        return _from_joint(joint, bits, has_fixed_type=False)._replace(is_singular=False)
    if table is None or "x" not in table or not isinstance(law, ScalarLaw | MatrixChannel):
        return None
    if sent is None:
        table = table[table["probability"] > 1e-9]
        table = table.iloc[:: 1 + len(table) // MAX_INPUTS * (table["probability"].nunique() == 1)]
    points, probability = table["x"].to_numpy(), table["probability"].to_numpy()
    if isinstance(law, MatrixChannel):
        rows = law.transitions[points.round().astype(int)]
    elif len(points) * len(outputs := law.outputs_of(points)) < MAX_ENTRIES:
        rows = law.transitions(points, outputs).toarray()
    else:
        return None
    found = _from_joint(probability[:, None] / probability.sum() * rows, bits, sent is None)
    return found._replace(is_singular=found.is_singular and isinstance(law, MatrixChannel))


def with_short_blocks(problem: Problem, result: CapacityResult) -> CapacityResult:
    """Adds R - √(V / n) Q⁻¹(ε) + ln(n) / 2n, for the objective's rate R and dispersion V.

    A singular channel has no logarithmic term. The sum is kept below R, and below the converse.
    """
    length, error_rate = problem.evaluation.blocklength, problem.evaluation.error_rate
    if length is None:
        return result
    if (law := _density_law(problem, result)) is None:
        note = (
            "There is no rate for short blocks here. It needs independent channel uses, and a "
            "constellation or a known scalar law."
        )
        return replace(result, notes=(*result.notes, note))
    is_bitwise = problem.objective == "gmi"
    rate, name = (result["gmi"], "dispersion_gmi") if is_bitwise else (result.value, "dispersion")
    added = [] if name in result else [Quantity(name, law.variance, unit="nats²")]
    variance = result.metrics.get(name, law.variance)
    found = rate + math.sqrt(variance / length) * float(special.ndtri(error_rate))
    found += 0.0 if law.is_singular else math.log(length) / (2 * length)
    converse = law._replace(values=law.values + rate - law.mean).converse(length, error_rate)
    added.append(Quantity("normal_approximation", max(0.0, min(found, rate, converse))))
    return replace(result, quantities=(*result.quantities, *added))
