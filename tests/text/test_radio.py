"""Pilots, OFDM and QAM: against theory and Sionna, and with every link on equal terms."""

import math
from pathlib import Path

import pytest
import torch
from own_links import Bpsk, Letters, PerWord

from semcomm import parts
from semcomm.channels import Awgn, ComplexAwgn, Rician
from semcomm.errors import UserError
from semcomm.estimators import Mine
from semcomm.randomness import Rng
from semcomm.text import terms
from semcomm.text.evaluation import evaluate_link
from semcomm.text.frames import Frames, Reception
from semcomm.text.language.lattice import Shortlist
from semcomm.text.models import LmJscc
from semcomm.text.models.fade_estimation import refined
from semcomm.text.phy import Ideal, Ofdm, Pilots, puncturing
from semcomm.text.phy.fading import FlatFading
from semcomm.text.qam import QamQuantiser
from semcomm.text.settings import TrainingSettings
from semcomm.text.sionna_blocks import sionna
from semcomm.text.training import Trainer

CPU = torch.device("cpu")
BRIEF = TrainingSettings(steps=30, batch_size=16, validations=1, learning_rate=0.03)


def frames_of(lengths, amplitude=1.0):
    lengths = torch.as_tensor(lengths)
    return Frames(amplitude * Rng(9).normal(int(lengths.sum()), dtype=torch.complex64), lengths)


def estimate_error(crossing):
    return (crossing.reception.fades - crossing.truth.fades).abs().square().mean()


@pytest.fixture(scope="module")
def built(corpus):
    def build(link, phy, rate=None):
        link.stated_rate = rate
        terms.build(link, terms.tabulate(link, corpus), CPU)
        terms.calibrate(link, corpus, phy)
        return link

    return build


@pytest.mark.parametrize("channel", [Rician(), Rician(4, 7), Awgn()])
@pytest.mark.parametrize(("pilots", "snr_db"), [(1, -10), (4, 10)])
def test_the_estimates_error_is_the_lmmse_formula(channel, pilots, snr_db):
    crossing = Pilots(channel, pilots=pilots).carry(frames_of([6] * 20_000, 3), snr_db, Rng(0))
    formula = 1 / (1 + pilots * 10 ** (snr_db / 10))
    assert crossing.reception.fade_error.tolist()[::999] == pytest.approx([formula] * 121)
    assert estimate_error(crossing) == pytest.approx(formula, rel=0.03)
    assert crossing.measured_snr_db() == pytest.approx(snr_db, abs=0.05)


@pytest.mark.parametrize(
    "keys", [{}, {"profile": "D", "speed": 80, "antennas": 2}, {"delay_spread": 1e-6}]
)
def test_ofdm_states_the_error_of_its_estimate_and_of_its_symbols(keys):
    frames, layer = frames_of([2500, 1, *[200] * 500], 3), Ofdm(Rician(), **keys)
    crossing = layer.carry(frames, 15, Rng(0))
    heard = crossing.reception
    residue = (heard.symbols - heard.fades * frames.symbols).abs().square().mean()
    assert estimate_error(crossing) == pytest.approx(heard.fade_error.mean().item(), rel=0.08)
    assert residue == pytest.approx(heard.disturbance.mean().item(), rel=0.02)
    assert crossing.truth.fades.abs().square().mean() == pytest.approx(layer.antennas, rel=0.1)
    assert crossing.measured_snr_db() == pytest.approx(15, abs=0.05)


@pytest.mark.parametrize("profile", ["A", "D", "E"])
def test_antennas_fade_independently(profile):
    grid = Ofdm(Rician(), profile=profile, antennas=2).grid(torch.device("cpu"))
    first, second = grid.draw_fades(400, Rng(0))[..., 0].T
    assert (first * second.conj()).mean().abs() < 0.15
    assert second.abs().square().mean() == pytest.approx(1, abs=0.15)


def test_sionna_runs_beside_a_gpu_whose_driver_is_too_old(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda *_: pytest.fail("the GPU was used"))
    crossing = Ofdm(Rician()).carry(frames_of([8]), 10, Rng(0))
    assert crossing.reception.symbols.isfinite().all()


def test_ldpc_blocks_fail_as_in_a_plain_sionna_script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    import plain_ofdm

    # Many independent fades in a block make its errors sensitive to tenths of a decibel.
    setting = plain_ofdm.Setting("B", 500e-9, 3, 4, -1.5)
    with torch.random.fork_rng():
        theirs, ours = plain_ofdm.in_sionna(setting, 50), plain_ofdm.in_semcomm(setting, 300)
    stderr = math.hypot(*(part.std() / len(part) ** 0.5 for part in (theirs, ours)))
    assert 0.2 < theirs.mean() < 0.8
    assert abs(theirs.mean() - ours.mean()) < 2.5 * stderr


@pytest.mark.parametrize("layer", [Ideal, Pilots, Ofdm])
def test_no_receiver_sees_the_true_fade_but_on_the_ideal_layer(built, monkeypatch, layer):
    """The same samples arrive twice, and the second time every record of the fades is NaN."""
    link, heard = built(Bpsk(), None), []
    decode = link.decode
    link.decode = lambda reception: heard.append(reception) or decode(reception)
    evaluate_link(link, ["word"] * 20, layer(Rician()), [10])
    for owner, name in [(FlatFading, "cross"), (Ofdm, "_through_taps")]:

        def forgetful(*arguments, cross=getattr(owner, name)):  # noqa: B008
            arrival = cross(*arguments)
            return arrival._replace(fades=arrival.fades * math.nan)

        monkeypatch.setattr(owner, name, forgetful)
    evaluate_link(link, ["word"] * 20, layer(Rician()), [10])
    assert all(map(torch.equal, *heard)) == (layer is not Ideal)


@pytest.mark.parametrize("layer", [Pilots(Rician(), pilots=2), Ofdm(Rician())])
def test_links_meet_the_same_fades_whatever_their_lengths(layer):
    def first_fades(layer, length):
        return layer.carry(frames_of([length] * 150), math.inf, Rng(4)).truth.fades[::length].abs()

    other = Ideal(Rician()) if isinstance(layer, Pilots) else layer
    torch.testing.assert_close(first_fades(layer, 3), first_fades(other, 1000))


@pytest.mark.parametrize("channel", [Rician(), ComplexAwgn()])
@pytest.mark.parametrize("kind", [Ideal, Pilots, Ofdm])
def test_a_layer_makes_its_tensors_on_the_streams_device(kind, channel):
    layer, frames, first, second = kind(channel), frames_of([20, 7]), Rng(0), Rng(0)
    layer.kept_share = 0.9
    usual = layer.carry(frames, 6, first).reception
    with torch.device("meta"):
        assert all(map(torch.equal, usual, layer.carry(frames, 6, second).reception))


def test_a_fade_lasts_for_the_coherence_and_each_gets_its_pilots():
    frames, channel = frames_of([10, 3]), Rician(coherence=4)
    for layer, runs in [(Ideal(channel), [4, 4, 2, 3]), (Pilots(channel), [3, 3, 3, 1, 3])]:
        crossing = layer.carry(frames, 10, Rng(0))
        for fades in (crossing.truth.fades, crossing.reception.fades):
            assert fades.real.unique_consecutive(return_counts=True)[1].tolist() == runs
        assert layer.channel_uses(frames.lengths) == len(crossing.sent)
    assert len(crossing.sent) == 13 + 5
    assert Ofdm(Rician()).channel_uses(torch.tensor([900, 36])) == pytest.approx(14 * (72 + 5))


def test_puncturing_spares_no_place_and_claims_nothing_of_what_it_drops():
    lengths = torch.full((2000,), 16)
    places = puncturing.kept_places(lengths, puncturing.kept_lengths(lengths, 0.75))
    assert (places.diff() > 0).all()
    assert (places % 16).bincount().tolist() == pytest.approx([1500] * 16, abs=10)
    layer, frames = Pilots(Rician()), frames_of([16] * 5)
    layer.kept_share = 0.75
    guess, error = layer.carry(frames, math.inf, Rng(0), 1).reception.equalised()
    assert (error == 1).sum() == 20
    torch.testing.assert_close(guess, frames.symbols * (error < 1))


@pytest.mark.parametrize("name", ["per_word", "lm_jscc", "huffman_ldpc"])
def test_overheads_are_included_in_the_rate_and_limits_are_not_claimed(built, corpus, name):
    keys = {"vocabulary": 400, "order": 2, "context": 0} if name == "lm_jscc" else {}
    link = built(parts.make("model", name, **keys), None, rate=8)
    sentences = link.sendable(corpus, corpus.validation)
    for layer in (Pilots(Rician(0, 24), qam=16), Ofdm(Rician(), antennas=2), Ideal(Rician(0, 24))):
        terms.calibrate(link, corpus, layer)
        point = evaluate_link(link, sentences, layer, [40])[40]
        assert point["symbols_per_word"] == pytest.approx(8, rel=0.02)
        assert point["measured_snr_db"] == pytest.approx(40, abs=0.3)
        assert (layer.kept_share < 1) == (name == "per_word" and not layer.tells_fades)
        assert name == "per_word" or point.value > 0.95
        assert not any(metric.startswith("limit") for metric in point.metrics)


def test_a_fixed_link_that_isnt_punctured_pays_on_top(built, corpus):
    for link, layer in [(PerWord(8), Ofdm(Awgn(), puncture=False)), (Bpsk(), Ofdm(Awgn()))]:
        sentences = corpus.validation
        rate = len(built(link, None).transmit(sentences).symbols) / link.words_in(sentences)
        point = evaluate_link(built(link, layer, rate), sentences, layer, [math.inf])[math.inf]
        assert point["symbols_per_word"] == pytest.approx(rate * 1078 / 936)
    assert point.value == 1
    with pytest.raises(UserError, match="pilots alone"):
        built(PerWord(), Pilots(Rician(), pilots=50), 2)


@pytest.mark.parametrize("order", [4, 16, 64, 256])
def test_rounding_finds_the_nearest_of_sionnas_points(order):
    points = torch.from_numpy(sionna().mapping.qam(order.bit_length() - 1))
    x = frames_of([2000]).symbols
    nearest = points[(x[:, None] - points).abs().argmin(1)]
    torch.testing.assert_close(
        QamQuantiser(order).round_symbols(5 * x, torch.tensor(25.0)), 5 * nearest
    )


@pytest.mark.parametrize(
    ("make", "layer", "estimator"),
    [(lambda: PerWord(4), Pilots(Rician(), 16), Mine), (Letters, Ofdm(Rician(), 16), None)],
)
def test_links_train_on_the_constellation_that_they_send(built, corpus, make, layer, estimator):
    link, sent, carry = built(make(), layer), [], layer.carry
    trainer = Trainer(link, corpus, layer, estimator and estimator(), 0, BRIEF)
    first = trainer._trial_loss(trainer.validation[0])
    layer.carry = lambda frames, *rest: sent.append(frames.symbols) or carry(frames, *rest)
    trainer.run()
    assert trainer._trial_loss(trainer.validation[0]) < 0.9 * first
    for symbols in (sent[0], link.transmit(corpus.test).symbols):
        assert len(torch.view_as_real(symbols.detach()).unique()) == 4
    found = {quantity.metric: quantity.value for quantity in trainer.trace()}
    assert found.keys() == {"validation_loss", *["estimate"] * bool(estimator)}
    assert found.get("estimate", 0) < math.log(16)


def test_a_link_that_takes_over_the_rounding_must_do_it(built):
    link = PerWord()
    link.hold_to = lambda qam: None
    with pytest.raises(UserError, match="off the 16-QAM"):
        built(link, Ideal(Rician(), qam=16))


@pytest.mark.parametrize("coherence", ["sentence", 40])
def test_lm_jscc_improves_on_the_pilots_estimate_and_knows_by_how_much(built, corpus, coherence):
    layer = Pilots(Rician(0, coherence), pilots=2)
    book = built(LmJscc(vocabulary=400, order=2, context=0), layer, 8).codebook
    with torch.no_grad():
        symbols = book(
            torch.multinomial(book.frequency, 6000, True, generator=Rng(0).generators[0]).view(
                300, -1
            )
        )
        frames = Frames(symbols.flatten(), torch.full((300,), symbols.shape[1]))
        crossing = layer.carry(frames, 6, Rng(1), 1)
        better = refined(book, Reception(*(f.view_as(symbols) for f in crossing.reception)))
    error = (better.fades.flatten() - crossing.truth.fades).abs().square().mean()
    assert error < 0.6 * estimate_error(crossing)
    assert error == pytest.approx(better.fade_error.mean().item(), rel=0.35)
    told = Reception(*(field.view_as(symbols) for field in crossing.truth))
    assert refined(book, told) is told


def test_decisions_improve_a_fades_estimate_as_far_as_they_are_right(built):
    layer = Pilots(Rician(), pilots=2)
    book = built(LmJscc(vocabulary=400, order=2, context=0), layer, 8).codebook
    tokens = torch.multinomial(book.frequency, 6000, True, generator=Rng(0).generators[0])
    with torch.no_grad():
        symbols = book(tokens.view(300, -1))
        frames = Frames(symbols.flatten(), torch.full((300,), symbols.shape[1]))
        crossing = layer.carry(frames, -6, Rng(1), 1)
        reception = Reception(*(field.view_as(symbols) for field in crossing.reception))

        def knowing(weak):
            rows = (weak.symbols[:, :1] == reception.symbols[:, 0]).nonzero()[:, 1]
            listed = tokens.view(300, -1, 1)[rows].expand(-1, -1, 2)
            posterior = torch.tensor([1.0, 0.0]).expand(listed.shape)
            return Shortlist(listed, posterior, posterior)

        first, second = (
            (refined(book, reception, decode).fades.flatten() - crossing.truth.fades).abs().square()
            for decode in (None, knowing)
        )
    assert second.mean() < 0.5 * first.mean()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Rician(coherence=0), "channel.coherence is 0"),
        (lambda: Rician(coherence=2.5), "whole number"),
        (lambda: Ideal(Rician(), qam=8), "phy.qam is 8"),
        (lambda: Pilots(Rician(coherence="symbol")), "no room for data"),
        (lambda: Ofdm(Rician(k=2)), "phy.profile=D"),
        (lambda: Ofdm(Awgn(), speed=30), "channel=rayleigh"),
        (lambda: Ofdm(Rician(), pilot_symbols=[]), "phy.pilot_symbols"),
        (lambda: Ofdm(Rician(), delay_spread=1e-5).grid(CPU), "would leak"),
        (lambda: Ideal(ComplexAwgn(2)), "carries no text"),
    ],
)
def test_keys_that_dont_fit_are_refused(make, message):
    with pytest.raises(UserError, match=message):
        make()
