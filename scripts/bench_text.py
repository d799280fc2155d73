"""Text links beside the arithmetic of the DeepSC reference, and what a physical layer adds."""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import plain_baseline
import torch
from bench_commands import Timing, peak_gigabytes

from semcomm import parts
from semcomm.channels import Rician
from semcomm.estimators import Classifier, Mine
from semcomm.runs.device import tune_process
from semcomm.text import terms
from semcomm.text.corpus import Corpus, EuroparlDeepsc, Sotu, load_corpus
from semcomm.text.evaluation import evaluate_link
from semcomm.text.harq import Harq
from semcomm.text.link import Link
from semcomm.text.phy import Ideal, PhysicalLayer
from semcomm.text.settings import TrainingSettings
from semcomm.text.tables import Tables
from semcomm.text.training import Trainer
from semcomm.text.transfer import Transfer

TIMED_STEPS, SNR_DB, SPEED = 10, 6, "sentences/s"
DECODED = 2000  # sentences, and with the pretrained prior:
DECODED_PRETRAINED = {"lm_polar": 256, "lm_jscc": 64}
LINKS: dict[str, dict[str, Any]] = {
    "deepsc_paper": {},
    "deepsc": {},
    "per_word": {},
    "lm_jscc": {},
    "huffman_rs": {},
    "huffman_ldpc": {},
    "huffman_ldpc model.code=turbo": {"code": "turbo"},
    "lm_ldpc": {},
    "lm_polar": {},
    "lm_polar harq.rounds=8": {"harq": Harq(8), "symbols_per_word": 12},
}
LAYERED = ("deepsc", "huffman_ldpc")


def open_corpus(europarl: str | None) -> Corpus:
    """With the validation text cut short, since only the rate is set on it."""
    corpus = load_corpus(EuroparlDeepsc(path=europarl) if europarl else Sotu())
    return replace(corpus, validation=corpus.validation[:300])


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def built(name: str, corpus: Corpus, tables: Tables | None = None, **keys: Any) -> Any:
    link = parts.make("model", name.split()[0], **keys)
    link.stated_rate = getattr(link, "symbols_per_word", None)
    terms.build(link, tables or terms.tabulate(link, corpus), torch.device("cpu"))
    return link


def training(corpus: Corpus) -> Iterator[Timing]:
    """The trainers take turns on the same batches, so that drift hits them alike."""
    classifier = Classifier(odds=1, critic="conv", negatives=1)
    estimators = {"none": None, "mine": Mine(), "classifier": classifier}
    trainers = {}
    for model, name in [("deepsc_paper", "none"), *(("deepsc", name) for name in estimators)]:
        link = built(model, corpus)
        settings = TrainingSettings(**parts.keys_under("train", link.defaults("text")))
        trainer = Trainer(link, corpus, Ideal(Rician()), estimators[name], settings=settings)
        trainers[f"Training `{model}`, `estimator={name}`"] = trainer, trainer.batches.stream(0)
    spent, sentences = dict.fromkeys(trainers, 0.0), dict.fromkeys(trainers, 0)
    for step in range(-2, TIMED_STEPS):
        for what, (trainer, batches) in trainers.items():
            batch = next(batches)
            spent[what] += seconds(partial(trainer.train_step, batch)) * (step >= 0)
            sentences[what] += len(batch) * (step >= 0)
    baseline = plain_baseline.training_sentences_per_second()
    for what, took in spent.items():
        yield Timing(what, "paper", sentences[what] / took, SPEED, baseline=baseline)


def decoding_speed(link: Link, corpus: Corpus, count: int) -> float:
    terms.calibrate(link, corpus)
    transfer = Transfer(link, link.sendable(corpus, corpus.test[:count]), Ideal(Rician()))
    return count / transfer.at(SNR_DB).decoding_seconds


def scoring_seconds(link: Link, corpus: Corpus, phy: PhysicalLayer) -> float:
    """Of one SNR, after another for which the coders were set up."""
    terms.calibrate(link, corpus, phy)
    score = partial(evaluate_link, link, link.sendable(corpus, corpus.test[:1000]), phy, [SNR_DB])
    return min(seconds(score) for _ in range(2))


def decoding(corpus: Corpus, baseline: float) -> Iterator[Timing]:
    ngrams = None  # lm_jscc's tables hold all that the other lm_ links need
    for name, keys in LINKS.items():
        if name == "lm_jscc":
            ngrams = terms.tabulate(parts.make("model", name), corpus)
        link = built(name, corpus, ngrams if name.startswith("lm_") else None, **keys)
        speed = decoding_speed(link, corpus, DECODED)
        yield Timing(f"Decoding `{name}`", "paper", speed, SPEED, baseline=baseline)
        if name in LAYERED:
            ideal = scoring_seconds(link, corpus, Ideal(Rician()))
            for layer in ("pilots", "ofdm"):
                took = scoring_seconds(link, corpus, parts.make("phy", layer, channel=Rician()))
                yield Timing(f"`{name}`, `phy={layer}`", "layer", took, "s", baseline=ideal)


def pretrained(europarl: str | None) -> None:
    """In a process of its own, so that its peak memory shows. Prints a row for each link."""
    tune_process()
    corpus, tables = open_corpus(europarl), None
    for name, count in reversed(DECODED_PRETRAINED.items()):
        prior = parts.make("prior", "pretrained")
        tables = tables or terms.tabulate(parts.make("model", name, prior=prior), corpus)
        speed = decoding_speed(built(name, corpus, tables, prior=prior), corpus, count)
        print(name, speed, peak_gigabytes())


if __name__ == "__main__":
    pretrained(next(iter(sys.argv[1:]), None))
