"""The physical layers against theory and a plain Sionna script, and the time that they add."""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import plain_ofdm
import torch
from plain_ofdm import Setting

import semcomm
from semcomm import parts
from semcomm.channels import Rician
from semcomm.randomness import Rng
from semcomm.runs.device import tune_process
from semcomm.text import terms
from semcomm.text.corpus import load_corpus
from semcomm.text.evaluation import evaluate_link
from semcomm.text.frames import Frames
from semcomm.text.phy import Ideal, Ofdm, Pilots

SETTINGS = [
    Setting("A", 100e-9, 3, 1, 6),
    Setting("C", 300e-9, 30, 1, 9),
    Setting("A", 100e-9, 3, 2, 3),
]
FRAMES, SLOTS, BLOCKS = 10_000, 1000, 3000
TIMED = {"per_word": 1000, "deepsc": 500, "lm_jscc": 300, "lm_polar": 500}  # sentences
SNR_DB = 6


def row(check: str, case: str, values: torch.Tensor, snr_db: float) -> dict:
    """The mean of independent values."""
    stderr = float(values.std()) / len(values) ** 0.5 if len(values) > 1 else None
    mean = float(values.mean())
    return {"metric": check, "case": case, "snr_db": snr_db, "value": mean, "stderr": stderr}


def estimate_errors() -> Iterator[dict]:
    frames = Frames(torch.ones(8 * FRAMES, dtype=torch.complex64), torch.full((FRAMES,), 8))
    for name, layer in {"pilots": Pilots(Rician(), pilots=7), "ofdm": Ofdm(Rician())}.items():
        for snr_db in (0, 6, 18):
            reception, truth, *_ = layer.carry(frames, snr_db, Rng(snr_db))
            errors = (reception.fades - truth.fades).abs().square().view(FRAMES, -1).mean(1)
            yield row("error", name, errors, snr_db)
            yield row("formula", name, reception.fade_error.mean()[None], snr_db)


def block_errors(share: float) -> Iterator[dict]:
    for setting in SETTINGS:
        profile, delay_spread, speed, antennas, snr_db = setting
        name = f"TDL-{profile}, {delay_spread * 1e9:.0f} ns, {speed} m/s, {antennas} rx"
        yield row("semcomm", name, plain_ofdm.in_semcomm(setting, int(share * BLOCKS)), snr_db)
        yield row("sionna", name, plain_ofdm.in_sionna(setting, int(share * SLOTS)), snr_db)


def seconds(work: Callable, *arguments: object, repeats: int = 3) -> float:
    """The least CPU time of a few calls."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work(*arguments)
        times.append(time.process_time() - started)
    return min(times)


@torch.no_grad()
def added_time(folder: Path, count: int) -> Iterator[tuple[str, float]]:
    """A layer's work at one SNR, less the ideal layer's, over that SNR's whole scoring."""
    opened = semcomm.open_link(folder, "cpu")
    link, corpus = opened.link, load_corpus(parts.build("data", opened.settings["data"]))
    sentences, ideal = link.sendable(corpus, corpus.test[:count]), Ideal(Rician())
    scoring = seconds(evaluate_link, link, sentences, ideal, [SNR_DB], repeats=1)
    usual = seconds(ideal.carry, link.transmit(sentences), SNR_DB, Rng(0))
    for name, layer in {"pilots": Pilots(Rician(), 16), "ofdm": Ofdm(Rician(), 16)}.items():
        terms.calibrate(link, corpus, layer)
        frames = link.transmit(sentences)
        spent = seconds(layer.carry, frames, SNR_DB, Rng(0))
        if modulated := getattr(link, "modulated", None):
            spent += seconds(modulated, frames.symbols)
        if isinstance(link, semcomm.LmJscc):  # its receiver estimates the fades again
            estimated, told = (
                seconds(link.receive, reception, frames.lengths, repeats=2)
                for reception in layer.carry(frames, SNR_DB, Rng(0))[:2]
            )
            spent += estimated - told
        yield name, (spent - usual) / scoring


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("links", type=Path, help="the folder of `make links`")
    parser.add_argument("out", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="of the blocks and sentences")
    given = parser.parse_args()
    tune_process(threads=1)
    rows = [*estimate_errors(), *block_errors(given.share)]
    for model, count in TIMED.items():
        folder = given.links / f"case={model},channel=rayleigh"
        for name, share in added_time(folder, int(given.share * count)):
            rows.append(row(f"time_{name}", model, torch.tensor([share]), SNR_DB))
    pd.DataFrame(rows).to_csv(given.out / "checks.csv", index=False, float_format="%.6g")


if __name__ == "__main__":
    main()
