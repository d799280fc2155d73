"""Solve random problems whose answer is known, and count how often the result can be trusted.

Rows are added to OUT/trust.csv as they finish. A problem that this very code has solved is skipped.
OUT/scoreboard.csv then has the rows that were asked for. Seeds below 4000 are for development.
"""

import argparse
import csv
import math
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from problems import FAMILIES, KINDS, draw, kind_of
from problems.problem import Bracket, Problem
from threadpoolctl import threadpool_limits

import semcomm
from semcomm.runs.version import this_semcomm

OUTCOMES = ("right", "open", "refused", "wrong", "unflagged", "crashed")
COLUMNS = (
    *("kind", "seed", "outcome", "truth_low", "truth_high", "value", "low", "high", "error"),
    *("miss", "flag", "rows", "cpu_seconds", "computed_by", "message", "steps"),
)
# These restate what a result promises, so that a change in the package can't move them.
MAX_WIDTH, MAX_RELATIVE_WIDTH = 0.1, 0.05
MAX_MISS, MAX_RELATIVE_MISS = 0.02, 0.01


def miss_of(truth: Bracket, low: float, high: float) -> float:
    """How far the interval lies from the truth, in nats."""
    return max(0.0, low - truth.high, truth.low - high)


def outcome_of(truth: Bracket, low: float, high: float, flag: str) -> str:
    """`unflagged` is a wide interval that gives no reason, and no number counts as a crash."""
    if math.isnan(low) or math.isnan(high):
        return "crashed"
    if miss_of(truth, low, high) > max(MAX_MISS, MAX_RELATIVE_MISS * truth.middle):
        return "wrong"
    if high - low <= max(MAX_WIDTH, MAX_RELATIVE_WIDTH * truth.middle):
        return "right"
    return "open" if flag else "unflagged"


def solve(problem: Problem) -> dict[str, Any]:
    """The columns of a problem's row. A black box's `rows` are those that it was asked for."""
    truth, (first, *others) = problem.truth, problem.args
    row: dict[str, Any] = {"truth_low": truth.low, "truth_high": truth.high, "rows": 0}

    def counted(x: Any, rng: Any) -> Any:
        row["rows"] += len(x)
        return first(x, rng)

    if not callable(first):
        row["rows"] = max(first.shape)
    call, started = getattr(semcomm, problem.call), time.process_time()
    try:
        found = call(counted if callable(first) else first, *others, **problem.kwargs)
    except semcomm.UserError as error:
        row |= {"outcome": "refused", "message": str(error)}
    except Exception as error:
        row |= {"outcome": "crashed", "message": f"{type(error).__name__}: {error}"}
    else:
        row |= {name: getattr(found, name) for name in ("value", "low", "high", "flag")}
        row["outcome"] = outcome_of(truth, found.low, found.high, found.flag)
        row["error"] = found.value - truth.middle
        row["miss"] = miss_of(truth, found.low, found.high)
        row["message"] = " ".join(found.notes)
    row["message"] = " ".join(row["message"].split())
    return row | {"cpu_seconds": time.process_time() - started, "steps": "; ".join(problem.steps)}


def row_of(kind: str, seed: int) -> dict[str, Any]:
    row = {"kind": kind, "seed": seed, "computed_by": this_semcomm()["source"]}
    row |= solve(draw(kind, seed))
    return {key: round(v, 5) if isinstance(v, float) else v for key, v in row.items()}


def line_of(row: dict[str, Any]) -> str:
    found = row["message"]
    if "value" in row:
        found = f"{row['value']:.3f} [{row['low']:.3f}, {row['high']:.3f}] {row['flag']}"
    truth = (row["truth_low"] + row["truth_high"]) / 2
    head = f"{row['kind']:<26}{row['seed']:>5}  {row['outcome']:<10}"
    return f"{head}{row['cpu_seconds']:>6.1f} s  truth {truth:.3f}  {found}"


def latest_rows(table: Path) -> pd.DataFrame:
    rows = pd.read_csv(table, index_col=["kind", "seed"], dtype={"computed_by": str})
    return rows[~rows.index.duplicated(keep="last")]


def run(
    wanted: Sequence[tuple[str, int]], table: Path, workers: int, any_code: bool = False
) -> pd.DataFrame:
    """The table's rows for these kinds and seeds, once the missing ones have been solved."""
    if not table.exists():
        table.parent.mkdir(parents=True, exist_ok=True)
        table.write_text(",".join(COLUMNS) + "\n", encoding="utf-8")
    sources = latest_rows(table)["computed_by"]
    done = sources.index[any_code | (sources == this_semcomm()["source"])]
    jobs = [joblib.delayed(row_of)(*key) for key in wanted if key not in done]
    with threadpool_limits(1), joblib.parallel_config("loky", inner_max_num_threads=1):
        for row in joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)(jobs):
            with table.open("a", encoding="utf-8", newline="") as file:
                csv.DictWriter(file, COLUMNS, lineterminator="\n").writerow(row)
            print(line_of(row), flush=True)
    return latest_rows(table).loc[list(wanted)].reset_index()


def seeds_of(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Kinds: {', '.join(KINDS)}.")
    parser.add_argument(
        "out", type=Path, nargs="?", help="without it, the problems are only listed"
    )
    parser.add_argument("--seeds", type=seeds_of, nargs="+", required=True, help="such as 0-9 17")
    parser.add_argument(
        "--kinds",
        nargs="+",
        choices=[*FAMILIES, *KINDS],
        default=list(FAMILIES),
        metavar="KIND",
        help="each gets a problem for each seed; in data, box or capture, the kinds take turns",
    )
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--any-code", action="store_true", help="keep rows that other code solved")
    given = parser.parse_args()
    seeds = [seed for span in given.seeds for seed in span]
    wanted = dict.fromkeys((kind_of(name, seed), seed) for seed in seeds for name in given.kinds)
    if given.out is None:
        for kind, seed in wanted:
            print(f"{kind} {seed}: {draw(kind, seed)}")
        return
    os.environ["OMP_NUM_THREADS"] = "1"  # for torch, which a lone worker has yet to import
    rows = run(list(wanted), given.out / "trust.csv", given.workers, given.any_code)
    counts = pd.crosstab(rows["kind"].str.split("/").str[0], rows["outcome"])
    print(counts.reindex(columns=OUTCOMES, fill_value=0).to_string(index_names=False))
    rows.to_csv(given.out / "scoreboard.csv", index=False)


if __name__ == "__main__":
    main()
