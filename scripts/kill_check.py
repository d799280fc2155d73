"""Kill runs at random moments, resume them, and compare their numbers with unbroken runs'."""

import argparse
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from semcomm.runs.results import read_results

COMMANDS = {
    "capacity": "-m channel=awgn_peak model=atoms snr_db=0,8 train.steps=300",
    "mi": "task=mi data.path=pairs.npz train.steps=600 train.patience=600",
    "text": "task=text budget=smoke train.steps=200",
}


def start(task: str, out: Path) -> subprocess.Popen:
    settings = [*COMMANDS[task].split(), "threads=1", "device=cpu", "checkpoint_seconds=0.1"]
    command = [sys.executable, "-m", "semcomm.train", *settings, f"out={out}"]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, cwd=out.parent, stdout=quiet, stderr=quiet)


def content(out: Path) -> list[object]:
    """Every number but the timings, and every weight."""
    results = read_results(out / "results.csv")
    numbers = results[~results["unit"].isin(["s", "1/s"])].to_csv()
    files = sorted([*out.rglob("*.safetensors"), *out.rglob("trace.csv")])
    return [numbers, *(path.read_bytes() for path in files)]


def check(task: str, kills: int, root: Path, chance: random.Random) -> bool:
    started = time.perf_counter()
    if start(task, root / task).wait():
        sys.exit(f"the unbroken {task} run failed")
    duration, expected = time.perf_counter() - started, content(root / task)
    killed = runs = agreeing = 0
    while killed < kills:
        out = root / f"{task}-{runs}"
        while True:
            process = start(task, out)
            try:
                process.wait(chance.uniform(0.15, 0.8) * duration if killed < kills else None)
                break
            except subprocess.TimeoutExpired:
                process.send_signal(signal.SIGKILL)
                process.wait()
                killed += 1
        runs += 1
        agreeing += process.returncode == 0 and content(out) == expected
    print(f"{task}: {killed} kills; {agreeing} of {runs} resumed runs equal the unbroken one")
    return agreeing == runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=10, help="for each of the three tasks")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    chance = random.Random(given.seed)
    with tempfile.TemporaryDirectory() as name:
        x, noise = np.random.default_rng(0).normal(size=(2, 5000, 2))
        np.savez(Path(name, "pairs.npz"), x=x, y=x**2 + noise)
        agreed = [check(task, given.kills, Path(name), chance) for task in COMMANDS]
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
