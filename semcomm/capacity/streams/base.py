"""What every method that sends streams shares: its trials, and their result."""

import time
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy  # loads scipy.signal, which is slow to import, only when it is used

from semcomm.capacity.problem import Method, Problem
from semcomm.capacity.reference import reference_for
from semcomm.capacity.result import MAX_EXPORTED, CapacityResult, input_rows, laws_table
from semcomm.capacity.streams.probe import Probe, probed
from semcomm.capacity.streams.processes import GaussianProcess, Process, SymbolProcess
from semcomm.capacity.streams.scoring import Scorer
from semcomm.capacity.streams.sender import Scored, Sender
from semcomm.constellations.constellation import Constellation
from semcomm.constellations.modulations import DEFAULT_SYMBOLS, Symbols
from semcomm.errors import require
from semcomm.estimate import worst
from semcomm.result import Quantity

MIN_TRIAL_ROWS = 5000
SPECTRUM_BINS, SPECTRUM_ROWS = 128, 2**17


@dataclass(frozen=True, repr=False, eq=False)
class StreamResult(CapacityResult):
    """With the first trial's constellation, as it was sent, if the input has one."""

    constellation: Constellation | None = None
    densities: np.ndarray | None = None  # of the objective, on independent uses of a black box


def _spectrum(process: Process, seed: int) -> pd.DataFrame:
    """Frequencies from 0 to 1/2 cycle a symbol, and powers whose mean is the variance."""
    x = process.draw(SPECTRUM_ROWS, np.random.default_rng(seed)).inputs
    frequency, power = scipy.signal.welch(
        x - x.mean(0), nperseg=2 * SPECTRUM_BINS, detrend=False, axis=0
    )
    power[[0, -1]] *= 2
    return pd.DataFrame({"seed": seed, "frequency": frequency, "power": power.sum(1) / 2})


def _law(process: Process, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Points and their probabilities: a constellation's, or else a sample."""
    if isinstance(process, SymbolProcess):
        points, probability = process.constellation.points, process.constellation.probability
    else:
        points = process.draw(MAX_EXPORTED, np.random.default_rng(seed)).inputs
        probability = np.full(MAX_EXPORTED, 1 / MAX_EXPORTED)
    return points[:, 0] if points.shape[1] == 1 else points, probability


class StreamMethod(Method):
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

    def solve(self, problem: Problem, probe: Probe | None = None) -> StreamResult:
        """`probe` spares the channel a second test."""
        reference, started = reference_for(problem), time.process_time()
        probe = probe or probed(problem)
        found, trials, laws, spectra, rows = [], [], {}, [], probe.rows
        for seed in problem.seeds:
            sender = Sender(problem, probe, seed, self.symbols)
            found.append(scored := self.trial(Scorer(sender)))
            rows += sender.rows_sent
            process, estimate = scored.process, scored.trial.estimate
            if self.seeks_capacity:
                estimate = reference.bracketed(estimate)
            elif (
                reference.truth
                and estimate.value - 3 * estimate.stderr > reference.truth.upper + 1e-6
            ):
                estimate = replace(estimate, flag=worst([estimate.flag, "above_bound"]))
            laws[seed] = _law(process, seed)
            quantities = [*scored.trial.quantities, *input_rows(problem.constraint, *laws[seed])]
            trials.append(scored.trial._replace(estimate=estimate, quantities=quantities))
            is_filtered = isinstance(process, GaussianProcess) and len(process.taps) > 1
            if sender.has_memory or is_filtered:
                spectra.append(_spectrum(process, seed))
        first, table = found[0].process, laws_table(laws)
        sent = first.constellation if isinstance(first, SymbolProcess) else None
        if sent is not None and sent.is_labelled and table is not None:
            table["label"] = table.groupby("seed").cumcount()
        seconds = (time.process_time() - started) / problem.trials
        is_uncounted = rows > 0 and not problem.channel.rows_drawn  # a simulator counts its own
        totals = [Quantity("rows", rows, unit="count", kind="exact")] * is_uncounted
        notes = [self.description, *probe.finding, *(note for each in found for note in each.notes)]
        result = reference.result(
            trials,
            [*totals, Quantity("cpu_seconds_per_trial", seconds, unit="s")],
            filter(None, notes),
            learned_input=table,
            spectrum=pd.concat(spectra, ignore_index=True) if spectra else None,
        )
        return StreamResult(**vars(result), constellation=sent, densities=found[0].densities)
