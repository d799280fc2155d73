from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from semcomm.files import write_text
from semcomm.jobs.config import resolve_job
from semcomm.reports import writing
from semcomm.resolver.request import Request
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row, to_frame, write_results


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(writing, "FIGURES", {})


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
        folder = RunFolder(Path(out))
        with folder.locked():
            facts = {"task": "text", "seed": settings["seed"], "hashes": {"corpus_hash": corpus}}
            folder.claim(settings, {}, swept={}, sentences_scored=len(values), **facts)
            with folder.computing():
                write_results(folder / "results.csv", to_frame(rows))
                if with_sentences:
                    write_text(folder / "sentences.csv", pd.concat(tables).to_csv(index=False))
            folder.finish()

    return write
