"""Every task, model and estimator on CUDA beside the CPU; then checkpoints, and speed."""

import contextlib
import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tabulate import tabulate

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.nit import Nit
from semcomm.capacity.search import CapacitySearch, SearchSettings
from semcomm.channels import Awgn, Rician
from semcomm.errors import UserError
from semcomm.estimators import Mine
from semcomm.randomness import Rng
from semcomm.runs.checkpoints import Checkpoint
from semcomm.runs.device import tune_process
from semcomm.runs.results import read_results
from semcomm.text.corpus import Corpus, Sotu, load_corpus
from semcomm.text.frames import Frames, Reception
from semcomm.text.language import PretrainedPrior, hub
from semcomm.text.models import DeepSC
from semcomm.text.phy import Ideal
from semcomm.text.settings import TrainingSettings
from semcomm.text.training import Trainer
from semcomm.train import run

DEVICES = ("cuda", "cpu")
MAX_WORKERS = 12
TIMED_STEPS = 300

SEARCH = "train.steps=300 train.settle_steps=200 eval.samples=131072"
TEXT = "task=text budget=smoke eval.snr_db=[9] eval.sentences=1000"
LEARNED = f"{TEXT} train.steps=200"
TRAINED = ("deepsc_paper", "deepsc", "bilstm_jscc", "lm_jscc")
SEPARATE = ["huffman_rs", "huffman_rs_best", "huffman_ldpc", "huffman_ldpc model.code=turbo"]
SEPARATE += ["lm_ldpc", "lm_ldpc harq.rounds=4", "lm_polar", "lm_polar harq.rounds=4"]
LAYERS = ("phy=pilots", "phy=ofdm", "phy.qam=16")
SHAPED = ("awgn_complex", "fibre constraint.power=30")
CRITICS = ("mine", "smile", "infonce", "nwj", "tuba", "js", "classifier")


class Case(NamedTuple):
    command: str
    settings: str = SEARCH
    metric: str = "estimate"
    tolerance: float = 0.03  # the devices draw different random numbers


def has_pretrained_model() -> bool:
    try:
        hub.find(PretrainedPrior().name)
    except UserError as error:
        print(f"The pretrained prior is left out: {error}", file=sys.stderr)
        return False
    return True


def first_cases(pairs: Path, capture: Path) -> Iterator[Case]:
    for name in (*TRAINED, "per_word", *(f"lm_jscc {layer}" for layer in LAYERS)):
        yield Case(f"model={name}", LEARNED, "sentence_bleu1", 0.06)
    for name in (*SEPARATE, *(f"lm_ldpc {layer}" for layer in LAYERS)):
        yield Case(f"model={name}", TEXT, "sentence_bleu1", 0.005)
    if has_pretrained_model():
        few = TEXT.replace("eval.sentences=1000", "eval.sentences=64")
        yield Case("model=lm_polar prior=pretrained", few, "sentence_bleu1", 0.005)
        yield Case("model=lm_jscc prior=pretrained", few, "sentence_bleu1", 0.06)
    for name in ("mine", "infonce", "none channel.coherence=symbol"):
        yield Case(f"model=deepsc estimator={name}", LEARNED, "sentence_bleu1", 0.06)
    for name in (*CRITICS, "dine", "dine_lstm", "chi2"):
        yield Case(f"estimator={name}", tolerance=0.05 if name == "chi2" else 0.03)
    yield Case("estimator=likelihood snr_db=60")
    yield Case("channel=awgn_peak model=atoms")
    for name in (
        "isi model=pam",
        "gilbert_elliott",
        "phase_noise",
        "fibre model=qam constraint.power=10",
    ):
        yield Case(f"channel={name}", "model.symbols=100000")
    for name, shaping in itertools.product(SHAPED, ("geometric", "probabilistic")):
        shaped = f"channel={name} model=qam model.shaping={shaping}"
        yield Case(shaped, "model.symbols=100000 objective=gmi", "gmi")
    yield Case("channel=fibre model=points", "constraint.power=30", tolerance=0.04)
    yield Case("channel=awgn_peak estimator=exact", "", "upper", 1e-6)
    for name in ("rayleigh", "rician", "rayleigh_noncoherent", "mimo", "ma1 channel.feedback=true"):
        yield Case(f"channel={name}", tolerance=0.04)
    yield Case("channel=poisson constraint.peak=3")
    simulator = "channel.target=semcomm.examples.simulators.amplifier constraint.peak=4"
    yield Case("channel=function", f"{SEARCH} {simulator}", "upper_estimate")
    for name in ("mixture", "gan"):
        given = f"{SEARCH} channel.path={pairs} channel.steps=500 model.steps=500"
        yield Case(f"channel=measured channel.model={name}", given, tolerance=0.05)
    for name in ("auto", *CRITICS, "dine", "chi2", "ksg"):
        yield Case(f"task=mi estimator={name}", f"data.path={pairs}")
    yield Case("task=mi", f"data.path={capture}", "rate")


def folder(root: Path, case: Case, device: str) -> Path:
    return root / device / case.command.replace(" ", ",")


def moved_cases(root: Path, letter: Path) -> Iterator[Case]:
    """Links trained on one device, and opened on both."""
    for name, device in itertools.product(TRAINED, DEVICES):
        source = f"run={folder(root, Case(f'model={name}'), device)}"
        scoring = f"task=evaluate eval.snr_db=[6] eval.sentences=300 {source}"
        yield Case(f"evaluate {name} from {device}", scoring, "sentence_bleu1", 0.005)
    sending = f"task=send input={letter} snr_db=inf {source}"
    yield Case("send lm_jscc from cpu", sending, "sentence_bleu1", 0.005)


def outcome(root: Path, case: Case, device: str) -> float | str:
    """The case's metric, or what went wrong."""
    out = folder(root, case, device)
    overrides = [word for word in f"{case.settings} {case.command}".split() if "=" in word]
    try:
        with (
            open(os.devnull, "w") as quiet,
            contextlib.redirect_stdout(quiet),
            contextlib.redirect_stderr(quiet),
        ):
            run([*overrides, f"device={device}", "threads=1", f"out={out}"])
    except Exception:
        return traceback.format_exc(-4)
    results = read_results(out / "results.csv")
    return results.loc[results["metric"] == case.metric, "value"].item()


def compare(pool: ProcessPoolExecutor, root: Path, cases: list[Case]) -> Iterator[list]:
    futures = [[pool.submit(outcome, root, case, device) for device in DEVICES] for case in cases]
    for case, pair in zip(cases, futures, strict=True):
        gpu, cpu = (future.result() for future in pair)
        if isinstance(gpu, str) or isinstance(cpu, str):
            print(f"{case.command}:\n{gpu}\n{cpu}", file=sys.stderr)
            yield [case.command, case.metric, None, None, False]
        else:
            yield [case.command, case.metric, gpu, cpu, abs(gpu - cpu) <= case.tolerance]


def trainer_on(device: str, corpus: Corpus, settings: TrainingSettings, **size: int) -> Trainer:
    link = DeepSC(**size)
    link.build(link.tabulate(corpus), torch.device(device))
    return Trainer(link, corpus, Ideal(Rician()), None, 0, settings)


def resumed(root: Path, corpus: Corpus) -> Iterator[list]:
    """Work that stops halfway on the other device, and ends on this one."""

    def capacity(first: str, second: str) -> float:
        settings, path = SearchSettings(steps=300), root / f"capacity-{first}.pt"
        begun, search = (
            CapacitySearch(Awgn(), Constraint(power=10), Nit(), Mine(), Rng(0, device), settings)
            for device in (first, second)
        )
        for _ in range(300):
            begun.advance()
        Checkpoint(path, begun, 0).save()
        return float(search.run(Checkpoint(path, search, np.inf)).estimate.value)

    def text(first: str, second: str) -> float:
        settings, path = TrainingSettings(100, 32, validations=1), root / f"text-{first}.pt"
        begun, trainer = (
            trainer_on(d, corpus, settings, width=32, layers=1) for d in (first, second)
        )
        for batch in itertools.islice(begun.batches.stream(0), 90):
            begun.train_step(batch)
        Checkpoint(path, begun, 0).save()
        trainer.run(Checkpoint(path, trainer, np.inf))
        return trainer.best["loss"]

    for work, metric, tolerance in ((capacity, "estimate", 0.02), (text, "validation_loss", 0.3)):
        gpu, cpu = work("cpu", "cuda"), work("cuda", "cpu")
        name = f"{work.__name__}, resumed from the other device"
        yield [name, metric, gpu, cpu, abs(gpu - cpu) <= tolerance]


def plain_step(trainer: Trainer) -> Callable[[torch.Tensor], None]:
    """The same model on the same batches: float32, eager, with the full softmax and stock Adam."""
    link, rng = trainer.link, trainer.rng
    assert isinstance(link, DeepSC)
    optimizer = torch.optim.Adam(link.parameters(), 1e-4)

    def step(words: torch.Tensor) -> None:
        symbols = link.symbols(words)
        lengths = torch.full((len(words),), symbols.shape[1], device=words.device)
        frames = Frames(symbols.flatten(), lengths)
        arrived = trainer.phy.carry(frames, 15 * rng.uniform(len(words)), rng, 1).reception
        state = link.first_state(Reception(*(field.view_as(symbols) for field in arrived)))
        previous = torch.nn.functional.pad(link.lexicon(words[:, :-1]), (0, 0, 1, 0))
        logits = link.lexicon.logits(link.predict(previous, state, 0).flatten(0, 1)).T
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, words.flatten()).backward()
        torch.nn.utils.clip_grad_norm_(link.parameters(), 1.0)
        optimizer.step()

    return step


def sentences_per_second(
    step: Callable[[torch.Tensor], object], trainer: Trainer, passes: int
) -> float:
    """In the last of some passes over the same batches; the others are for warming up."""
    batches = list(itertools.islice(trainer.batches.stream(0), TIMED_STEPS))
    for _ in range(passes):
        torch.cuda.synchronize()
        started = time.perf_counter()
        for batch in batches:
            step(batch)
    torch.cuda.synchronize()
    return sum(map(len, batches)) / (time.perf_counter() - started)


def speed(root: Path, corpus: Corpus) -> None:
    ours, other = (trainer_on("cuda", corpus, TrainingSettings(steps=10**5)) for _ in range(2))
    fast = sentences_per_second(ours.train_step, ours, 3)
    plain = sentences_per_second(plain_step(other), other, 2)
    print(f"deepsc training: {fast:,.0f} sentences/s; plain float32: {plain:,.0f}", end="; ")
    print(f"{fast / plain:.1f} times as fast", flush=True)
    started = time.perf_counter()
    command = ["-P", "-m", "semcomm.train", "experiment=table1", "device=cuda", f"out={root / 'I'}"]
    subprocess.run([sys.executable, *command], check=True, stderr=subprocess.DEVNULL)
    print(f"Table I, whole command: {time.perf_counter() - started:.0f} s")


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("make gpu-check needs a GPU, and torch sees none")
    started, corpus = time.perf_counter(), load_corpus(Sotu())
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}", flush=True)
    tune_process(threads=min(4, torch.get_num_threads()))
    workers = min(MAX_WORKERS, os.cpu_count() or 1)
    with tempfile.TemporaryDirectory() as name:
        root, random = Path(name), np.random.default_rng(0)
        x = random.uniform(-3, 3, 30_000)
        np.savez(root / "pairs.npz", x=x, y=x + random.normal(size=len(x)))
        levels = random.choice([-3.0, -1, 1, 3], 30_000)
        detected = (levels + 0.6 * np.roll(levels, 1) + 1) ** 2 + random.normal(size=len(levels))
        np.savez(root / "capture.npz", x=levels, y=detected)
        (root / "letter.txt").write_text("\n".join(corpus.test[:50]), encoding="utf-8")
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
            rows = list(
                compare(pool, root, list(first_cases(root / "pairs.npz", root / "capture.npz")))
            )
            rows += compare(pool, root, list(moved_cases(root, root / "letter.txt")))
        rows += resumed(root, corpus)
        print(tabulate(rows, ["", "metric", *DEVICES, "agree"], floatfmt=".4f"), flush=True)
        speed(root, corpus)
    print(f"The check took {time.perf_counter() - started:.0f} s")
    if failed := sum(not row[-1] for row in rows):
        sys.exit(f"{failed} of {len(rows)} cases differ or fail")


if __name__ == "__main__":
    main()
