"""A channel that draws a state once for each call: the rate in each state, and their mean.

The receiver learns the state from the call itself, and the transmitter never does. What that
learning costs vanishes in a long call, and isn't counted.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import special

from semcomm.capacity.outage import outage_rate
from semcomm.capacity.streams.linear import LinearFit, best_spectrum, gaussian_rates
from semcomm.capacity.streams.probe import probe_inputs
from semcomm.capacity.streams.processes import GaussianProcess, Process, SymbolProcess
from semcomm.capacity.streams.residuals import MAX_MISFIT
from semcomm.capacity.streams.sender import Scored, Sender
from semcomm.constellations.constellation import Constellation
from semcomm.constellations.rates import log_posteriors, normalised_gmi
from semcomm.estimate import MAX_WIDTH, Estimate
from semcomm.receivers.rate import receive
from semcomm.result import Quantity, Trial

FIRST_CALLS, LONG_CALL, SHORT_CALL = 16, 4096, 160
ROWS_PER_WEIGHT = 20
MAX_RECEIVED_CALLS, MIN_RECEIVED_ROWS = 128, 600  # where each call needs receivers of its own
MAX_SCORES, SCORES_AT_ONCE = 2**28, 2**21  # symbols × points
BIAS = 0.003  # nats that may remain of the fits' own error
CHECKED_STATES = 512
CONFIDENCE = 0.985  # by Student's t; more than 95 %, since the states' rates are often skewed

# By metric, the rates (2, calls) of the two halves of each call, whose errors are independent.
Halves = dict[str, np.ndarray]


def _halved(calls: np.ndarray) -> np.ndarray:
    """(calls, n, ·) as the samples (2 calls, 1, n / 2, ·) of as many states."""
    return calls[:, : calls.shape[1] // 2 * 2].reshape(2 * len(calls), 1, -1, calls.shape[2])


def _means_of_halves(densities: np.ndarray) -> np.ndarray:
    return _halved(densities[..., None]).mean((1, 2, 3)).reshape(-1, 2).T


def _log_posteriors(sent: Constellation, symbols: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(2, calls, n): ln q(x | y) and Σ ln q(bᵢ | y), for symbols (calls, n).

    A linear model of each half of a call scores both halves. Its gain on its own half cancels its
    loss on the other, which leaves the rate of a receiver that knows the state.
    """
    x = sent.points[symbols]
    fit = LinearFit([(_halved(x), _halved(y))], reach=0)
    signal, noise = fit.signal_and_noise(x[:, None].repeat(2, 0), y[:, None].repeat(2, 0))
    means = sent.points @ fit.response[:, 0]
    levels = np.log(sent.probability) - np.square(means).sum(2) / 2
    logs = torch.from_numpy((signal + noise)[:, 0] @ means.mT + levels[:, None]).flatten(0, 1)
    joint = (logs - logs.amax(1, keepdim=True)).float().clamp(min=-25).exp()
    terms = log_posteriors(joint, torch.from_numpy(symbols.repeat(2, 0).ravel()))
    return torch.stack(terms).view(2, len(x), 2, -1).mean(2).double().numpy()


def _symbol_rates(sent: Constellation, symbols: np.ndarray, y: np.ndarray) -> Halves:
    groups = min(len(y), 1 + symbols.size * len(sent) // SCORES_AT_ONCE)
    parts = zip(np.array_split(symbols, groups), np.array_split(y, groups), strict=True)
    terms = np.concatenate([_log_posteriors(sent, *part) for part in parts], 1)
    rate, gmi = (sent.entropy + _means_of_halves(each) for each in terms)
    return {"estimate": rate, "gmi": gmi} if sent.is_labelled else {"estimate": rate}


class StateRates(NamedTuple):
    process: Process
    halves: Halves
    above: float = math.inf  # how much more a better receiver might get of this input
    shortfall: float = math.inf  # and how much more a better Gaussian input might carry


class States:
    """A few long calls show whether each state is a linear channel with Gaussian noise.

    If so, many short calls each get such a model. Otherwise fewer and longer ones go to the
    receivers of a capture, with those receivers' own evidence.
    """

    def __init__(self, sender: Sender) -> None:
        self.sender, block = sender, sender.channel.block
        rows = min(FIRST_CALLS * LONG_CALL, sender.target // 12)
        length = block or max(SHORT_CALL, rows // FIRST_CALLS) + 4 * abs(sender.framing.delay)
        inputs = probe_inputs(sender.problem, max(1, rows // length), length, sender.random)
        x, y = (side[:, None] for side in sender.calls(inputs))
        self.fit = LinearFit([(x, y)])
        self.is_linear = self.fit.misfit(x, y) < MAX_MISFIT
        self.frequencies = max(64, 8 * self.fit.reach) if self.fit.reach else 1

    def _gaussian(
        self, process: GaussianProcess, x: np.ndarray, y: np.ndarray, optimise: bool
    ) -> StateRates:
        gains = LinearFit([(x[:, None], y[:, None])], self.fit.reach).gains(self.frequencies)
        upper = math.inf
        if optimise:
            spectrum, upper = best_spectrum(gains, process.power)
            process = process.with_spectrum(spectrum, self.frequencies)
        spectrum = process.spectrum(self.frequencies)
        whole = gaussian_rates(gains, spectrum)
        gains = LinearFit([(_halved(x), _halved(y))], self.fit.reach).gains(self.frequencies)
        halves = gaussian_rates(gains, spectrum).reshape(-1, 2).T
        # The jackknife: a fit to half of the rows has twice the bias.
        halves += 2 * (whole - halves.mean(0))
        return StateRates(process, {"estimate": halves}, shortfall=upper - whole.mean())

    def _received(self, process: Process, message: np.ndarray, y: np.ndarray) -> StateRates:
        sent = process.constellation if isinstance(process, SymbolProcess) else None
        found = [
            receive(*call, self.sender.seed, constellation=sent, quick=True)
            for call in zip(message, y, strict=True)
        ]
        halves = {"estimate": _means_of_halves(np.stack([each.densities for each in found]))}
        if bitwise := [each.bit_densities for each in found if each.bit_densities is not None]:
            halves["gmi"] = _means_of_halves(np.stack(bitwise))
        estimates = (each.trial.estimate for each in found)
        above = np.mean([min(each.above, each.ceiling - each.value) for each in estimates])
        return StateRates(process, halves, float(above))

    def _fits(self, process: Process) -> bool:
        """Whether the linear models give this input's rate. With memory, symbols need a trellis."""
        return self.is_linear and not (isinstance(process, SymbolProcess) and self.fit.reach)

    def rates(
        self, process: Process, rows: int, sender: Sender, optimise: bool = False
    ) -> StateRates:
        """With `optimise`, a Gaussian input gets the spectrum that suits these states best."""
        fits, delay = self._fits(process), abs(sender.framing.delay)
        length = max(SHORT_CALL, ROWS_PER_WEIGHT * self.fit.weights) if fits else LONG_CALL
        length = sender.channel.block or min(length, rows // 2) + delay
        is_received = not fits and length - delay >= MIN_RECEIVED_ROWS
        size = len(process.shape) if isinstance(process, SymbolProcess) else 1
        most = MAX_RECEIVED_CALLS if is_received else MAX_SCORES // (length * size)
        calls = max(1, min(rows // length, most))
        drawn = process.draw(calls * length, sender.random)
        x, y = sender.calls(drawn.inputs.reshape(calls, length, -1))

        def paired(series: np.ndarray) -> np.ndarray:
            return sender.framing.paired(series.reshape(calls, length, *series.shape[1:]), y)[0]

        if is_received:
            return self._received(process, paired(drawn.message), y)
        if isinstance(process, GaussianProcess):
            found = self._gaussian(process, x, y, optimise)
        else:
            assert isinstance(process, SymbolProcess) and drawn.symbols is not None
            halves = _symbol_rates(process.constellation, paired(drawn.symbols), y)
            found = StateRates(process, halves)
        checked = x[:CHECKED_STATES, None], y[:CHECKED_STATES, None]
        misfit = LinearFit([checked], self.fit.reach).misfit(*checked) if fits else math.inf
        return found._replace(above=BIAS + 2 * misfit) if misfit < MAX_MISFIT else found

    def scored(self, process: Process, seeks_capacity: bool = False) -> Scored:
        """The mean over the states, with a standard error that counts them."""
        sender = self.sender
        found = self.rates(process, sender.final_rows, sender, optimise=seeks_capacity)
        rates = found.halves["estimate"].mean(0)
        stderr = rates.std(ddof=1) / len(rates) ** 0.5 if len(rates) > 1 else math.inf
        above = found.above + (max(0.0, found.shortfall) if seeks_capacity else 0.0)
        coverage = float(special.stdtrit(max(1, len(rates) - 1), (1 + CONFIDENCE) / 2))
        estimate = Estimate(float(rates.mean()), float(stderr), BIAS, above, coverage=coverage)
        quantities = [Quantity("states", len(rates), unit="count", kind="exact")]
        if (share := sender.problem.evaluation.outage) is not None:
            halves = found.halves.get(sender.objective, found.halves["estimate"])
            quantities.insert(0, outage_rate(halves, share, found.above > MAX_WIDTH))
        if isinstance(process, SymbolProcess):
            estimate = replace(estimate, ceiling=process.constellation.entropy)
        if "gmi" in found.halves and isinstance(process, SymbolProcess):
            gmi = float(np.clip(found.halves["gmi"].mean(), 0, estimate.value))
            estimate = replace(estimate, achievable={"gmi": gmi})
            ngmi = normalised_gmi(gmi, estimate.ceiling, len(process.shape))
            quantities.insert(0, Quantity("ngmi", ngmi, unit=""))
        note = (
            f"The input is {found.process}. The rate is the mean over the states of "
            f"{len(rates):,} calls, which the receiver learns and the transmitter doesn't."
        )
        return Scored(found.process, Trial(sender.seed, estimate, quantities), (note,))
