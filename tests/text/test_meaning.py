"""Users' metrics, labels and classifiers, and scoring a finished run again."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sacrebleu import sentence_chrf
from scipy.special import ndtr

import semcomm as library
from semcomm.errors import UserError
from semcomm.reports import writing
from semcomm.text import terms
from semcomm.text.classical.classify_first import psk_code
from semcomm.text.classifiers import PretrainedClassifier
from semcomm.text.corpus import load_corpus
from semcomm.text.evaluation import score_link
from semcomm.text.meaning import MeaningScores
from semcomm.text.transfer import Transfer

CPU = torch.device("cpu")
LAB = """
def same_start(sent, received):
    return [a.split()[:1] == b.split()[:1] for a, b in zip(sent, received)]

def kept_verdict(sent, received, labels):
    return [found.lower() == label for found, label in zip(verdict(received), labels)]

def verdict(sentences):
    return ["No" if "rejects" in s or "postpones" in s else "Yes" for s in sentences]
"""


@pytest.fixture(autouse=True)
def _no_figures(monkeypatch):
    monkeypatch.setattr(writing, "FIGURES", {})


def values(folder, metric):
    rows = pd.read_csv(f"{folder}/results.csv")
    return rows[rows["metric"] == metric].set_index("snr_db")["value"].to_dict()


def test_metrics_are_paired_and_a_new_one_needs_no_transmission(
    semcomm, labelled_file, monkeypatch
):
    Path("meaning_lab.py").write_text(LAB)
    text = f"task=text data=files data.path={labelled_file} data.column=text data.label=verdict"
    text += " channel=awgn eval.snr_db=[16,inf] seed=2"
    new = "eval.metrics=[meaning_lab.same_start,meaning_lab.kept_verdict]"
    new += " eval.classifier=meaning_lab.verdict"
    assert semcomm(text, "model=huffman_rs", "eval.metrics=[chrf]", "out=a")[0] == 0
    assert semcomm(f"{text} {new} model=huffman_rs out=direct")[0] == 0
    assert semcomm(f"{text} {new} model=classify_first out=label")[0] == 0

    kept = [json.loads(line) for line in Path("a/received.jsonl").read_text().splitlines()]
    own = np.mean([sentence_chrf(r["received"]["16.0"], [r["sent"]]).score for r in kept]) / 100
    assert values("a", "chrf") == {16: pytest.approx(own), math.inf: 1} and own < 1
    assert values("a", "accuracy")[16] < values("a", "accuracy_sent")[16] == 1
    characters = np.mean([len(r["sent"]) for r in kept]) / np.mean(
        [len(r["sent"].split()) for r in kept]
    )
    assert values("a", "symbols_per_word")[16] == pytest.approx(
        values("a", "symbols_per_character")[16] * characters
    )

    monkeypatch.setattr(Transfer, "run", None)
    assert semcomm(f"task=evaluate run=a {new} out=again")[0] == 0
    assert semcomm("task=evaluate run=again eval.metrics=[chrf] out=twice")[0] == 0
    for metric in ("same_start", "kept_verdict", "accuracy", "bleu4"):
        assert values("twice", metric) == pytest.approx(values("direct", metric))
    assert values("again", "accuracy") == values("again", "kept_verdict")
    assert library.open_link("a").rescore(["chrf"])[16]["chrf"] == pytest.approx(own)

    assert semcomm("task=report run=[again,label] out=report")[0] == 0
    paired = pd.read_csv("report/differences.csv")
    assert set(paired["metric"]) == {"accuracy", "kept_verdict"}
    assert set(paired["pairing"]) == {"sentence"}
    assert "classifiers differ" in semcomm("task=report run=[a,label] out=mixed")[0]
    Path("meaning_lab.py").write_text(LAB + "\n# edited\n")
    assert "has changed" in semcomm(f"task=evaluate run=a {new} out=again")[0]


def wer(sent, received):
    return [0] * len(sent)


def one_number(sent, received):
    return 0.5


def needs(sent, received, labels):
    return [0] * len(sent)


@pytest.mark.parametrize(
    ("keys", "labels", "message"),
    [
        ({"metrics": ["meteor"]}, [], "give chrf, or your function"),
        ({"metrics": [wer]}, [], "another metric is called wer"),
        ({"metrics": one_number}, [], "one finite number for each"),
        ({"metrics": [needs]}, [], "needs data.label"),
        ({"classifier": sorted}, [], "set data.label"),
        ({"classifier": sorted}, ["x", "y"], "returns a, b, but data.label holds x, y"),
        ({"classifier": len}, ["x", "y"], "one label for each"),
    ],
)
def test_faulty_metrics_are_refused(keys, labels, message):
    with pytest.raises(UserError, match=message):
        MeaningScores(library.ScoringSettings(**keys), ["a", "b"], labels, CPU).of(["a", "c"])


def test_a_labelled_row_is_one_message_and_no_link_sees_a_test_label(tmp_path, labelled_file):
    rows = [("Good. Very good!", 1), ("Unrated.", None), ("Bad", 0), ("bad!", 0), ("BAD", 1)]
    test = tmp_path / "test.jsonl"
    test.write_text("\n".join(json.dumps({"text": text, "verdict": v}) for text, v in rows))
    keys = {"train": str(labelled_file), "test": str(test), "column": "text"}
    corpus = load_corpus(library.Files(**keys, label="verdict"))
    assert {s: corpus.labels[s] for s in corpus.test} == {"good very good": "1", "bad": "0"}
    assert corpus.dropped["rows without a label"] == 1

    class Curious(library.ClassifyFirst):
        def tabulate(self, shown):
            assert shown.labels and not {*shown.labels, *shown.written} & set(corpus.test)
            return super().tabulate(shown)

    terms.build(link := Curious(), terms.tabulate(link, corpus), CPU)
    assert link.classes == ["no", "yes"]
    with pytest.raises(UserError, match=r"no column topic: set data\.label from"):
        load_corpus(library.Files(**keys, label="topic"))


def test_one_symbol_for_two_labels_errs_as_bpsk(labelled):
    terms.build(link := library.ClassifyFirst(symbols=1), terms.tabulate(link, labelled), CPU)
    everything = type(labelled)(labelled.train, [], labelled.train, labels=labelled.labels)
    settings, phy = library.ScoringSettings(snr_db=-3), library.Ideal(library.Awgn())
    point = score_link(link, everything, phy, settings)[-3]
    assert point["accuracy_sent"] == 1 and "bleu4" not in point
    assert point["accuracy"] == pytest.approx(ndtr((2 * 10**-0.3) ** 0.5), abs=0.035)
    code = psk_code(5, 4)
    assert np.allclose((code @ code.conj().T).real, 5 * np.eye(5) - 1)


def test_a_pretrained_classifier_takes_its_classes_by_name_or_number(tmp_path, sentences):
    transformers = pytest.importorskip("transformers")
    from tiny_models import tiny_model

    folder = tiny_model(tmp_path, sentences)
    config = transformers.AutoConfig.from_pretrained(folder, pad_token_id=0)
    config.id2label = {0: "NO", 1: "YES"}
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer, few = transformers.AutoTokenizer.from_pretrained(folder), sentences[:20]
    best = [int(model(torch.tensor([tokenizer(s)["input_ids"]])).logits.argmax()) for s in few]
    assert PretrainedClassifier("key", folder, ["0", "1"], CPU)(few) == list(map(str, best))
    by_name = PretrainedClassifier("key", folder, ["yes", "no"], CPU)
    assert by_name([*few, ""])[:-1] == [config.id2label[number] for number in best]
    with pytest.raises(UserError, match="has the classes NO, YES"):
        PretrainedClassifier("key", folder, ["sport"], CPU)
