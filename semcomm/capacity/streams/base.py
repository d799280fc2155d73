"""What every method that sends streams shares: its trials, and their result."""

import math
import time
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy  # loads scipy.signal, which is slow to import, only when it is used

from semcomm.capacity.problem import CapacityMethod, Problem
from semcomm.capacity.reference import Reference, reference_for
from semcomm.capacity.result import MAX_EXPORTED, CapacityResult, input_rows, laws_table
from semcomm.capacity.streams.probe import Probe, probed
from semcomm.capacity.streams.processes import GaussianProcess, SymbolProcess
from semcomm.capacity.streams.scoring import Scorer
from semcomm.capacity.streams.sender import Scored, Sender
from semcomm.constellations.constellation import Constellation
from semcomm.constellations.modulations import DEFAULT_SYMBOLS, Symbols
from semcomm.errors import require
from semcomm.estimate import worst
from semcomm.result import Quantity, Trial

MIN_TRIAL_ROWS = 5000
# A rate far below what the outputs' SNR suggests shows signal that the receivers have missed.
MIN_SHARE_OF_REPEATABLE = 0.25
SPECTRUM_BINS, SPECTRUM_ROWS = 128, 2**17


@dataclass(frozen=True, repr=False, eq=False)
class StreamResult(CapacityResult):
    """With the first trial's constellation, as it was sent, if the input has one."""

    constellation: Constellation | None = None
    densities: np.ndarray | None = None  # of the objective, on independent uses of a black box


def _spectrum(found: Scored) -> pd.DataFrame:
    """Frequencies from 0 to 1/2 cycle a symbol, and powers whose mean is the variance."""
    seed = found.trial.seed
    x = found.process.draw(SPECTRUM_ROWS, np.random.default_rng(seed)).inputs
    centred = x - x.mean(0)
    frequency, power = scipy.signal.welch(centred, nperseg=2 * SPECTRUM_BINS, detrend=False, axis=0)
    power[[0, -1]] *= 2
    return pd.DataFrame({"seed": seed, "frequency": frequency, "power": power.sum(1) / 2})


def _law(found: Scored) -> tuple[np.ndarray, np.ndarray]:
    """Points and their probabilities: a constellation's, or else a sample."""
    process, seed = found.process, found.trial.seed
    if isinstance(process, SymbolProcess):
        points, probability = process.constellation.points, process.constellation.probability
    else:
        points = process.draw(MAX_EXPORTED, np.random.default_rng(seed)).inputs
        probability = np.full(MAX_EXPORTED, 1 / MAX_EXPORTED)
    return points[:, 0] if points.shape[1] == 1 else points, probability


class StreamMethod(CapacityMethod):
    """It chooses an input by the rates of whole streams, and needs no gradient of the channel."""

    seeks_capacity = False  # or only the rate of one constellation
    description = ""  # one line on what was read from the user

    def __init__(self, symbols: Symbols = DEFAULT_SYMBOLS) -> None:
        self.symbols = symbols

    def defaults(self, task: str) -> dict[str, Any]:
        """Receivers score it, in place of a critic."""
        return {"estimator": None, "train": None, "eval": None}

    def check(self, problem: Problem) -> None:
        super().check(problem)
        channel = problem.channel
        require(
            channel.support is None or channel.memory,
            "this channel takes only its own inputs; leave out model, or choose model=grid",
        )
        least = max(MIN_TRIAL_ROWS, 5 * (channel.block or 0))
        require(
            channel.rows_left >= least * problem.trials,
            f"each trial needs at least {least:,} rows: raise channel.max_rows, or lower trials",
        )

    @abstractmethod
    def trial(self, scorer: Scorer) -> Scored:
        """The input that one trial chooses, and its rate."""

    def _completed(
        self, found: Scored, problem: Problem, reference: Reference, probe: Probe
    ) -> Trial:
        """With what the channel's own law says of it, and with the input's use of each limit."""
        estimate, truth = found.trial.estimate, reference.truth
        expected = min(probe.repeatable, estimate.ceiling)
        if estimate.high < MIN_SHARE_OF_REPEATABLE * expected and probe.memory.in_channel:
            estimate = replace(estimate, above=math.inf)
        if self.seeks_capacity:
            estimate = reference.bracketed(estimate)
        elif truth and estimate.value - 3 * estimate.stderr > truth.upper + 1e-6:
            estimate = replace(estimate, flag=worst([estimate.flag, "above_bound"]))
        used = input_rows(problem.constraint, *_law(found))
        return Trial(found.trial.seed, estimate, [*found.trial.quantities, *used])

    def solve(self, problem: Problem, probe: Probe | None = None) -> StreamResult:
        """`probe` spares the channel a second test."""
        reference, started = reference_for(problem), time.process_time()
        probe = probe or probed(problem)
        found, rows = [], probe.rows
        for seed in problem.seeds:
            sender = Sender(problem, probe, seed, self.symbols)
            found.append(self.trial(Scorer(sender)))
            rows += sender.rows_sent
        seconds = (time.process_time() - started) / problem.trials
        totals = [Quantity("cpu_seconds_per_trial", seconds, unit="s")]
        if rows and not problem.channel.rows_drawn:  # a simulator counts its own
            totals.append(Quantity("rows", rows, unit="count", kind="exact"))
        first, table = found[0].process, laws_table({each.trial.seed: _law(each) for each in found})
        sent = first.constellation if isinstance(first, SymbolProcess) else None
        if sent is not None and sent.is_labelled and table is not None:
            table["label"] = table.groupby("seed").cumcount()
        is_filtered = isinstance(first, GaussianProcess) and len(first.taps) > 1
        spectra = map(_spectrum, found) if sender.has_memory or is_filtered else None
        notes = [self.description, *probe.finding, *(note for each in found for note in each.notes)]
        result = reference.result(
            [self._completed(each, problem, reference, probe) for each in found],
            totals,
            filter(None, notes),
            learned_input=table,
            spectrum=None if spectra is None else pd.concat(spectra, ignore_index=True),
        )
        return StreamResult(**vars(result), constellation=sent, densities=found[0].densities)
