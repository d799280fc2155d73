"""Block errors of 5G LDPC on QPSK over OFDM: in Sionna alone, and through semcomm's layer."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor

from semcomm.channels import Rician
from semcomm.randomness import Rng
from semcomm.text.classical.channel_codes import ChannelCode
from semcomm.text.classical.modem import Modem
from semcomm.text.frames import Frames
from semcomm.text.phy import Ofdm
from semcomm.text.sionna_blocks import sionna

# About a sentence of huffman_ldpc. Six such blocks fill the default slot.
DATA_BITS, CODED_BITS, BLOCKS = 200, 312, 6
SLOTS_AT_ONCE = 50


class Setting(NamedTuple):
    profile: Literal["A", "B", "C", "D", "E"]
    delay_spread: float
    speed: float
    antennas: int
    snr_db: float


def in_sionna(setting: Setting, slots: int, seed: int = 0) -> Tensor:
    """Each slot's share of wrong blocks. This sets Sionna's global seed, as such scripts do."""
    phy, (profile, delay_spread, speed, antennas, snr_db) = sionna(), setting
    phy.config.seed, ofdm, noise = seed, phy.ofdm, 10 ** (-snr_db / 10)
    mask = torch.zeros(1, 1, 14, 72)
    mask[..., [2, 11], ::2] = 1
    pattern = ofdm.PilotPattern(mask, phy.mapping.QAMSource(2)([1, 1, 72]))
    grid = ofdm.ResourceGrid(14, 72, 30e3, cyclic_prefix_length=5, pilot_pattern=pattern)
    tdl = phy.channel.tr38901.TDL(
        profile, delay_spread, 3.5e9, min_speed=speed, num_rx_ant=antennas
    )
    channel = phy.channel.OFDMChannel(tdl, grid)
    estimator = ofdm.LMMSEChannelEstimator(
        grid,
        ofdm.tdl_time_cov_mat(profile, speed, 3.5e9, grid.ofdm_symbol_duration, 14),
        ofdm.tdl_freq_cov_mat(profile, 30e3, 72, delay_spread),
    )
    equaliser = ofdm.LMMSEEqualizer(grid, phy.mimo.StreamManagement([[1]], 1))
    encoder = phy.fec.ldpc.LDPC5GEncoder(DATA_BITS, CODED_BITS, 2)
    decoder = phy.fec.ldpc.LDPC5GDecoder(encoder)
    mapper, demapper = phy.mapping.Mapper("qam", 2), phy.mapping.Demapper("maxlog", "qam", 2)
    wrong = []
    for batch in torch.arange(slots).split(SLOTS_AT_ONCE):
        bits = phy.mapping.BinarySource()([len(batch), BLOCKS, DATA_BITS])
        sent = ofdm.ResourceGridMapper(grid)(mapper(encoder(bits)).view(len(batch), 1, 1, -1))
        y = channel(sent, noise)
        ratios = demapper(*equaliser(y, *estimator(y, noise), noise))
        wrong.append((decoder(ratios.view(len(batch), BLOCKS, -1)) != bits).any(2))
    return torch.cat(wrong).float().mean(1).cpu()


def in_semcomm(setting: Setting, blocks: int, seed: int = 0) -> Tensor:
    """Whether each block is wrong, with the coder and modem of the LDPC links."""
    profile, delay_spread, speed, antennas, snr_db = setting
    rng, layer = Rng(seed), Ofdm(Rician(), None, profile, delay_spread, speed, antennas)
    code, modem = ChannelCode("ldpc", DATA_BITS, CODED_BITS, 2, rng.device), Modem(4, rng.device)
    bits = (rng.uniform(blocks, DATA_BITS) < 0.5).float()
    symbols = modem.modulate(code.encode(bits))
    frames = Frames(symbols.flatten(), torch.full((blocks,), symbols.shape[1]))
    reception = layer.carry(frames, snr_db, rng).reception
    by_block = reception.select(torch.arange(symbols.numel()).view_as(symbols))
    return (code.decode(modem.demodulate(by_block)) != bits).any(1).float()
