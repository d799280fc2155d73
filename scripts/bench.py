"""Speed and memory on this machine, written to docs/results/speed.csv."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import bench_commands
import pandas as pd
import plain_baseline
import torch
from bench_commands import Timing

from semcomm.channels import Rician
from semcomm.estimators import Classifier, Mine
from semcomm.randomness import Rng
from semcomm.runs.device import tune_process
from semcomm.text.classical import HuffmanLdpc, HuffmanRs, LmLdpc
from semcomm.text.corpus import Corpus, EuroparlDeepsc, Sotu, load_corpus
from semcomm.text.link import Link
from semcomm.text.models import DeepSC, LmJscc
from semcomm.text.phy import Ideal
from semcomm.text.training import Trainer

RESULTS = Path(__file__).parents[1] / "docs" / "results" / "speed.csv"
TIMED_STEPS, DECODED_SENTENCES, TRIALS = 20, 3000, 10
SPEED = "sentences/s"


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def capacity(folder: Path) -> Iterator[Timing]:
    command = f"estimator=mine snr_db=40 trials={TRIALS} out={folder / 'paper'}"
    took, memory = bench_commands.by_command(command)
    baseline = plain_baseline.capacity_trial_seconds()
    yield Timing(
        "A trial of `mine` at 40 dB, one of 10", "paper", took / TRIALS, "s", memory, baseline
    )


def prepared(link: Link, corpus: Corpus) -> None:
    link.build(link.tabulate(corpus), torch.device("cpu"))
    link.configure(link.calibrate(link.sendable(corpus, corpus.validation[:1000])))


def training(corpus: Corpus) -> Iterator[Timing]:
    """The three estimators take turns on the same batches, so that drift hits them alike."""
    classifier = Classifier(odds=1, critic="conv", negatives=1)
    estimators = {"none": None, "mine": Mine(), "classifier": classifier}
    trainers, spent, sentences = {}, dict.fromkeys(estimators, 0.0), 0
    for name, estimator in estimators.items():
        prepared(link := DeepSC(), corpus)
        trainers[name] = Trainer(link, corpus, Ideal(Rician()), estimator)
    batches = trainers["none"].batches.stream(0)
    for step, batch in zip(range(-2, TIMED_STEPS), batches, strict=False):
        sentences += len(batch) * (step >= 0)
        for name, trainer in trainers.items():
            spent[name] += seconds(partial(trainer.train_step, batch)) * (step >= 0)
    baseline = plain_baseline.training_sentences_per_second()
    for name, took in spent.items():
        what = f"Training `deepsc`, `estimator={name}`"
        yield Timing(what, "paper", sentences / took, SPEED, baseline=baseline)


def decoding(corpus: Corpus) -> Iterator[Timing]:
    links: dict[str, Link] = {
        "deepsc": DeepSC(),
        "lm_jscc": LmJscc(),
        "huffman_rs": HuffmanRs(),
        "huffman_ldpc": HuffmanLdpc(),
        "huffman_ldpc model.code=turbo": HuffmanLdpc(code="turbo"),
        "lm_ldpc": LmLdpc(),
    }
    baseline = plain_baseline.decoding_sentences_per_second()
    for name, link in links.items():
        prepared(link, corpus)
        frames = link.transmit(link.sendable(corpus, corpus.test[:DECODED_SENTENCES]))
        reception = Ideal(Rician()).carry(frames, 6, Rng(0)).reception
        speed = len(frames.lengths) / seconds(partial(link.receive, reception, frames.lengths))
        yield Timing(f"Decoding `{name}`", "paper", speed, SPEED, baseline=baseline)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--europarl", help="the source release; without it, sotu is timed")
    europarl = parser.parse_args().europarl
    tune_process()
    # A child's peak memory starts from its parent's, so children run before any corpus is open.
    with tempfile.TemporaryDirectory() as folder:
        timings = [*bench_commands.timings(Path(folder)), *capacity(Path(folder))]
    corpus = load_corpus(EuroparlDeepsc(path=europarl) if europarl else Sotu())
    table = pd.DataFrame([*timings, *training(corpus), *decoding(corpus)])
    table.assign(corpus="europarl_deepsc" if europarl else "sotu").to_csv(
        RESULTS, index=False, float_format="%.5g"
    )
    print(table.to_markdown(index=False, floatfmt=".3g"))


if __name__ == "__main__":
    main()
