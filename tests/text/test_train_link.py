"""`train_link` is task=text, and its folder is like any other run's."""

import math
from pathlib import Path

import pytest
import torch

import semcomm as library
from semcomm.errors import UserError
from semcomm.reports import writing
from semcomm.runs.results import read_results

SMALL = {"vocabulary": 500, "order": 2}
EVALUATION = {"snr_db": [0], "sentences": 20}


@pytest.fixture(autouse=True)
def _no_figures(monkeypatch, semcomm):
    monkeypatch.setattr(writing, "FIGURES", {})


def numbers(results):
    return results[~results["metric"].str.contains("second")].reset_index(drop=True)


def test_it_gives_the_commands_numbers_and_a_folder_that_the_other_tasks_take(semcomm, text_file):
    command = f"task=text model=per_word data=files data.path={text_file} seed=3 train.steps=20"
    command += " eval.snr_db=[0] eval.sentences=20"
    assert semcomm(command, "out=command")[0] == 0
    with torch.no_grad():
        link = library.train_link(
            "per_word", text_file, "call", train={"steps": 20}, evaluation=EVALUATION, seed=3
        )
    assert numbers(link.results).equals(numbers(read_results(Path("command/results.csv"))))
    assert (
        Path("call/link.safetensors").read_bytes() == Path("command/link.safetensors").read_bytes()
    )
    assert "already finished" in semcomm(command, "out=call")[2]
    assert semcomm("task=evaluate run=call eval.snr_db=[0] eval.sentences=20 out=again")[0] == 0
    assert semcomm("task=report run=[call,command] out=report")[0] == 0
    stored = link.results.set_index("metric")["value"]["bleu4"]
    again = library.open_link("call").evaluate(seed=3, **EVALUATION)[0]
    assert again["bleu4"] == pytest.approx(stored)


def test_objects_keep_their_settings_and_every_call_takes_a_unit(text_file):
    model = library.LmPolar(14, 4, prior=library.NgramPrior(**SMALL), harq=library.Harq(2))
    phy, data = library.Pilots(library.Rician(k=4), pilots=2), library.Files(path=str(text_file))
    link = library.train_link(model, data, "link", phy=phy, evaluation=EVALUATION, unit="bits")
    opened = library.open_link("link")
    assert (opened.link.harq_rounds, opened.link.prior.order, opened.link.stated_rate) == (2, 2, 14)
    assert (opened.settings["channel"]["k"], opened.settings["phy"]["pilots"]) == (4, 2)

    name = "source_information_per_word"
    bits, nats = link.evaluate(**EVALUATION)[0], opened.evaluate(**EVALUATION)[0]
    assert bits[name] == pytest.approx(link.results.set_index("metric")["value"][name])
    assert bits[name] == pytest.approx(nats[name] / math.log(2))
    assert bits.value == nats.value == bits["sentence_bleu1"]
    assert opened.send("Zoë signs.", math.inf, "awgn", unit="bits").value == 1
    with pytest.raises(UserError, match="did you mean sentences"):
        opened.evaluate(sentence=5)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"data": "my-txt.txt"}, "no file or folder"),
        ({"train": {"stepz": 3}}, "did you mean train.steps"),
        ({"model": "huffman_rs", "rounds": 2}, "no use for harq.rounds"),
        ({"channel": "optical"}, "channel=optical: .* carries no text"),
        ({"unit": "bans"}, "nats or bits"),
    ],
)
def test_it_refuses_what_the_command_refuses(text_file, keys, message):
    with pytest.raises(UserError, match=message):
        library.train_link(**{"model": "per_word", "data": text_file, "out": "link"} | keys)
    assert not Path("link").exists()
