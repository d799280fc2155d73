from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from semcomm.files import write_text
from semcomm.jobs.config import resolve_job
from semcomm.reports import writing
from semcomm.resolver.request import Request
from semcomm.result import Result, Trial
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row, to_frame, write_results


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(writing, "FIGURES", {})


def write_run(out, settings, rows, files, **facts):
    folder = RunFolder(Path(out))
    with folder.locked():
        folder.claim(settings, {}, task=settings["task"], seed=settings["seed"], swept={}, **facts)
        with folder.computing():
            write_results(folder / "results.csv", to_frame(rows))
            for name, text in files.items():
                write_text(folder / name, text)
        folder.finish()


@pytest.fixture
def stored(semcomm):
    """Writes the folder of a text run whose sentences got these scores at each SNR."""

    def write(out, scores, corpus="one", with_sentences=True, rate=8.0, **keys):
        asked = {"task": "text", "model": "huffman_rs"} | keys
        settings = resolve_job(Request(asked)).settings
        names = {key: settings["names"][key] or "" for key in ("data", "channel", "model")}
        rows, tables = [], []
        for snr_db, values in scores.items():
            values = np.asarray(values, float)
            at = {"task": "text", "snr_db": snr_db, "seed": settings["seed"], **names}
            stderr = values.std(ddof=1) / len(values) ** 0.5
            rows.append(Row(metric="sentence_bleu1", value=values.mean(), stderr=stderr, **at))
            rows.append(Row(metric="symbols_per_word", value=rate, unit="symbols", **at))
            columns = {"sentence": range(len(values)), "words": 5, "sentence_bleu1": values}
            tables.append(pd.DataFrame({"snr_db": snr_db, **columns}))
        files = {"sentences.csv": pd.concat(tables).to_csv(index=False)} if with_sentences else {}
        facts = {"hashes": {"corpus_hash": corpus}, "sentences_scored": len(values)}
        write_run(out, settings, rows, files, **facts)

    return write


@pytest.fixture
def stored_rates(semcomm):
    """Writes the folder of a capacity run whose trials found these estimates, and pools them."""

    def write(out, estimates, **keys):
        settings = resolve_job(Request(keys)).settings
        result = Result.from_trials(Trial(seed, found) for seed, found in enumerate(estimates))
        labels = {"channel": "awgn", "snr_db": settings["snr_db"]}
        rows = [Row("capacity", **labels, **vars(quantity)) for quantity in result.quantities]
        write_run(out, settings, rows, {}, hashes={})
        return result

    return write


@pytest.fixture
def drawn(monkeypatch):
    """Each figure by its name. Nothing is rendered."""
    figures = {}

    def keep(figure, path, **keys):
        figures[path.name.split(".")[-2]] = figure
        path.touch()

    monkeypatch.setattr(Figure, "savefig", keep)
    return figures
