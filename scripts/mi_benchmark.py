"""task=mi on sets whose information is known: error, coverage, width, time and memory."""

import argparse
import contextlib
import io
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from mi_sets import DRAWN, LARGE, PLAIN, Draw

from semcomm.files import replacing, write_text
from semcomm.runs.results import read_results
from semcomm.train import run


def drawn(folder: Path, sets: dict[str, Draw], seed: int) -> dict[Path, float]:
    """Each set's file and its information. Only those that are missing are drawn."""
    folder.mkdir(parents=True, exist_ok=True)
    found = {}
    for name, draw in sets.items():
        if not (path := folder / f"{name}-draw-{seed}.npz").exists():
            arrays, nats = draw(np.random.default_rng(seed))
            with replacing(path) as scratch:
                np.savez(scratch, allow_pickle=False, **arrays, nats=nats)
        found[path] = float(np.load(path)["nats"])
    return found


def further_keys(path: Path) -> tuple[str, ...]:
    return tuple(f"data.{name}={name}" for name in ("z", "groups") if name in np.load(path))


def command(paths: list[Path], estimator: str, seed: int, out: Path) -> list[str]:
    """For files with the same arrays."""
    listed = ",".join(f"'{path}'" for path in paths)
    chosen = [f"estimator={estimator}", f"seed={seed}", f"data.path={listed}"]
    return ["experiment=mi-benchmark", *chosen, *further_keys(paths[0]), f"out={out}"]


def folder_for(keys: tuple[str, ...], out: Path) -> Path:
    """A sweep's jobs may differ only in its swept keys, so sets with z or groups go beside it."""
    return out.with_name("-".join([out.name, *(key.partition("=")[2] for key in keys)]))


def sweep(paths: list[Path], estimator: str, seed: int, out: Path, overrides: list[str]) -> None:
    for keys in dict.fromkeys(map(further_keys, paths)):
        alike = [path for path in paths if further_keys(path) == keys]
        with contextlib.redirect_stdout(io.StringIO()):  # each sweep would print all results
            run([*command(alike, estimator, seed, folder_for(keys, out)), *overrides])


def peak_gigabytes(path: Path, out: Path, overrides: list[str]) -> float:
    """Of the whole command, in its own process. It is kept, since a finished run is skipped."""
    if not (kept := path.with_suffix(".gigabytes")).exists():
        program = [sys.executable, "-m", "semcomm.train", *command([path], "auto", 0, out)]
        subprocess.run([*program, *overrides], check=True, stdout=subprocess.DEVNULL)
        write_text(kept, str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9))
    return float(kept.read_text())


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
        shared_dimensions=found.get("shared_dimensions"),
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
    parser.add_argument("--sets", type=Path, help="a folder of .npz files and their truth.csv")
    parser.add_argument("--draws", type=int, default=1, help="of each set that is drawn")
    parser.add_argument("--ksg", action="store_true", help="also run it, on sets of few columns")
    parser.add_argument("--small", action="store_true", help="leave out the largest sets")
    given = parser.parse_intermixed_args()
    folder = given.out.with_name(f"{given.out.name}-sets")
    if given.sets:
        listed = pd.read_csv(given.sets / "truth.csv", index_col="file")["true_mi_nats"]
        truths = {given.sets / name: nats for name, nats in listed.items()}
    else:
        truths = drawn(folder, {f"plain-{name}": draw for name, draw in PLAIN.items()}, 0)
    sweep(list(truths), "auto", 0, given.out, given.overrides)
    if given.ksg:
        narrow = [path for path in truths if np.load(path)["x"][0].size <= 5]
        sweep(narrow, "ksg", 0, given.out, given.overrides)
    for seed in range(given.draws):
        truths |= (own := drawn(folder, DRAWN, seed))
        sweep(list(own), "auto", seed, given.out, given.overrides)
    truths |= (large := drawn(folder, {} if given.small else LARGE, 0))
    apart = given.out.with_name(f"{given.out.name}-large")
    peaks = {path.name: peak_gigabytes(path, apart, given.overrides) for path in large}

    usual = {folder_for(further_keys(path), given.out) for path in truths}
    folders = sorted(usual) + [apart] * bool(large)
    results = pd.concat([read_results(out / "results.csv") for out in folders])
    table = compared(results, pd.Series({path.name: nats for path, nats in truths.items()}))
    table["peak_gigabytes"] = table["data"].map(peaks).round(2)
    write_text(given.out / "errors.csv", table.to_csv(index=False, lineterminator="\n"))
    print("Mean absolute error in nats, and shares of runs; close is within 0.05:")
    print(summary(table).to_markdown(floatfmt=".3f"))


if __name__ == "__main__":
    main()
