"""Named loss terms, labels in the loss, stages, and pretrained weights that aren't stored."""

import math
from pathlib import Path

import pytest
import torch
from own_links import PerWord
from safetensors.torch import load_file
from torch import nn
from torch.nn.functional import cross_entropy

import semcomm as library
from semcomm.errors import UserError
from semcomm.reports import writing
from semcomm.runs.results import read_results
from semcomm.text import terms
from semcomm.text.training import Trainer

CPU = torch.device("cpu")
QUICK = {"budget": "smoke", "channel": "awgn", "evaluation": {"snr_db": [10], "sentences": 40}}


@pytest.fixture(autouse=True)
def _no_figures(monkeypatch, semcomm):
    monkeypatch.setattr(writing, "FIGURES", {})


class TwoTerms(PerWord):
    def loss(self, words, reception, sampled, rng):
        size = self.send.weight.square().sum() * words.numel()
        return {"cross_entropy": super().loss(words, reception, sampled, rng), "size": size}


class SecondStage(PerWord):
    def build_layers(self):
        super().build_layers()
        self.send.requires_grad_(False)
        self.drawn = nn.Linear(3, 3).requires_grad_(False)
        self.loaded = nn.Linear(3, 3, bias=False).requires_grad_(False)
        self.loaded.weight.data = torch.full((3, 3), float(Path("pretrained.txt").read_text()))


class LabelOnly(PerWord):
    delivers_labels = True

    def symbols(self, words):
        assert words._base is None  # or the labels could be read from it
        return torch.view_as_complex(self.code(self.embed(words)).sum(1).view(len(words), -1, 2))

    def logits(self, reception):
        return reception.equalised()[0].real

    def loss(self, words, reception, sampled, rng, labels):
        return cross_entropy(self.logits(reception), labels, reduction="sum")

    def decode(self, reception):
        return [library.Delivery(self.classes[n]) for n in self.logits(reception).argmax(1)]

    def __init__(self):
        super().__init__()


def test_each_term_is_trained_and_traced_and_only_the_cross_entropy_has_a_unit(text_file):
    library.train_link(TwoTerms(), text_file, "link", unit="bits", **QUICK)
    trace = read_results(Path("link/trace.csv")).fillna({"unit": ""})
    first, last = (trace[trace["step"] == step].set_index("metric") for step in (30, 60))
    names = ["validation_loss", "loss_cross_entropy", "loss_size"]
    assert list(last.loc[names, "unit"]) == ["", "bits", ""]
    total, bits, size = last.loc[names, "value"]
    assert total == pytest.approx(bits * math.log(2) + size)
    assert size < first.loc["loss_size", "value"]


def test_a_link_learns_to_deliver_the_label_alone(labelled_file):
    keys = {"data.column": "text", "data.label": "verdict"}
    link = library.train_link(LabelOnly(), labelled_file, "link", **QUICK, **keys)
    scores = link.results.set_index("metric")["value"]
    assert scores["accuracy"] > 0.9 and scores["symbols_per_word"] < 0.5
    assert link.send("Zoë rejects the report.", 20).text == "no"


def test_a_stage_starts_from_a_run_and_stores_no_pretrained_weight(text_file, corpus, capfd):
    Path("pretrained.txt").write_text("7")
    first = library.train_link(PerWord(), text_file, "first", **QUICK)
    Path("other.txt").write_text("\n".join([*corpus.train[:150], "wholly new words"]))
    data = library.Files(train=str(text_file), test="other.txt")
    train = {"init": "first", "steps": 2, "learning_rate": 1e-9, "lexicon_learning_rate": 1e-9}
    second = library.train_link(SecondStage(), data, "second", train=train, seed=1, **QUICK)
    printed = capfd.readouterr().err
    assert "lacks drawn.weight" in printed and "Warning: the link was trained on" in printed

    stored = load_file("second/link.safetensors")
    assert {"send.weight", "drawn.weight"} <= stored.keys() and "loaded.weight" not in stored
    for name, weights in first.link.state_dict().items():
        assert torch.allclose(second.link.state_dict()[name], weights, atol=1e-6)
    assert (second.link.loaded.weight == 7).all()

    settings, phy = library.TrainingSettings(steps=2), library.Ideal(library.Awgn())
    pretrained = second.folder.record["pretrained_weights"]
    trainer = Trainer(second.link, corpus, phy, None, 0, settings, pretrained)
    trainer.run()
    state = trainer.state_dict()
    assert "loaded.weight" not in {*state["link"], *state["best"]["weights"]}
    trainer.load_state_dict(state)
    assert (trainer.best["weights"]["loaded.weight"] == 7).all()

    Path("pretrained.txt").write_text("8")
    with pytest.raises(UserError, match=r"loaded\.weight wasn't stored"):
        library.open_link("second")
    with pytest.raises(UserError, match="give the model the same sizes"):
        library.train_link(PerWord(width=8), text_file, "third", train=train, **QUICK)


def test_the_references_start_is_xaviers(corpus):
    link = library.DeepSCPaper(width=32, layers=1, heads=2, hidden=64, start="random")
    terms.build(link, terms.tabulate(link, corpus), CPU)
    for weights in (p.data for p in link.parameters() if p.ndim > 1):
        limit = (6 / sum(weights.shape)) ** 0.5
        assert weights.abs().max() <= limit
        assert weights.std() == pytest.approx(limit / 3**0.5, rel=0.1)
