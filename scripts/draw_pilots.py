"""Pilots for `make channels`: 100,000 evenly spread inputs to each example simulator."""

import sys
from pathlib import Path

import numpy as np

from semcomm.examples.simulators import gaussian, photon_counter
from semcomm.files import replacing

PILOTS = 100_000
SEEDS = (0, 1, 2)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in SEEDS:
        random = np.random.default_rng([2, seed])
        even = random.random((3, PILOTS))
        amplitude, dim, bright = 10**0.5 * (2 * even[0] - 1), 3 * even[1], 30 * even[2]
        for name, x, y in (
            ("awgn_peak-10", amplitude, gaussian(amplitude, random)),
            ("poisson-3", dim, photon_counter(dim, random)),
            ("poisson-30", bright, photon_counter(bright, random, dark=1)),
        ):
            with replacing(folder / f"{name}-{seed}.npz") as scratch:
                np.savez(scratch, x=x, y=y)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
