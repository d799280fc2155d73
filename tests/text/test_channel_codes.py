"""The modem, CRCs and decoders of our own, against Sionna's and against exhaustive search."""

import itertools

import numpy as np
import pytest
import torch

from semcomm.text.classical.block_frames import BlockFrames
from semcomm.text.classical.channel_codes import ChannelCode
from semcomm.text.classical.crc import remainder, with_crc
from semcomm.text.classical.list_decoder import list_decode, polar_transform
from semcomm.text.classical.modem import BITS_PER_SYMBOL, Modem
from semcomm.text.classical.polar import PolarFrames, polar_code
from semcomm.text.frames import Reception
from semcomm.text.sionna_blocks import placed_on, sionna

CPU = torch.device("cpu")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def noisy_ratios(words, snr, random):
    """ln P(1) / P(0) of BPSK in Gaussian noise."""
    arrived = 2.0 * words - 1 + random.normal(size=words.shape) / snr**0.5
    return (2 * snr * arrived).astype(np.float32)


@pytest.mark.parametrize(("qam", "size"), BITS_PER_SYMBOL.items())
def test_the_modem_gives_sionnas_very_numbers(random, qam, size):
    modem, mapping, place = Modem(qam, CPU), sionna().mapping, placed_on(CPU)
    bits = torch.tensor(random.random((3, 400 * size)) < 0.5).float()
    scrambling, symbols = modem._scrambling(400 * size), modem.modulate(bits)
    assert torch.equal(symbols, mapping.Mapper("qam", size, **place)((bits + scrambling) % 2))
    fades, noise = torch.tensor(random.normal(size=(2, 3, 400, 2)) @ [1, 1j]).cfloat()
    ones = torch.ones(3, 400)
    reception = Reception(fades * symbols + noise / 3, fades, ones / 4, ones / 10, ones)
    theirs = mapping.Demapper("maxlog", "qam", size, **place)(*reception.zero_forced())
    assert torch.equal(modem.demodulate(reception), theirs * (1 - 2 * scrambling))


@pytest.mark.parametrize("size", [11, 16])
def test_the_crcs_are_5gs(random, size):
    bits = random.random((5, 70)) < 0.5
    theirs = sionna().fec.crc.CRCEncoder(f"CRC{size}", **placed_on(CPU))(torch.tensor(bits).float())
    assert np.array_equal(with_crc(bits, size), theirs)


@pytest.mark.parametrize("size", [8, 11, 16])
def test_a_crc_finds_every_burst_of_its_length(random, size):
    (word,) = with_crc(random.random((1, 40)) < 0.5, size)
    bursts = (np.arange(2**size)[:, None] << 17 >> np.arange(len(word)) & 1).astype(bool)
    assert np.flatnonzero(remainder(word ^ bursts, size) == 0).tolist() == [0]


def test_a_full_list_ranks_every_word_of_each_frames_own_code(random):
    free = np.stack([polar_code(k, 16).free for k in (6, 3, 5)])
    ratios = random.normal(size=free.shape).astype(np.float32)
    for mask, row, paths, costs in zip(free, ratios, *list_decode(ratios, free, 64), strict=True):
        inputs = np.zeros((2 ** mask.sum(), 16), bool)
        inputs[:, mask] = list(itertools.product([0, 1], repeat=mask.sum()))
        against = ((row < 0) != polar_transform(inputs.T).T) @ np.abs(row)
        assert np.array_equal(paths[costs < np.inf], inputs[against.argsort()])
        assert costs[: len(inputs)] == pytest.approx(np.sort(against), rel=1e-5)


def test_the_list_decoder_agrees_with_sionnas(random):
    free, polar = polar_code(32, 64).free, sionna().fec.polar
    frozen, bits = np.flatnonzero(~free), random.random((300, 32)) < 0.5
    words = polar.PolarEncoder(frozen, 64, **placed_on(CPU))(torch.tensor(bits).float()).numpy()
    assert np.array_equal(polar_transform(words.T.astype(bool))[free].T, bits)
    ratios = noisy_ratios(words, 1.3, random)
    theirs = polar.PolarSCLDecoder(frozen, 64, 8, **placed_on(CPU))(torch.tensor(ratios)).numpy()
    ours = list_decode(-ratios, np.tile(free, (300, 1)), 8)[0][:, 0, free]
    assert (ours != bits).any(1).mean() > 0.05
    assert (ours == theirs).all(1).mean() > 0.97  # theirs is exact where ours is max-log


@pytest.mark.parametrize(("k", "n"), [(40, 132), (88, 150)])
def test_the_turbo_decoder_gives_sionnas_bits_even_where_they_are_wrong(random, k, n):
    code, bits = ChannelCode("turbo", k, n, 2, CPU), torch.tensor(random.random((40, k)) < 0.5)
    ratios = torch.tensor(noisy_ratios(code.encode(bits.float()).numpy(), 2.2 * k / n, random))
    ours = code.decode(ratios)
    code.decoder = sionna().fec.turbo.TurboDecoder(
        code.encoder, algorithm="maxlog", **placed_on(CPU)
    )
    assert torch.equal(ours, code.decode(ratios))
    assert 0.1 < (ours != bits).any(1).float().mean() < 0.9


@pytest.mark.parametrize("rounds", [1, 3, 32])
@pytest.mark.parametrize("efficiency", [0.07, 0.9, 1.77, 6.4])
def test_a_polar_frames_length_tells_its_layout_and_wastes_little(rounds, efficiency):
    code = PolarFrames(rounds, 8, 4)
    code.configure(efficiency, CPU)
    for bits in (0, 1, 57, *range(1005, 1030, 4), 2010, 2017, 2049, 3025, 40_001):
        filler = code.payload(code.length(bits)) - bits
        assert 0 <= filler <= (1 + bits // 500) * (rounds * efficiency + 1)


@pytest.mark.parametrize(
    ("code", "sizes"),
    [
        (PolarFrames(8, 16, 4), [1, 130, 2500]),
        (BlockFrames("ldpc", 8, 16), [130, 4000]),
        (BlockFrames("turbo", 8, 16), [130]),
    ],
    ids=["polar", "ldpc", "turbo"],
)
def test_rounds_bring_new_bits_and_any_half_will_do(random, code, sizes):
    """A round holds fewer bits than the payload, so repeating one would never be enough."""
    code.configure(0.6, CPU)
    for length in map(code.length, sizes):
        payload = random.random((1, code.payload(length))) < 0.5
        ratios = (20 * code.encode(length, payload) - 10).view(8, -1).numpy()
        assert ratios.shape[1] < payload.size + 16
        halves = [(ratios * (np.arange(8)[:, None] // 4 == half)).ravel() for half in (0, 1)]
        for decoded in code.decode([length] * 2, halves, code.list_sizes[0]):
            assert np.array_equal(decoded.passed[0], payload[0])
