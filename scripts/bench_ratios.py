"""Speed and memory on this machine, beside a plain baseline measured in the same run."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import torch
from tabulate import tabulate

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import bracket
from semcomm.channels import Awgn, Rician
from semcomm.estimators import Classifier, Mine
from semcomm.randomness import Rng
from semcomm.runs.device import tune_process
from semcomm.text.classical import HuffmanLdpc, HuffmanRs, LmLdpc
from semcomm.text.corpus import Corpus, EuroparlDeepsc, Sotu, load_corpus
from semcomm.text.link import Link
from semcomm.text.models import DeepSC, LmJscc
from semcomm.text.phy import Ideal
from semcomm.text.training import Trainer

TIMED_STEPS = 20
TRIALS = 10


class Figure(NamedTuple):
    what: str
    value: float
    unit: str
    baseline: str = ""  # the key of the baseline's figure for the same work


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def process(*arguments: str, cache: str | None = None) -> tuple[float, float]:
    """Seconds and peak gigabytes of a Python process, start-up included."""
    environment = os.environ | ({"SEMCOMM_CACHE": cache} if cache else {})
    started = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, env=environment
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(arguments)}")
    return time.perf_counter() - started, usage.ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )


def capacity() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as out:
        overrides = ("snr_db=40", f"trials={TRIALS}", "device=cpu", f"out={out}")
        took, memory = process("-m", "semcomm.train", *overrides)
    yield Figure("capacity trial, whole command", took / TRIALS, "s", "capacity_trial_seconds")
    yield Figure("  peak memory of 10 trials", memory, "GB")
    slowest = Constraint(mean=10, nonnegative=True)
    yield Figure(
        "exact solver, optical_mean at 20 dB", seconds(lambda: bracket(Awgn(), slowest)), "s"
    )


def preparation(europarl: str) -> Iterator[Figure]:
    load = "import sys, semcomm.text.corpus as c; c.load_corpus(c.Europarl(path=sys.argv[1]))"
    with tempfile.TemporaryDirectory() as cache:
        took, memory = process("-c", load, europarl, cache=cache)
        yield Figure("preparing all of Europarl", took, "s")
        yield Figure("  peak memory", memory, "GB")
        yield Figure("  opening it again", process("-c", load, europarl, cache=cache)[0], "s")


def prepared(link: Link, corpus: Corpus) -> None:
    link.build(link.tabulate(corpus), torch.device("cpu"))
    link.configure(link.calibrate(link.sendable(corpus, corpus.validation[:1000])))


def training(corpus: Corpus) -> Iterator[Figure]:
    """The three estimators take turns on the same batches, so that drift hits them alike."""
    estimators = {
        "none": None,
        "mine": Mine(),
        "classifier": Classifier(odds=1, critic="conv", negatives=1),
    }
    trainers, spent, sentences = {}, dict.fromkeys(estimators, 0.0), 0
    for name, estimator in estimators.items():
        prepared(link := DeepSC(), corpus)
        trainers[name] = Trainer(link, corpus, Ideal(Rician()), estimator)
    for step, batch in zip(
        range(-2, TIMED_STEPS), trainers["none"].batches.stream(0), strict=False
    ):
        sentences += len(batch) * (step >= 0)
        for name, trainer in trainers.items():
            spent[name] += seconds(partial(trainer.train_step, batch)) * (step >= 0)
    yield Figure("deepsc training", sentences / spent["none"], "1/s", "train_sentences_per_second")
    for name in ("classifier", "mine"):
        yield Figure(f"  added by estimator={name}", 100 * (spent[name] / spent["none"] - 1), "%")


def decoding(corpus: Corpus) -> Iterator[Figure]:
    links: dict[str, Link] = {
        "deepsc": DeepSC(),
        "lm_jscc": LmJscc(),
        "huffman_rs": HuffmanRs(),
        "huffman_ldpc": HuffmanLdpc(),
        "huffman_ldpc, turbo": HuffmanLdpc(code="turbo"),
        "lm_ldpc": LmLdpc(),
    }
    for name, link in links.items():
        prepared(link, corpus)
        frames = link.transmit(link.sendable(corpus, corpus.test[:3000]))
        reception = Ideal(Rician()).carry(frames, 6, Rng(0)).reception
        rate = len(frames.lengths) / seconds(partial(link.receive, reception, frames.lengths))
        yield Figure(f"{name} decoding", rate, "1/s", "decode_sentences_per_second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", help="a script that prints the reference speeds as JSON")
    parser.add_argument("--europarl", help="the source release; without it, sotu is timed")
    given = parser.parse_args()
    tune_process()
    baseline = {}
    if given.baseline:
        baseline = json.loads(subprocess.check_output([sys.executable, given.baseline]))
    # A child's peak memory starts from its parent's, so children run before any corpus is open.
    figures = [*capacity(), *(preparation(given.europarl) if given.europarl else ())]
    corpus = load_corpus(EuroparlDeepsc(path=given.europarl) if given.europarl else Sotu())
    figures += [*training(corpus), *decoding(corpus)]

    rows = []
    for what, value, unit, key in figures:
        row = [what, f"{value:,.{0 if value > 100 else 2}f} {unit}"]
        if key in baseline:
            ratio = baseline[key] / value if unit == "s" else value / baseline[key]
            row += [f"{baseline[key]:,g} {unit}", f"{ratio:,.1f}"]
        rows.append(row)
    print(
        tabulate(rows, ["", "semcomm", "baseline", "times as fast"], "pipe", disable_numparse=True)
    )
    if not baseline:
        print("For the ratios, run make bench BASELINE=path/to/plain_baseline.py")


if __name__ == "__main__":
    main()
