"""Polar links, retransmission, and the limits beside them."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

from semcomm import open_link
from semcomm.channels import Awgn, Rician
from semcomm.errors import UserError
from semcomm.runs.results import read_results
from semcomm.text import terms
from semcomm.text.classical import HuffmanLdpc, LmLdpc, LmPolar
from semcomm.text.frames import Reception
from semcomm.text.harq import Harq
from semcomm.text.limits import finite_length_delivery, limits
from semcomm.text.phy import Ideal, Pilots
from semcomm.text.sending import send_text
from semcomm.text.transfer import Transfer, TransferLog

LINKS = {
    "polar": lambda harq: LmPolar(12, 32, vocabulary=500, harq=harq),
    "lm_ldpc": lambda harq: LmLdpc(12, vocabulary=500, harq=harq),
    "turbo": lambda harq: HuffmanLdpc(12, "turbo", harq=harq),
}


@pytest.fixture(scope="module")
def links(ready):
    return {name: ready(make(Harq(4))) for name, make in LINKS.items()}


@pytest.fixture(scope="module")
def held_out(corpus):
    return corpus.as_written(corpus.validation)


class Spy(Ideal):
    """Notes each round's fade for each sentence."""

    def __init__(self, channel):
        super().__init__(channel)
        self.fades = []

    def carry(self, frames, *arguments):
        crossing = super().carry(frames, *arguments)
        self.fades.append(crossing.truth.fades[frames.lengths.cumsum(0) - 1])
        return crossing


@pytest.mark.parametrize("name", LINKS)
def test_rounds_are_sent_and_charged_only_as_needed(links, corpus, name):
    link = links[name]
    sentences = link.sendable(corpus, corpus.validation)
    transfer = Transfer(link, sentences, Ideal(Rician()))
    most = len(transfer.frames.symbols)
    assert most / link.words_in(sentences) == pytest.approx(12, rel=0.02)
    clean, fair, lost = map(transfer.at, (math.inf, 8, -20))

    assert [delivery.sentence for delivery in clean.deliveries] == sentences
    assert clean.channel_uses == most / 4
    assert clean.scores["throughput"].value == link.words_in(sentences) / clean.channel_uses
    assert clean.scores["rounds"].value == clean.scores["feedback_bits"].value == 1

    assert most / 4 < fair.channel_uses < most * 0.75
    assert fair.scores["rounds"].value == pytest.approx(4 * fair.channel_uses / most, rel=0.05)
    assert sum(
        d.sentence == s for d, s in zip(fair.deliveries, sentences, strict=True)
    ) > 0.9 * len(sentences)
    assert fair.scores["measured_snr_db"].value == pytest.approx(8, abs=0.4)

    assert lost.channel_uses == most
    wanted = {"rounds": 4, "feedback_bits": 3, "throughput": 0, "undetected_error": 0}
    assert {metric: lost.scores[metric].value for metric in wanted} == wanted
    assert not any(sure for delivery in lost.deliveries for sure in delivery.confidence)


def test_each_round_has_a_new_fade_and_links_meet_the_same_ones(links, held_out):
    layers = Spy(Rician()), Spy(Rician())
    for name, layer in zip(("polar", "turbo"), layers, strict=True):
        Transfer(links[name], held_out, layer, seed=5).at(0)
    first, second = (torch.stack(layer.fades) for layer in layers)
    assert torch.equal(first, second)
    assert len(first.abs().unique()) == 4 * len(held_out)


@pytest.mark.parametrize("layer", [Ideal, Pilots])
@pytest.mark.parametrize("coherence", [25, 10**5])
def test_a_fade_runs_on_from_round_to_round(links, held_out, layer, coherence):
    transfer = Transfer(links["polar"], held_out[:1], layer(Rician(0, coherence)))
    rounds = list(transfer._rounds(math.inf, TransferLog(transfer.link)))
    fades = torch.cat([reception.fades for reception in rounds])
    changes = (fades.diff().abs() > 1e-4).nonzero()[:, 0].tolist()
    room = coherence - (4 if layer is Pilots else 0)  # ⌊0.8 √25⌋ pilots
    assert len(rounds) == 4
    assert changes == list(range(room - 1, len(fades) - 1, room))


def test_no_retransmission_escapes_a_fade_that_outlasts_it(links, held_out):
    def errors(channel):
        outcome = Transfer(links["polar"], held_out * 3, Ideal(channel)).at(3)
        return np.mean(
            [d.sentence != s for d, s in zip(outcome.deliveries, held_out * 3, strict=True)]
        )

    link = links["polar"]
    bits = sum(len(stream) + link.code.crc_bits for stream in link.compress(held_out))
    rate = bits / len(link.transmit(held_out).symbols)
    outage = 1 - math.exp(-(2**rate - 1) / 10**0.3)
    assert outage - 0.04 < errors(Rician(0, 10**5)) < 2 * outage + 0.04
    assert errors(Rician()) < outage / 3


def test_a_fade_that_outlasts_the_rounds_needs_its_pilots_once(links, held_out):
    transfer = Transfer(links["polar"], held_out, Pilots(Rician(0, 10**5), pilots=3))
    symbols, pilots = len(transfer.frames.symbols), 3 * len(held_out)
    assert transfer.at(math.inf).channel_uses == symbols / 4 + pilots
    assert transfer.at(-30).channel_uses == symbols + pilots


@pytest.mark.parametrize("name", LINKS)
def test_the_receiver_stops_without_seeing_the_truth(links, name):
    """Another sentence's signal takes the place of the one sent: only the audit can tell."""
    link, sent, forged = links[name], "the council signs the report", "the report signs the council"
    other, transfer = (Transfer(link, [sentence], Ideal(Awgn())) for sentence in (forged, sent))
    transfer.frames = other.frames
    deliveries, _, scores, *_ = transfer.at(30)
    assert deliveries[0].sentence == forged
    wanted = {"rounds": 1, "undetected_error": 1, "throughput": 0}
    assert {metric: scores[metric].value for metric in wanted} == wanted


def test_the_receiver_gets_no_round_before_it_has_asked(links, held_out, monkeypatch):
    link, calls = links["polar"], []
    transfer, attempt = Transfer(link, held_out, Ideal(Rician())), link.attempt

    def noting(reception, lengths, rounds):
        assert len(reception.symbols) == lengths.sum()
        calls.append((lengths // rounds, attempts := attempt(reception, lengths, rounds)))
        return attempts

    monkeypatch.setattr(link, "attempt", noting)
    uses, waiting = transfer.at(-2).channel_uses, transfer.frames.lengths // 4
    for lengths, attempts in calls:
        assert torch.equal(lengths, waiting)
        waiting = waiting[[not accepted for _, accepted in attempts]]
    assert len(calls) == 4
    assert uses == sum(lengths.sum() for lengths, _ in calls)


@pytest.mark.parametrize("name", LINKS)
def test_a_word_of_zeros_passes_any_crc_but_is_not_accepted(links, name):
    link = links[name]
    length = link.code.length(20)
    zeros = link.code.encode(length, np.zeros((1, link.code.payload(length)), bool))
    symbols = link.code.modem.modulate(zeros)[0]
    ones = torch.ones(len(symbols))
    reception = Reception(symbols, ones + 0j, ones / 100, 0 * ones, ones)
    assert not link.attempt(reception, torch.tensor([len(symbols)]), 4)[0].accepted


def test_every_round_pays_for_its_pilots(ready, corpus, held_out):
    link, layer = ready(LmPolar(20, 4, vocabulary=500, harq=Harq(4))), Pilots(Rician(), pilots=3)
    link.stated_rate = 20
    terms.calibrate(link, corpus, layer)
    transfer = Transfer(link, held_out, layer)
    most = transfer.at(-30).channel_uses
    assert most == len(transfer.frames.symbols) + 4 * 3 * len(held_out)
    assert most / link.words_in(held_out) == pytest.approx(20, rel=0.02)
    assert [delivery.sentence for delivery in transfer.at(15).deliveries] == held_out


def test_longer_lists_deliver_more_and_polar_codes_more_than_ldpc(ready, held_out):
    def delivered(link):
        deliveries = Transfer(ready(link), held_out * 3, Ideal(Awgn())).at(-1).deliveries
        return np.mean([d.sentence == s for d, s in zip(deliveries, held_out * 3, strict=True)])

    long, short = (delivered(LmPolar(4, size, vocabulary=500)) for size in (32, 1))
    assert long > short + 0.15
    assert short > delivered(LmLdpc(4, vocabulary=500))


def test_long_sentences_cross_fades_in_several_blocks(links):
    text = "語" * 50 + " " + "Ωμέγα 🙂 " * 19 + "end"
    received = send_text(links["polar"], text, Ideal(Rician()), 12)
    assert received.text == text
    assert links["polar"].code._layout(len(links["polar"].encode([text])[0]) // 4).blocks > 2


def test_rounds_that_cannot_be_met_are_refused(ready):
    with pytest.raises(UserError, match=r"need at least .* in 32 rounds"):
        ready(LmPolar(3, vocabulary=500, harq=Harq(32)))
    for rounds in (0, 2.5, 33):
        with pytest.raises(UserError, match="Harq: rounds"):
            Harq(rounds)


def test_a_stored_link_keeps_its_rounds(semcomm, text_file):
    scoring = "eval.snr_db=[3] eval.sentences=20"
    made = f"task=text model=lm_polar model.vocabulary=500 harq.rounds=3 data=files {scoring}"
    assert semcomm(made, f"data.path={text_file}", "out=link")[0] == 0
    assert semcomm(f"task=evaluate run=link {scoring} out=again")[0] == 0
    first, again = (
        read_results(Path(folder, "results.csv")).set_index("metric")["value"]
        for folder in ("link", "again")
    )
    metrics = ["rounds", "feedback_bits", "throughput", "symbols_per_word", "undetected_error"]
    assert first[metrics].tolist() == again[metrics].tolist()
    assert 1 < first["rounds"] < 3
    assert open_link("link").send("Zoë signs.", snr_db=-30)["rounds"] == 3


def test_the_normal_approximation_meets_its_formula_and_shannons_limit():
    snr, uses = 4.0, np.array([100.0, 1e9, 1e9])
    capacity, dispersion = math.log1p(snr), snr * (snr + 2) / (snr + 1) ** 2
    short = 100 * capacity - math.sqrt(100 * dispersion) * stats.norm.isf(0.03) + math.log(200) / 2
    nats = np.array([short, 0.999e9 * capacity, 1.001e9 * capacity])
    found = finite_length_delivery(nats, uses, np.array([capacity]), np.array([dispersion]))
    assert found == pytest.approx([0.97, 1, 0])


@pytest.mark.parametrize(
    ("channel", "rounds"), [(Awgn(), 1), (Rician(), 1), (Rician(), 4), (Rician(2, "symbol"), 2)]
)
def test_the_finite_limit_is_the_information_densitys_tail(channel, rounds):
    """Against draws of Σ ln p(y | x) / p(y), for inputs of constant total energy."""
    random, n, k, snr = np.random.default_rng(0), 200, 200.0, 2.2
    real, imaginary = random.normal(size=(2, 3, 4000, n)) / math.sqrt(2)
    x, noise, scattered = real + 1j * imaginary
    parts = x.reshape(4000, 1 if channel.fade_length else rounds, -1)
    x = (parts * np.sqrt(snr / (abs(parts) ** 2).mean(2, keepdims=True))).reshape(x.shape)
    fades = 1.0
    if isinstance(channel, Rician):
        held = scattered if channel.fade_length else scattered[:, :rounds].repeat(n // rounds, 1)
        fades = (math.sqrt(channel.k) + held) / math.sqrt(channel.k + 1)
    power = 1 + snr * abs(fades) ** 2
    density = (np.log(power) + abs(fades * x + noise) ** 2 / power - abs(noise) ** 2).sum(1)
    found = limits(Ideal(channel), 10 * math.log10(snr), k, np.array([20]), n, rounds)
    truth = np.mean(density > k - math.log(2 * n) / 2)
    assert found["limit_delivered_finite"].value == pytest.approx(truth, abs=0.025)
    assert found["limit_throughput"].value * k / 20 == pytest.approx(density.mean() / n, rel=0.03)
