"""A channel that draws a state once for each call: the rate in each state, and their mean.

The receiver learns the state from the call itself, and the transmitter never does. What that
learning costs vanishes in a long call, and isn't counted.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from semcomm.capacity.outage import outage_rate
from semcomm.capacity.streams.linear import LinearFit, best_spectrum, gaussian_rates
from semcomm.capacity.streams.probe import probe_inputs
from semcomm.capacity.streams.processes import GaussianProcess, Process, SymbolProcess
from semcomm.capacity.streams.residuals import MAX_MISFIT
from semcomm.capacity.streams.sender import Scored, Sender
from semcomm.constellations.constellation import Constellation
from semcomm.constellations.rates import log_posteriors, normalised_gmi
from semcomm.estimate import Estimate
from semcomm.receivers.rate import receive
from semcomm.result import Quantity, Trial

FIRST_CALLS, LONG_CALL, SHORT_CALL = 16, 4096, 160
ROWS_PER_WEIGHT = 20
MAX_RECEIVED_CALLS, MIN_RECEIVED_ROWS = 128, 600  # where each call needs receivers of its own
MAX_SCORES, SCORES_AT_ONCE = 2**28, 2**21  # symbols × points
BIAS = 0.003  # nats that may remain of the fits' own error
CHECKED_STATES = 512
COVERAGE = 2.5  # standard errors; the rates of the states are often skewed

# By metric, the rates (2, calls) of the two halves of each call, whose errors are independent.
Halves = dict[str, np.ndarray]


def _halved(calls: np.ndarray) -> np.ndarray:
    """(calls, n, ·) as the samples (2 calls, 1, n / 2, ·) of as many states."""
    return calls[:, : calls.shape[1] // 2 * 2].reshape(2 * len(calls), 1, -1, calls.shape[2])


def _means_of_halves(densities: np.ndarray) -> np.ndarray:
    return _halved(densities[..., None]).mean((1, 2, 3)).reshape(-1, 2).T


def _symbol_rates(sent: Constellation, symbols: np.ndarray, y: np.ndarray) -> Halves:
    """A linear model of each half scores both. Its gain on its own half cancels its loss on the
    other, which leaves the rate of a receiver that knows the state.
    """
    x, halves = sent.points[symbols], []
    for calls in np.array_split(
        range(len(x)), min(len(x), 1 + symbols.size * len(sent) // SCORES_AT_ONCE)
    ):
        fit = LinearFit([(_halved(x[calls]), _halved(y[calls]))], reach=0)
        both = (np.repeat(side[calls, None], 2, 0) for side in (x, y))
        heard = torch.from_numpy(np.add(*fit.signal_and_noise(*both))[:, 0])
        means = torch.from_numpy(sent.points @ fit.response[:, 0])
        levels = torch.from_numpy(np.log(sent.probability)) - means.square().sum(2) / 2
        logs = torch.baddbmm(levels[:, None], heard, means.mT).flatten(0, 1)
        joint = (logs - logs.amax(1, keepdim=True)).float().clamp(min=-25).exp()
        own = torch.from_numpy(np.repeat(symbols[calls], 2, 0).ravel())
        terms = torch.stack(log_posteriors(joint, own)).view(2, len(calls), 2, -1).mean(2)
        halves.append([_means_of_halves(part) for part in terms.double().numpy()])
    rate, gmi = sent.entropy + np.concatenate(halves, 2)
    return {"estimate": rate, "gmi": gmi} if sent.is_labelled else {"estimate": rate}


class StateRates(NamedTuple):
    process: Process
    halves: Halves
    above: float = math.inf  # how much more a better receiver might get of this input
    shortfall: float = math.inf  # and how much more a better Gaussian input might carry


class States:
    """A few long calls show whether each state is a linear channel with Gaussian noise.

    If so, many short calls each get such a model. Otherwise fewer and longer ones go to the
    receivers of a capture, and the result is a lower bound.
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
        if all(each.bit_densities is not None for each in found):
            halves["gmi"] = _means_of_halves(np.stack([each.bit_densities for each in found]))
        return StateRates(process, halves)

    def rates(
        self, process: Process, rows: int, sender: Sender, optimise: bool = False
    ) -> StateRates:
        """With `optimise`, a Gaussian input gets the spectrum that suits these states best."""
        is_symbols, block = isinstance(process, SymbolProcess), sender.channel.block
        is_clipped = not is_symbols and process.constraint.peak is not None
        is_linear = self.is_linear and not (is_symbols and self.fit.reach) and not is_clipped
        length = max(SHORT_CALL, ROWS_PER_WEIGHT * self.fit.weights) if is_linear else LONG_CALL
        length = block or min(length, rows // 2) + abs(sender.framing.delay)
        is_received = not is_linear and length - abs(sender.framing.delay) >= MIN_RECEIVED_ROWS
        calls = max(1, rows // length)
        if is_received:
            calls = min(calls, MAX_RECEIVED_CALLS)
        elif isinstance(process, SymbolProcess):
            calls = min(calls, max(2, MAX_SCORES // (length * len(process.shape))))
        drawn = process.draw(calls * length, sender.random)
        x, y = sender.calls(drawn.inputs.reshape(calls, length, -1))

        def paired(series: np.ndarray) -> np.ndarray:
            return sender.framing.paired(series.reshape(calls, length, *series.shape[1:]), y)[0]

        if is_received:
            return self._received(process, paired(drawn.message), y)
        if isinstance(process, GaussianProcess):
            found = self._gaussian(process, x, y, optimise and is_linear)
        else:
            assert isinstance(process, SymbolProcess) and drawn.symbols is not None
            found = StateRates(
                process, _symbol_rates(process.constellation, paired(drawn.symbols), y)
            )
        checked = x[:CHECKED_STATES, None], y[:CHECKED_STATES, None]
        misfit = LinearFit([checked], self.fit.reach).misfit(*checked) if is_linear else math.inf
        return found._replace(above=BIAS + 2 * misfit) if misfit < MAX_MISFIT else found

    def scored(self, process: Process, seeks_capacity: bool = False) -> Scored:
        """The mean over the states, with a standard error that counts them."""
        sender = self.sender
        found = self.rates(process, sender.final_rows, sender, seeks_capacity)
        rates = found.halves["estimate"].mean(0)
        stderr = rates.std(ddof=1) / len(rates) ** 0.5 if len(rates) > 1 else math.inf
        above = found.above + (max(0.0, found.shortfall) if seeks_capacity else 0.0)
        estimate, quantities = (
            Estimate(float(rates.mean()), float(stderr), BIAS, above, coverage=COVERAGE),
            [],
        )
        if isinstance(process, SymbolProcess) and not seeks_capacity:
            sent = process.constellation
            estimate = replace(estimate, ceiling=sent.entropy)
            if "gmi" in found.halves:
                gmi = float(np.clip(found.halves["gmi"].mean(), 0, estimate.value))
                estimate = replace(estimate, achievable={"gmi": gmi})
                quantities.append(
                    Quantity("ngmi", normalised_gmi(gmi, sent.entropy, len(sent)), unit="")
                )
        if (share := sender.problem.evaluation.outage) is not None:
            halves = found.halves["gmi" if sender.objective == "gmi" else "estimate"]
            quantities.append(outage_rate(halves, share, is_lower_bound=math.isinf(found.above)))
        quantities.append(Quantity("states", len(rates), unit="count", kind="exact"))
        note = (
            f"The input is {found.process}. The rate is the mean over the states of "
            f"{len(rates):,} calls, which the receiver learns and the transmitter doesn't."
        )
        return Scored(found.process, Trial(sender.seed, estimate, quantities), (note,))
