"""Text through a user's own function or class, and stored links on other layers."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from own_links import Bpsk, ClippedAwgn, ClippedRician, PerWord
from scipy import special

from semcomm import open_link
from semcomm.channels import Channel, ComplexAwgn, ComplexChannel, FunctionChannel, Rician
from semcomm.errors import UserError
from semcomm.examples import simulators
from semcomm.randomness import Rng
from semcomm.runs.results import read_results
from semcomm.text import terms
from semcomm.text.evaluation import evaluate_link
from semcomm.text.frames import Frames
from semcomm.text.phy import Ideal, Ofdm, Pilots
from semcomm.text.settings import TrainingSettings
from semcomm.text.training import Trainer

SYMBOLS = Frames(3 * Rng(0).normal(600, dtype=torch.complex64), torch.tensor([200, 100, 200, 100]))


def faint_noise(x, rng):
    return 1j * x + 0.01 * (rng.normal(size=x.shape) + 1j * rng.normal(size=x.shape))


def own_fade(x, rng):
    return x * complex(*rng.normal(size=2))


class Limiter(ComplexChannel):
    def transform(self, x, rng):
        return x / (1 + x.abs() ** 4) ** 0.25


class Detached(ComplexChannel):
    def transform(self, x, rng):
        return x.detach()


class Echo(Channel):
    input_dim = memory = 2

    def sample(self, x, rng):
        raise NotImplementedError

    def step(self, x, state, rng):
        return x + 0.5 * state, x


@pytest.mark.parametrize(
    "channel",
    [
        FunctionChannel(np.negative),
        FunctionChannel(faint_noise),
        FunctionChannel(simulators.complex_gaussian, input_dim=2),
        ComplexAwgn(),
    ],
)
def test_the_snr_holds_whoever_adds_the_noise(channel):
    link = Bpsk(5)
    terms.build(link, {}, torch.device("cpu"))
    point = evaluate_link(link, ["word" * 2] * 400, Ideal(channel), [4])[4]
    bit_error = special.erfc(math.sqrt(10**0.4)) / 2
    assert point["sentence_error"] == pytest.approx(1 - (1 - bit_error) ** 64, abs=0.07)
    assert point["measured_snr_db"] == pytest.approx(4, abs=0.1)
    assert "limit_delivered" not in point.metrics


@pytest.mark.parametrize("layer", [Ideal, Pilots, Ofdm])
def test_a_functions_own_fades_are_told_or_estimated(layer):
    heard = layer(FunctionChannel(own_fade)).carry(SYMBOLS, math.inf, Rng(0)).reception
    torch.testing.assert_close(heard.zero_forced()[0], SYMBOLS.symbols, atol=0.05, rtol=0.01)
    assert len(heard.fades[[0, 200, 300, 500]].abs().unique()) == 4


def test_an_amplifier_gets_unit_energy_and_under_ofdm_the_time_samples():
    def distortion(layer, symbols):
        heard = layer.carry(SYMBOLS._replace(symbols=symbols), math.inf, Rng(0)).reception
        return (heard.zero_forced()[0] - symbols).abs().square().mean() / 9

    on_a_circle = 3 * SYMBOLS.symbols.sgn()
    told = Ideal(Limiter()).carry(SYMBOLS._replace(symbols=on_a_circle), 9, Rng(0)).reception
    assert told.fades.real.tolist() == pytest.approx([2**-0.25] * 600, abs=1e-4)
    assert distortion(Ideal(Limiter()), on_a_circle) < 1e-9
    assert distortion(Ofdm(Limiter()), on_a_circle) > 0.03


def test_memory_stays_within_a_frame():
    x = SYMBOLS.symbols
    y = Ideal(Echo()).carry(SYMBOLS, math.inf, Rng(0)).reception.symbols
    torch.testing.assert_close(y[200:202], x[200:202] + 0.5 * torch.tensor([0, x[200]]))


@pytest.mark.parametrize("channel", [ClippedAwgn(), ClippedRician()])
def test_a_subclass_is_crossed_by_its_own_sample(channel):
    layer = Ideal(channel)
    gentle, driven = (layer.carry(SYMBOLS, snr, Rng(0)).truth.fades.abs() for snr in (-20, 20))
    assert gentle.square().mean() == pytest.approx(1, abs=0.15)
    assert driven.max() < 0.3
    assert not layer.has_theory


def test_training_needs_a_gradient(ready, corpus):
    settings = TrainingSettings(steps=20, batch_size=16, validations=1, learning_rate=0.03)
    trainer = Trainer(ready(PerWord()), corpus, Pilots(Limiter()), None, 0, settings)
    before = trainer.link.send.weight.clone()
    first = trainer.validate()
    trainer.run()
    assert trainer.best["loss"] < first - 0.3
    assert not torch.equal(before, trainer.link.send.weight)
    for channel in (FunctionChannel(np.negative), Detached()):
        with pytest.raises(UserError, match="has no gradient"):
            Trainer(ready(PerWord()), corpus, Ideal(channel))


@pytest.mark.parametrize(
    ("function", "snr_db", "message"),
    [
        (np.abs, 6, "one complex symbol"),
        (lambda x: x[1:], 6, "returned shape"),
        (lambda x: x[:, 0], 6, "raised IndexError"),
        (simulators.gaussian, 6, "real part alone"),
        (lambda x: faint_noise(x, np.random.default_rng()), 6, "its argument `rng`"),
        (faint_noise, math.inf, "must be finite"),
    ],
)
def test_a_faulty_function_is_refused(function, snr_db, message):
    with pytest.raises(UserError, match=message):
        Ideal(FunctionChannel(function)).carry(SYMBOLS, snr_db, Rng(0))


def test_a_stored_link_crosses_other_layers_and_returns_to_its_own(semcomm, text_file, corpus):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "release-0.2" / "deepsc", "link")
    opened, text = open_link("link"), "The council signs the report today."
    before = opened.send(text, 0)
    command = "task=evaluate run=link phy=pilots phy.qam=16 eval.snr_db=6 data=files out=scored"
    assert semcomm(command, f"data.path={text_file}")[0] == 0
    scored = read_results(Path("scored/results.csv")).set_index("metric")["value"]
    layer = Pilots(Rician(), qam=16)
    point = opened.evaluate(corpus, phy=layer, snr_db=6)[6]
    assert point.value == pytest.approx(scored["sentence_bleu1"])
    assert point["symbols_per_word"] == pytest.approx(before["symbols_per_word"], rel=0.02)
    assert layer.kept_share == 1
    sent = opened.send(text, 0, own_fade, phy="pilots")
    assert sent["symbols_per_word"] > before["symbols_per_word"]
    assert opened.send(text, 0).metrics == before.metrics
    refusal = semcomm("task=text channel=function channel.target=numpy.negative")[0]
    assert "channel=function: numpy.negative has no gradient" in refusal
