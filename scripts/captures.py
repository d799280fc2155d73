"""The rates of simulated captures beside the truth, and of measured ones from a given folder.

Rows are added to OUT/captures.csv as they finish. A case that this very code has solved is skipped.
"""

import argparse
import resource
import time
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from capture_cases import SIMULATED, Case, measured
from threadpoolctl import threadpool_limits

import semcomm
from semcomm.runs.version import this_semcomm

METRICS = ("rate_memoryless", "rate_linear", "gmi", "snr_db_effective")
PICTURED = "coherent-link"


def row_of(name: str, case: Case, folder: Path) -> dict[str, Any]:
    (tx, rx, truth), started = case, time.process_time()
    found = semcomm.information_rate(tx, rx)
    seconds = time.process_time() - started
    if name == PICTURED:
        found.plot().savefig(folder / "captures.png")
    return {
        "case": name,
        "truth": truth,
        **{key: getattr(found, key) for key in ("value", "stderr", "low", "high", "flag")},
        **{metric: found.metrics.get(metric) for metric in METRICS},
        "cpu_seconds": seconds,
        "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,  # of the process
        "computed_by": this_semcomm()["source"],
        "notes": " ".join(found.notes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--measured", type=Path, help="see docs/results/captures.md")
    parser.add_argument("--cases", nargs="*", choices=SIMULATED, default=list(SIMULATED))
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    table = given.out / "captures.csv"
    earlier = pd.read_csv(table, dtype={"computed_by": str}) if table.exists() else pd.DataFrame()
    rows = {row["case"]: row for row in earlier.to_dict("records")}
    files = dict(measured(given.measured)) if given.measured else {}
    torch.set_num_threads(1)
    bits = np.random.default_rng(0).integers(2, size=2000)
    semcomm.information_rate(bits, bits + np.roll(bits, 1) / 2)  # imports don't count as time
    for name in [*given.cases, *files]:
        if rows.get(name, {}).get("computed_by") != this_semcomm()["source"]:
            rng = np.random.default_rng(zlib.crc32(name.encode()))
            with threadpool_limits(1):
                rows[name] = row = row_of(name, files.get(name) or SIMULATED[name](rng), given.out)
            print(f"{name:<22}{row['value']:.4f} [{row['low']:.3f}, {row['high']:.3f}]", end=" ")
            print(f"{row['flag']} truth {row['truth']:.4f}, {row['cpu_seconds']:.1f} s", flush=True)
            pd.DataFrame(rows.values()).round(5).to_csv(table, index=False)


if __name__ == "__main__":
    main()
