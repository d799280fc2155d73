"""`run=published`: a user's run beside the shipped scores, and only on their terms."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from semcomm.jobs import published

RESULTS = Path(__file__).parents[2] / "docs" / "results"


@pytest.fixture(scope="module")
def shipped():
    """The corpus's checksum, and per_word's score for each sentence at 6 dB on Rayleigh fading."""
    with published.unpacked() as runs:
        (run,) = (
            run
            for run in runs
            if (run.settings["model"], run.settings["channel"]) == ("per_word", "rayleigh")
        )
        table = pd.read_csv(run.folder / "sentences.csv").query("snr_db == 6")
        return run.files["corpus"].checksum, table["sentence_bleu1"].to_numpy()


def test_a_run_is_paired_by_sentence_with_the_links_of_its_channel(
    semcomm, stored, shipped, no_figures
):
    corpus, scores = shipped
    stored("mine", {6: 0.9 * scores[:500]}, corpus, model="bilstm_jscc", **{"model.width": 8})
    code, _, error = semcomm("task=report run=[mine,published] out=report report.labels.mine=Ours")
    assert code == 0, error
    found = pd.read_csv("report/differences.csv").query("baseline == 'Ours'")
    assert len(found) == 10
    assert set(zip(found["channel"], found["pairing"], found["pairs"], strict=True)) == {
        ("rayleigh", "sentence", 500)
    }
    assert np.isclose(found["value"], 0.1 * scores[:500].mean(), atol=1e-5).sum() == 1


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"corpus": "another"}, "other text"),
        ({"channel": "rician"}, "channel=rician"),
        ({"channel.coherence": 16}, "channel.coherence=16"),
        ({"phy": "pilots"}, "phy=pilots"),
        ({"phy.qam": 16}, "phy.qam=16"),
        ({"eval.split": "validation"}, "eval.split=validation"),
        ({"model": "lm_polar", "harq.rounds": 4}, "harq.rounds=4"),
        ({"symbols_per_word": 12}, "sends 12 symbols"),
        ({"model": "huffman_rs", "rate": 11.0}, "sends 11 symbols"),
        ({"snr_db": 7}, "shares no SNR"),
    ],
)
def test_other_terms_are_refused(semcomm, stored, shipped, keys, cause):
    keys = {"corpus": shipped[0], "model": "per_word"} | keys
    stored("mine", {keys.pop("snr_db", 6): [0.5, 1.0]}, **keys)
    message = semcomm("task=report run=[mine,published] out=report")[0]
    assert cause in message and len(message.splitlines()) == 1
    assert not Path("report").exists()


def test_a_folder_of_that_name_comes_first(semcomm, stored, no_figures):
    stored("published/mine", {6: [0.5, 1.0]})
    assert semcomm("task=report run=published out=report")[0] == 0
    assert set(pd.read_csv("report/results.csv")["model"]) == {"huffman_rs"}


def test_the_shipped_scores_are_the_manuals_and_hold_no_path(semcomm, no_figures):
    assert semcomm("task=report run=published out=report")[0] == 0
    ours, manual = (
        pd.read_csv(path)
        .query("metric == 'sentence_bleu1'")
        .set_index(["model", "channel", "snr_db"])
        for path in ("report/results.csv", RESULTS / "bleu-snr.csv")
    )
    assert len(ours) == len(manual) == 140
    assert (ours["value"] - manual["value"]).abs().max() < 1e-6
    with zipfile.ZipFile(published.ARCHIVE) as packed:
        texts = [packed.read(name) for name in packed.namelist() if not name.endswith(".csv")]
    assert not any(start in text for text in texts for start in (b": /", b'"/'))
    assert published.ARCHIVE.stat().st_size < 5e6
