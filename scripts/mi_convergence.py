"""MINE and the classifier on one frozen encoder: how soon each converges, and how steadily.

Each learns by its own loss from the first step, at a constant rate. As in the papers, it has one
shuffled pair for each joint one, unless its name says otherwise. All meet the same pairs.
"""

import argparse
import math
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

import semcomm
from semcomm import parts
from semcomm.channels import Rician
from semcomm.compute.batched import BatchedAdam
from semcomm.estimators.features import View, coherent
from semcomm.estimators.fitting import Sampler, critic_step
from semcomm.randomness import Rng
from semcomm.reports.lines import plot_lines, reference_lines, system_lines
from semcomm.reports.styles import styles_of
from semcomm.runs.device import tune_process
from semcomm.runs.version import this_semcomm
from semcomm.text.corpus import load_corpus
from semcomm.text.information import pair_sampler, true_information
from semcomm.text.phy import Ideal

ESTIMATORS: dict[str, tuple[type[semcomm.Estimator], dict[str, Any]]] = {
    "classifier": (semcomm.Classifier, {"negatives": 1, "critic": "conv", "odds": 1.0}),
    "MINE": (semcomm.Mine, {"negatives": 1}),
    "MINE, convolutional": (semcomm.Mine, {"negatives": 1, "critic": "conv"}),
    "MINE, 4 shuffled pairs": (semcomm.Mine, {"negatives": 4}),
}
BATCH_SIZES = (256, 64, 16)
LEARNING_RATES = (1e-4, 1e-3)  # the paper's, and ten times that
SEEDS = range(3)
SNR_DB = 8.0
WINDOW = 50  # steps that are averaged to say where an estimate stands
TOLERANCE = 0.1  # of the true value


def frozen_symbols(folder: Path) -> Tensor:
    opened = semcomm.open_link(folder, "cpu")
    corpus = load_corpus(parts.build("data", opened.settings["data"]))
    with torch.no_grad():
        return opened.link.transmit(opened.link.sendable(corpus, corpus.validation)).symbols


def new_sampler(symbols: Tensor) -> Sampler:
    """Pairs (seeds, n, d). Every sampler that this returns draws the same ones."""
    draw = pair_sampler(symbols, Ideal(Rician()), (SNR_DB, SNR_DB), Rng(0, stream="pairs"))

    def sample(count: int) -> tuple[Tensor, Tensor]:
        x, y = draw(len(SEEDS) * count)
        return x.view(len(SEEDS), count, -1), y.view(len(SEEDS), count, -1)

    return sample


def batch_estimates(
    estimator: semcomm.Estimator, sample: Sampler, batch_size: int, rate: float, steps: int
) -> pd.DataFrame:
    """The value on each batch before learning from it: a row for each step, a column per seed."""
    rng = Rng(list(SEEDS), stream="critic")
    estimator.build(*sample(4096), rng, View(coherent))
    # MINE diverges under clipping, which drops the rare, large gradients that limit its critic.
    optimizer = BatchedAdam(estimator.parameters(), rate, clip=math.inf)
    values = [
        critic_step(estimator, optimizer, *sample(batch_size), rng, warm_up=False).value
        for _ in range(steps)
    ]
    return pd.DataFrame(torch.stack(values).numpy(), range(1, steps + 1), list(SEEDS))


def summarise(values: pd.DataFrame, truth: float) -> Iterator[tuple[str, int, float]]:
    """For each seed: the first step near the truth, and the error over the last quarter."""
    is_near = (values.rolling(WINDOW, center=True).mean() - truth).abs() < TOLERANCE * truth
    errors = values.iloc[-len(values) // 4 :] - truth
    for seed in SEEDS:
        yield "steps", seed, values.index[is_near[seed]].min()
        yield "bias", seed, errors[seed].mean()
        yield "deviation", seed, errors[seed].std()


def draw(traces: pd.DataFrame, truth: float, stem: Path) -> None:
    """Steps are pooled into bins of equal width on the logarithmic axis."""
    bins = (3 * traces["step"].transform("log2")).round().rename("bin")
    rows = traces.groupby(["title", "system", bins], sort=False, as_index=False).agg(
        step=("step", "mean"),
        value=("value", "median"),
        low=("value", lambda values: values.quantile(0.1)),
        high=("value", lambda values: values.quantile(0.9)),
    )
    rows = rows.assign(tick=10 ** rows["step"].transform("log10").floordiv(1), ylabel="nats")
    styles = styles_of({n: frozenset(f"estimator={n.lower()}".split(", ")) for n in ESTIMATORS})
    tables = [
        system_lines(rows, "step", styles),
        reference_lines(rows.assign(value=truth), None, "true I(X;Y|H)"),
    ]
    note = "Medians of single batches' values, in bands that hold 80 %."
    plot_lines(stem, tables, "training step", 7.16, note, shares_y=True, is_log_x=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("link", type=Path, help="a finished run, whose encoder is used")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=3000)
    given = parser.parse_args()
    tune_process(threads=1)
    symbols = frozen_symbols(given.link)
    x, y = new_sampler(symbols)(2**16)
    truth = float(true_information(x.flatten(0, 1)[None], y.flatten(0, 1)[None]).value)
    rows, traces = [], []
    for rate, batch_size, name in product(LEARNING_RATES, BATCH_SIZES, ESTIMATORS):
        (kind, keys), sample = ESTIMATORS[name], new_sampler(symbols)
        values = batch_estimates(kind(**keys), sample, batch_size, rate, given.steps)
        rows += [(name, rate, batch_size, truth, *row) for row in summarise(values, truth)]
        trace = values.rename_axis("step").reset_index().melt("step")
        traces.append(trace.assign(system=name, title=f"Batch {batch_size}, rate {rate:g}"))
    columns = ["system", "learning_rate", "batch_size", "truth", "metric", "seed", "value"]
    table = pd.DataFrame(rows, columns=columns).assign(computed_by=this_semcomm()["source"])
    given.out.mkdir(parents=True, exist_ok=True)
    table.to_csv(given.out / "convergence.csv", index=False, float_format="%.6g")
    draw(pd.concat(traces, ignore_index=True), truth, given.out / "convergence")


if __name__ == "__main__":
    main()
