"""Every task, model and estimator, by command and by library, on a small input and a large one."""

import argparse
import multiprocessing
import os
import pty
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tabulate import tabulate

from semcomm.capacity.api import channel_capacity
from semcomm.cli.compose import plan_jobs
from semcomm.mi import FitSettings, mutual_information
from semcomm.reports import write_report
from semcomm.runs.device import tune_process
from semcomm.samples import SampleFile
from semcomm.tasks.base import build
from semcomm.text.corpus import Files, Sotu, load_corpus
from semcomm.text.evaluation import evaluate_link
from semcomm.text.models import LearnedLink
from semcomm.text.phy import Ideal
from semcomm.text.training import Trainer, TrainingSettings

ESTIMATORS = ("mine", "smile", "infonce", "nwj", "tuba", "js", "dine", "chi2", "classifier")
LINKS = ("deepsc", "bilstm_jscc", "lm_jscc", "huffman_rs", "huffman_ldpc", "lm_ldpc")
KILOBYTES = 1e9 if sys.platform == "darwin" else 1e6  # in a gigabyte, as ru_maxrss counts them


def capacity(config: Any) -> None:
    channel, model, estimator = (build(config[g], g) for g in ("channel", "model", "estimator"))
    keys = {"model": model, "estimator": estimator, "train": config.train, **config.constraint}
    channel_capacity(channel, snr_db=config.snr_db, trials=config.trials, **keys)


def information(config: Any) -> None:
    pairs, estimator = SampleFile(config.data.path).read(), build(config.estimator, "estimator")
    mutual_information(
        pairs.x.values,
        pairs.y.values,
        estimator=estimator,
        settings=FitSettings(**config.train or {}),
    )


def text(config: Any) -> None:
    corpus, link = load_corpus(Files(path=config.data.path)), build(config.model, "model")
    phy = Ideal(build(config.channel, "channel"))
    link.build(link.tabulate(corpus), torch.device("cpu"))
    link.configure(link.calibrate(link.sendable(corpus, corpus.validation[:4000])))
    if isinstance(link, LearnedLink):
        estimator = build(config.estimator, "estimator") if config.estimator else None
        Trainer(link, corpus, phy, estimator, 0, TrainingSettings(**config.train)).run()
    evaluate_link(link, link.sendable(corpus, corpus.test[: config.eval.sentences]), phy, [6])


def report(config: Any) -> None:
    write_report(Path(config.run), Path(config.run))


class Case(NamedTuple):
    command: str
    small: str
    large: str
    library: Callable[[Any], None] | None  # the same work without the command line


def cases() -> Iterator[Case]:
    trials = partial(Case, small="trials=1", large="trials=10", library=capacity)
    for name in (*ESTIMATORS, "dine_lstm"):
        yield trials(f"estimator={name}")
    for command in ("model=atoms", "channel=ma1", "channel=rayleigh"):
        yield trials(command)
    yield trials("channel=poisson", small="constraint.peak=3", large="constraint.peak=300")
    yield Case("estimator=exact", "constraint.peak=3", "constraint.peak=100", capacity)
    pilots = [f"constraint.peak=3 channel.path=pairs-{rows}.csv" for rows in (1000, 10**6)]
    yield Case("channel=measured", pilots[0], pilots[1], capacity)
    rows = partial(Case, small="data.path=pairs-1000.csv", library=information)
    for name in (*ESTIMATORS, "ksg"):
        yield rows(f"task=mi estimator={name}", large="data.path=pairs-100000.csv")
    yield rows("task=mi budget=standard", large="data.path=pairs-1000000.csv")
    small, large = (
        f"data=files data.path={name}.txt eval.snr_db=6 eval.sentences={count}"
        for name, count in (("small", 100), ("large", 3000))
    )
    for name in LINKS:
        yield Case(f"task=text model={name}", small, large, text)
    link = "run=small/task=text,model=deepsc"
    yield Case("task=evaluate", f"{link} {small}", f"{link} {large}", None)
    yield Case("task=send", f"{link} input=letter.txt", f"{link} input=book.txt", None)
    yield Case("-m estimator=exact", "snr_db=range(2)", "snr_db=range(20)", None)
    yield Case(
        "task=report", "run=small/-m,estimator=exact", "run=large/-m,estimator=exact", report
    )


def write_inputs() -> None:
    """The large text is ten times `sotu`: halves of its sentences, joined at random."""
    random, sotu = np.random.default_rng(0), load_corpus(Sotu())
    sentences = sotu.validation[:100] + sotu.test[:100] + sotu.train  # a split goes by its hash
    for rows in (1000, 10**5, 10**6):
        x, noise = random.normal(size=(2, rows))
        table = np.c_[x, 2 * np.tanh(x) + noise]
        np.savetxt(f"pairs-{rows}.csv", table, "%.6f", ",", header="x,y", comments="")
    words = [sentence.split() for sentence in sentences]
    spliced = [
        " ".join(words[a][: len(words[a]) // 2] + words[b][len(words[b]) // 2 :])
        for a, b in random.integers(len(words), size=(460_000, 2))
    ]
    files = {"small": sentences[:2000], "large": spliced, "letter": sentences[:10]}
    for name, lines in (files | {"book": spliced[:10_000]}).items():
        Path(f"{name}.txt").write_text("\n".join(lines), encoding="utf-8")
    for name in ("small", "large"):
        load_corpus(Files(path=f"{name}.txt"))


def by_command(arguments: list[str]) -> tuple[float, float, float | None]:
    """Seconds, peak gigabytes, and seconds to the first progress bar on a terminal."""
    screen, terminal = pty.openpty()
    started, first_bar, shown = time.perf_counter(), None, b""
    command = [sys.executable, "-m", "semcomm.train", *arguments]
    environment = os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment)
    os.close(terminal)
    with suppress(OSError), open(screen, "rb", buffering=0) as output:
        while piece := output.read(65536):
            shown += piece
            if first_bar is None and b"%|" in piece:
                first_bar = time.perf_counter() - started
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(arguments)}\n{shown[-1000:].decode(errors='replace')}")
    return time.perf_counter() - started, usage.ru_maxrss / KILOBYTES, first_bar


def by_library(work: Callable[[Any], None], arguments: list[str]) -> tuple[float, float]:
    tune_process()
    config, started = plan_jobs(arguments).jobs[0].config, time.perf_counter()
    work(config)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / KILOBYTES
    return time.perf_counter() - started, memory


def measure(case: Case, apart: Callable[..., Any]) -> list[str]:
    cells, bars = [], []
    name = case.command.replace(" ", ",")
    for size in ("small", "large"):
        arguments = f"budget=smoke device=cpu {case.command} {getattr(case, size)}".split()
        seconds, memory, first_bar = by_command([*arguments, f"out={size}/{name}"])
        cells.append(f"{seconds:.1f} s, {memory:.2f} GB")
        bars += [] if first_bar is None else [first_bar]
        found = case.library and apart(by_library, case.library, arguments)
        cells.append("{:.1f} s, {:.2f} GB".format(*found) if found else "")
    return [f"`{case.command}`", *cells, f"{max(bars):.1f} s" if bars else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="time the cases whose command holds one of these")
    wanted = parser.parse_args().only or [""]
    # Each library call gets a fresh process, with the imports done, for its own peak memory.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["semcomm.tasks.capacity", "semcomm.tasks.text", "semcomm.reports"]
    )

    def apart(work: Callable[..., Any], *arguments: Any) -> Any:
        with ProcessPoolExecutor(1, context) as pool:
            return pool.submit(work, *arguments).result()

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["SEMCOMM_CACHE"] = folder
        apart(write_inputs)
        rows = []
        for case in cases():
            if any(part in case.command for part in wanted):
                rows.append(measure(case, apart))
                print(*rows[-1], sep="; ", file=sys.stderr)
    headings = ["", "Small, command", "Small, library", "Large, command", "Large, library"]
    print(tabulate(rows, [*headings, "First bar"], "pipe"))


if __name__ == "__main__":
    main()
