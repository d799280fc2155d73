"""Whole commands and library calls, each in a process of its own, on small and large inputs."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

KILOBYTES = 1e9 if sys.platform == "darwin" else 1e6  # in a gigabyte, as ru_maxrss counts them

# The large text is ten times `sotu`: halves of its sentences, joined at random.
INPUTS = """
import numpy as np
from semcomm.text.corpus import Sotu, load_corpus

random = np.random.default_rng(0)
for rows in (10**4, 10**6):
    x, noise = random.normal(size=(2, rows))
    np.savetxt(f"{rows}.csv", np.c_[x, 2 * np.tanh(x) + noise], "%.6f", ",", header="x,y")
for rows in (10**5, 10**7):
    x = random.choice([-3, -1, 1, 3], (rows, 2)) @ [1, 1j]
    y = np.convolve(x, [1, 0.5j, -0.2])[:rows] + random.normal(size=(rows, 2)) @ [1, 1j]
    np.savez(f"capture-{rows}.npz", x=x.astype(np.complex64), y=y.astype(np.complex64))
words = [sentence.split() for sentence in load_corpus(Sotu()).train]
lines = [
    " ".join(words[a][: len(words[a]) // 2] + words[b][len(words[b]) // 2 :])
    for a, b in random.integers(len(words), size=(460_000, 2))
]
for count in (10, 2000, 10_000, 460_000):
    open(f"{count}.txt", "w", encoding="utf-8").write("\\n".join(lines[:count]))
"""
PRELUDE = "import numpy as np, pandas as pd, semcomm, semcomm.examples.simulators as simulators"
TEXT = "task=text budget=smoke data=files eval.snr_db=6"
FUNCTION = "channel=function channel.target=semcomm.examples.simulators.amplifier"

# What is timed; the command; and the library call that does the same, if there is one.
CASES = [
    ("Capacity of `awgn`", "snr_db=20", "channel_capacity('awgn', snr_db=20)"),
    (
        "Capacity of a function",
        f"{FUNCTION} constraint.peak=4",
        "channel_capacity(simulators.amplifier, peak=4)",
    ),
    ("A sweep of 20 exact capacities", "-m estimator=exact snr_db=range(20)", ""),
    *(
        (
            f"Information of {rows:,} rows of CSV",
            f"task=mi data.path={rows}.csv",
            f"mutual_information(*pd.read_csv('{rows}.csv').to_numpy().T)",
        )
        for rows in (10**4, 10**6)
    ),
    *(
        (
            f"Rate of {rows:,} symbols of 16-QAM",
            "",
            f"information_rate(*np.load('capture-{rows}.npz').values())",
        )
        for rows in (10**5, 10**7)
    ),
    ("A small `deepsc` on 2,000 sentences", f"{TEXT} data.path=2000.txt out=link", ""),
    ("The same on 460,000", f"{TEXT} data.path=460000.txt", ""),
    *(
        (
            f"Sending {lines:,} lines through it",
            f"task=send run=link input={lines}.txt",
            f"open_link('link').send(open('{lines}.txt').read(), snr_db=10)",
        )
        for lines in (10, 10_000)
    ),
    ("Sending 10 lines with no run, the first time", "task=send input=10.txt", ""),
    *(
        (
            f"Sending {lines:,} lines with no run",
            f"task=send input={lines}.txt",
            f"send(open('{lines}.txt').read())",
        )
        for lines in (10, 2000)
    ),
    (
        "A sweep of 12 small text runs",
        f"-m {TEXT} data.path=2000.txt model=per_word,huffman_rs,lm_polar seed=0,1 "
        "phy=ideal,pilots out=sweep",
        "",
    ),
    ("A report of that sweep and a run", "task=report run=[sweep,link] out=report", ""),
]


class Timing(NamedTuple):
    what: str
    way: str  # command, library; paper: beside the arithmetic of its code; layer: beside the ideal
    value: float
    unit: str
    gigabytes: float | None = None
    baseline: float | None = None


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / KILOBYTES


def _process(*arguments: str, folder: Path | None = None) -> tuple[float, float]:
    """Seconds and peak gigabytes of a Python process, start-up included."""
    environment = os.environ | ({"SEMCOMM_CACHE": str(folder / "cache")} if folder else {})
    started = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, cwd=folder, env=environment
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(arguments)}")
    return time.perf_counter() - started, usage.ru_maxrss / KILOBYTES


def by_command(command: str, folder: Path | None = None) -> tuple[float, float]:
    return _process("-P", "-m", "semcomm.train", "device=cpu", *command.split(), folder=folder)


def timings(folder: Path) -> Iterator[Timing]:
    _process("-c", INPUTS, folder=folder)
    for what, command, call in CASES:
        if command:
            took, memory = by_command(command, folder)
            yield Timing(what, "command", took, "s", memory)
        if call:
            took, memory = _process("-c", f"{PRELUDE}; semcomm.{call}", folder=folder)
            yield Timing(what, "library", took, "s", memory)
