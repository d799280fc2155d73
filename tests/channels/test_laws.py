import math

import numpy as np
import pytest
import torch
from scipy import special, stats

from semcomm.channels import Awgn, Rician
from semcomm.randomness import Rng
from semcomm.text.classical.modem import Modem
from semcomm.text.frames import Frames
from semcomm.text.phy import Ideal

CHANNELS = {"awgn": Awgn(), "rayleigh": Rician(0), "rician": Rician(4)}
CPU = torch.device("cpu")


def q(x):
    return special.erfc(x / math.sqrt(2)) / 2


def propagate(frames, channel, snr_db, rng):
    return Ideal(channel).carry(frames, snr_db, rng).reception


def one_symbol_frames(symbols):
    return Frames(symbols, torch.ones(len(symbols), dtype=torch.long))


@pytest.mark.parametrize("snr_db", [-5, 6, 30])
@pytest.mark.parametrize("name", CHANNELS)
def test_measured_snr_and_fading_gain(name, snr_db):
    frames = one_symbol_frames(torch.ones(200_000, dtype=torch.complex64))
    y, h, *_ = propagate(frames, CHANNELS[name], snr_db, Rng(1))
    assert -10 * (y - h).abs().square().mean().log10() == pytest.approx(snr_db, abs=0.04)
    assert h.abs().square().mean() == pytest.approx(1, abs=0.01)


def test_rician_k_is_the_linear_ratio_of_direct_to_scattered_power():
    h = Rician(4).draw_fades(200_000, Rng(0))
    assert h.mean().abs().square() / h.var() == pytest.approx(4, rel=0.02)


@pytest.mark.parametrize("name", CHANNELS)
def test_uncoded_qpsk_bit_errors_match_theory(name):
    snr = 10**0.6
    theory = {
        "awgn": q(math.sqrt(snr)),
        "rayleigh": (1 - math.sqrt(snr / (2 + snr))) / 2,
        "rician": stats.rice(math.sqrt(8), scale=0.1**0.5).expect(lambda r: q(r * math.sqrt(snr))),
    }[name]
    assert bit_error_rate(4, CHANNELS[name], 6) == pytest.approx(theory, rel=0.04)


def test_uncoded_64qam_is_gray_mapped():
    d = math.sqrt(10**1.8 / 21)
    theory = (7 * q(d) + 6 * q(3 * d) - q(5 * d)) / 12  # Cho and Yoon's series
    assert bit_error_rate(64, Awgn(), 18) == pytest.approx(theory, rel=0.04)


def bit_error_rate(qam, channel, snr_db):
    modem = Modem(qam, CPU)
    bits = (Rng(2).uniform(1, 480_000) < 0.5).float()
    reception = propagate(one_symbol_frames(modem.modulate(bits)[0]), channel, snr_db, Rng(3))
    return float(((modem.demodulate(reception.select(None)) > 0) != bits).float().mean())


def test_capacity_noise_has_unit_variance_and_matches_the_likelihood():
    y = Awgn().sample(torch.full((1, 200_000, 1), 3.0), Rng(0)).numpy()
    entropy = -Awgn().log_likelihood(y, np.array(3.0)).mean()
    assert y.var() == pytest.approx(1, abs=0.01)
    assert entropy == pytest.approx(0.5 * math.log(2 * math.pi * math.e), abs=0.005)


def test_rayleigh_capacity_is_the_closed_form():
    assert Rician().complex_capacity(10) == pytest.approx(math.exp(0.1) * special.exp1(0.1))


@pytest.mark.parametrize("coherence", ["sentence", "symbol"])
def test_links_see_the_same_fades_whatever_their_frame_lengths(coherence):
    def first_fades(length):
        frames = Frames(torch.ones(50 * length, dtype=torch.complex64), torch.full((50,), length))
        return propagate(frames, Rician(0, coherence), 5, Rng(4)).fades.view(50, -1)[:, :3]

    fades = first_fades(3)
    assert torch.equal(fades, first_fades(11))
    assert torch.equal(fades[:, 0], fades[:, 1]) == (coherence == "sentence")
    assert len(set(fades[:, 0].tolist())) == 50


def test_a_trial_draws_the_same_numbers_alone_or_with_others():
    assert torch.equal(Rng([3, 4, 5]).normal(3, 40)[1], Rng([4]).normal(1, 40)[0])
    assert not torch.equal(Rng(4, stream="a").uniform(9), Rng(4, stream="b").uniform(9))
