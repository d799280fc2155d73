"""task=mi on sets whose information is known: error, coverage, width and time.

The first ten of its own sets are tasks of Czyż et al., "Beyond Normal" (2023).
"""

import argparse
import contextlib
import io
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import linalg, special, stats

from semcomm.files import write_text
from semcomm.runs.results import read_results
from semcomm.train import run

ROWS = 10_000
SEEDS = {"auto": (0, 1, 2), "ksg": (0,)}  # the seed hardly moves ksg

Drawn = tuple[np.ndarray, np.ndarray, float]  # x, y and their information in nats


def normal(random: np.random.Generator, covariance: np.ndarray) -> Drawn:
    d = len(covariance) // 2
    x, y = np.hsplit(random.multivariate_normal(np.zeros(2 * d), covariance, ROWS), 2)
    whole, *sides = (
        np.linalg.slogdet(c)[1] for c in (covariance, covariance[:d, :d], covariance[d:, d:])
    )
    return x, y, float(sum(sides) - whole) / 2


def sparse(d: int) -> np.ndarray:
    """Two pairs of coordinates, each with correlation 0.8."""
    return np.eye(2 * d) + np.kron([[0, 1], [1, 0]], np.diag([0.8, 0.8] + [0] * (d - 2)))


def student(random: np.random.Generator, d: int, freedom: int) -> Drawn:
    """Uncorrelated, but with one random scale."""

    def term(n: float) -> float:
        return special.gammaln(n / 2) - n / 2 * special.digamma(n / 2)

    scale = np.sqrt(freedom / random.chisquare(freedom, (ROWS, 1)))
    x, y = scale * random.normal(size=(2, ROWS, d))
    return x, y, term(freedom) + term(freedom + 2 * d) - 2 * term(freedom + d)


def spiral(points: np.ndarray, first: int) -> np.ndarray:
    """Turns two neighbouring coordinates by a third of the squared length."""
    generator = np.zeros((3, 3))
    generator[first, first + 1], generator[first + 1, first] = 1, -1
    turns = linalg.expm(np.square(points).sum(1)[:, None, None] / 3 * generator)
    return (turns @ points[..., None])[..., 0]


def in_noise(levels: np.ndarray, deviation: float) -> float:
    """Of equally likely levels in Gaussian noise."""
    y, step = np.linspace(
        levels.min() - 8 * deviation, levels.max() + 8 * deviation, 4001, retstep=True
    )
    density = stats.norm.pdf(y[:, None], levels, deviation).mean(1)
    return float(special.entr(density).sum() * step - stats.norm.entropy(scale=deviation))


def other_kinds(random: np.random.Generator) -> Iterator[tuple[str, Drawn]]:
    levels, label = 3 * random.normal(size=64), random.integers(64, size=ROWS)
    yield "labels", (label, levels[label] + random.normal(size=ROWS), in_noise(levels, 1))
    other = np.where(random.random(ROWS) < 0.7, label, random.integers(64, size=ROWS))
    nats = math.log(64) - stats.entropy(0.3 / 64 + 0.7 * (np.arange(64) == 0))
    yield "labels-by-labels", (label, other, nats)
    light = stats.expon(scale=10)
    x = light.rvs(ROWS, random)
    given = stats.poisson.pmf(np.arange(200)[:, None], light.ppf((np.arange(2000) + 0.5) / 2000))
    nats = stats.geom.entropy(1 / 11) - special.entr(given).sum(0).mean()
    yield "photon-counts", (x, random.poisson(x), nats)
    x = random.exponential(11, ROWS) * (random.random(ROWS) < 10 / 11)
    yield "exponential-noise", (x, x + random.exponential(1, ROWS), math.log(11))
    x = random.standard_cauchy(ROWS)
    yield "cauchy-noise", (x, x + 0.1 * random.standard_cauchy(ROWS), math.log(11))
    x = random.normal(size=(ROWS, 10))
    y = np.sign(x[:, 0] * x[:, 1]) + 0.5 * random.normal(size=ROWS)
    yield "xor-of-10", (x, y, in_noise(np.array([-1, 1]), 0.5))
    x, noise = random.normal(size=(2, ROWS, 2))
    yield "70-db", (x, x + 10**-3.5 * noise, math.log1p(1e7))


def drawn_sets() -> Iterator[tuple[str, Drawn]]:
    random = np.random.default_rng(0)
    x, y, nats = normal(random, np.array([[1, 0.75], [0.75, 1]]))
    yield "normal", (x, y, nats)
    yield "wiggly", (x + 0.4 * np.sin(x) + 0.2 * np.sin(1.7 * x + 1), y - 0.4 * np.sin(y), nats)
    yield "half_cube", (x * np.abs(x) ** 0.5, y * np.abs(y) ** 0.5, nats)
    x = random.random((ROWS, 1))
    yield "additive", (x, x + random.uniform(-0.1, 0.1, x.shape), 0.1 - math.log(0.2))
    for d in (5, 25):
        yield f"dense-{d}", normal(random, (np.eye(2 * d) + 1) / 2)
    yield "sparse-5", normal(random, sparse(5))
    yield "student-1", student(random, 1, 1)
    yield "student-3", student(random, 3, 2)
    x, y, nats = normal(random, sparse(3))
    yield "spiral-3", (spiral(x, 0), spiral(y, 1), nats)
    yield from other_kinds(random)


def write_sets(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    truths = {}
    for name, (x, y, truths[f"{name}.npz"]) in drawn_sets():
        np.savez(folder / f"{name}.npz", x=x, y=y)
    pd.Series(truths, name="true_mi_nats").to_csv(folder / "truth.csv", index_label="file")


def compared(results: pd.DataFrame, truth: pd.Series) -> pd.DataFrame:
    """A row for each set, estimator and seed."""
    keys = ["data", "estimator", "seed"]
    found = results.pivot(index=keys, columns="metric", values="value").reset_index()
    flags = results.loc[results["metric"] == "estimate", [*keys, "flag"]]
    true = found["data"].map(truth)
    # Where rows have memory, `interval_*` is the rate's, and `estimate_*` that of one row.
    low, high = (
        found.get(f"estimate_{end}", found[f"interval_{end}"]).fillna(found[f"interval_{end}"])
        for end in ("low", "high")
    )
    table = found[keys].assign(
        truth=true,
        value=found["estimate"],
        error=found["estimate"] - true,
        low=low,
        high=high,
        holds=(low <= true) & (true <= high),
        width=high - low,
        cpu_seconds=found["cpu_seconds"].round(1),
    )
    return table.merge(flags).round(4)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    runs = table.assign(
        error=table["error"].abs(), close=table["error"].abs() <= 0.05, flagged=table["flag"] != ""
    ).groupby("estimator")
    means = runs[["error", "close", "holds", "flagged", "cpu_seconds"]].mean()
    return means.assign(median_width=runs["width"].median())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument(
        "--sets",
        type=Path,
        help=".npz files and truth.csv, whose column `seed` may tie a set to one seed",
    )
    given = parser.parse_intermixed_args()
    sets = given.sets or given.out.with_name(f"{given.out.name}-sets")
    if not (given.sets or (sets / "truth.csv").exists()):
        write_sets(sets)
    listed = pd.read_csv(sets / "truth.csv", index_col="file")
    for estimator, seeds in SEEDS.items():
        for seed in seeds:
            names = (
                listed.index[listed["seed"].fillna(seed) == seed]
                if "seed" in listed
                else listed.index
            )
            paths = ",".join(f"'{sets / name}'" for name in names)
            chosen = [f"estimator={estimator}", f"seed={seed}", f"data.path={paths}"]
            with contextlib.redirect_stdout(io.StringIO()):  # each sweep would print all results
                run(["experiment=mi-benchmark", *chosen, f"out={given.out}", *given.overrides])

    table = compared(read_results(given.out / "results.csv"), listed["true_mi_nats"])
    write_text(given.out / "errors.csv", table.to_csv(index=False, lineterminator="\n"))
    print("Mean absolute error in nats, and shares of runs; close is within 0.05:")
    print(summary(table).to_markdown(floatfmt=".3f"))


if __name__ == "__main__":
    main()
