"""task=mi on simulated captures with memory, and on two measured ones if their folder is given."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.streams.base import Bench
from semcomm.capacity.streams.markov_shaping import uniform_grid
from semcomm.channels import Channel
from semcomm.channels.with_memory import GilbertElliott, Isi, PhaseNoise
from semcomm.runs.results import COLUMNS, read_results, write_results
from semcomm.samples import SampleFile
from semcomm.train import run

SYMBOLS = 200_000

Capture = tuple[str, np.ndarray, np.ndarray]


def simulated() -> Iterator[Capture]:
    """Named as the cases of experiment=memory are."""
    bits = Constraint(peak=1, nonnegative=True)
    cases: dict[str, tuple[Channel, Constraint, int]] = {
        f"{name}-bits-{snr_db}": (Isi(taps), Constraint(power=10 ** (snr_db / 10)), 2)
        for name, taps in (("dicode", [1, -1]), ("epr4", [1, 1, -1, -1]))
        for snr_db in (0, 5)
    }
    cases["short-bursts"] = GilbertElliott(), bits, 2
    cases["long-bursts"] = GilbertElliott(0.01, 0.05, (0.001, 0.4)), bits, 2
    cases["phase-4-qam-6"] = PhaseNoise(), Constraint(power=10**0.6), 2
    cases["phase-16-qam-14"] = PhaseNoise(), Constraint(power=10**1.4), 4
    for seed, (name, (channel, limits, levels)) in enumerate(cases.items()):
        bench = Bench(channel, limits, seed, torch.device("cpu"))
        x = uniform_grid(levels, channel.input_dim, limits).draw(SYMBOLS, bench.random).inputs
        yield name, x, bench.send(x)


def measured(folder: Path) -> Iterator[Capture]:
    fibre = SampleFile(str(folder / "10km_16QAM_28_3.mat"), x=2, y=1).read()
    yield "radio-over-fibre", fibre.x.values, fibre.y.values
    sent, received = (str(folder / f"amplifier_{side}.csv") for side in ("input", "output"))
    amplifier = SampleFile(x_path=sent, y_path=received).read()
    x, y, half = amplifier.x.values, amplifier.y.values, len(amplifier.x.values) // 2
    yield "amplifier", x, y
    yield "amplifier-first-half", x[:half], y[:half]
    yield "amplifier-second-half", x[half:], y[half:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--measured", type=Path, help="see docs/results/memory.md")
    given = parser.parse_intermixed_args()
    folder, paths = given.out.with_name(f"{given.out.name}-files"), []
    folder.mkdir(parents=True, exist_ok=True)
    for name, x, y in [*(measured(given.measured) if given.measured else ()), *simulated()]:
        paths.append(folder / f"{name}.npz")
        np.savez(paths[-1], x=x, y=y)
    files = ",".join(f"'{path}'" for path in paths)
    run(["experiment=captures", f"data.path={files}", f"out={given.out}", *given.overrides])
    write_results(given.out / "rates.csv", read_results(given.out / "results.csv")[COLUMNS])


if __name__ == "__main__":
    main()
