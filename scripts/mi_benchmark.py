"""task=mi on ten sets whose information is known: tasks of Czyż et al., "Beyond Normal" (2023)."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import linalg, special

from semcomm.runs.results import COLUMNS, read_results, write_results
from semcomm.train import run

ROWS = 10_000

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


def write_sets(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    truths = {}
    for name, (x, y, truths[f"{name}.npz"]) in drawn_sets():
        np.savez(folder / f"{name}.npz", x=x, y=y)
    pd.Series(truths, name="true_mi_nats").to_csv(folder / "truth.csv", index_label="file")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument(
        "--sets", type=Path, help=".npz files and truth.csv; by default, drawn anew"
    )
    given = parser.parse_intermixed_args()
    sets = given.sets or given.out.with_name(f"{given.out.name}-sets")
    if not (given.sets or (sets / "truth.csv").exists()):
        write_sets(sets)
    truth = pd.read_csv(sets / "truth.csv", index_col="file")["true_mi_nats"]
    paths = ",".join(f"'{sets / name}'" for name in truth.index)
    run(["experiment=mi-benchmark", f"data.path={paths}", f"out={given.out}", *given.overrides])

    results = read_results(given.out / "results.csv")[COLUMNS]
    found = results[results["metric"] == "estimate"]
    errors = found.assign(metric="error", value=found["value"] - found["data"].map(truth))
    write_results(given.out / "errors.csv", pd.concat([results, errors]))
    by_seed = errors["value"].abs().groupby([errors["estimator"], errors["seed"]]).mean()
    print("Mean absolute error in nats, over seeds:")
    print(by_seed.groupby("estimator").agg(["mean", "std"]).to_markdown(floatfmt=".4f"))


if __name__ == "__main__":
    main()
