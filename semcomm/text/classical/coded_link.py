"""Separate coding: a source code, a CRC, a modern channel code and soft demapping."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import torch
from bitarray import bitarray
from torch import Tensor

from semcomm.errors import require
from semcomm.parts import SymbolsPerWord
from semcomm.text.classical.block_frames import BlockFrames
from semcomm.text.classical.frame_code import FrameCode
from semcomm.text.classical.modem import BITS_PER_SYMBOL, to_streams, to_tensor
from semcomm.text.classical.polar import PolarFrames
from semcomm.text.frames import Reception, map_equal_groups, map_frames
from semcomm.text.harq import ONE_ROUND, Attempt, Harq, HarqLink
from semcomm.text.language import Decompressed
from semcomm.text.link import Delivery, Mode

CodeName = Literal["polar", "ldpc", "turbo"]

CRC_BITS, LIST_SIZE = 11, 32  # of a user's link. 5G gives short blocks that CRC
MODE_RATES = np.geomspace(0.9, 0.01, 452)[::-1]  # code rates, 1 % apart
LOWEST_RATE_ABOVE_QPSK = 0.35  # below it, the next smaller QAM does as well
HARQ_CRC_BITS = 16  # a wrong frame that passes ends the retransmission, and it has many chances
LISTS_BEFORE_ASKING = 2  # longer ones would save 4 % of the symbols, at over twice the time
MAX_SHORTFALL = 2  # in √bits, about two deviations of the information that was received


def _information(ratios: np.ndarray) -> float:
    """The information that log-likelihood ratios claim, Σ 1 - H(bit | ratio), in bits."""
    size = np.abs(ratios).clip(max=40)
    odds = np.exp(-size)
    return len(ratios) - float((np.log1p(odds) + size * odds / (1 + odds)).sum()) / math.log(2)


class CodedLink(HarqLink):
    """The base class of links that hand over bits to a CRC, a channel code and a QAM.

    A subclass writes `build`, `compress` and `decompress`. A frame grows with its sentence's bits,
    so that all average `symbols_per_word`. After a failed decoding, the best guess is decompressed,
    and with a CRC its words have a confidence of 0.

    Args:
        symbols_per_word: Complex symbols for each word on average, over all rounds.
        code: `polar`, `ldpc` or `turbo`.
        harq: The number of retransmission rounds.

    Examples:
        >>> import semcomm
        >>> sorted(semcomm.CodedLink.__abstractmethods__)
        ['build', 'compress', 'decompress']
    """

    has_modes = True

    def __init__(
        self,
        symbols_per_word: SymbolsPerWord = 8,
        code: CodeName | FrameCode = "polar",
        *,
        harq: Harq = ONE_ROUND,
    ) -> None:
        if not isinstance(code, FrameCode):
            require(
                code in get_args(CodeName), f"model.code is {code}; choose polar, ldpc or turbo"
            )
            rounds, crc_bits = harq.rounds, HARQ_CRC_BITS if harq.rounds > 1 else CRC_BITS
            code = (
                PolarFrames(rounds, crc_bits, LIST_SIZE)
                if code == "polar"
                else BlockFrames(code, rounds, crc_bits)
            )
        self.symbols_per_word, self.code, self.harq_rounds = symbols_per_word, code, code.rounds
        # Where the receiver has a choice, being a valid source code word is a further check.
        self.checks_form = code.rounds > 1 or code.list_sizes != (1,)
        self.calibration_bits: dict[str, bitarray] = {}  # kept, since that text is sent next

    @property
    def untraced_operations(self) -> int:
        return self.code.untraced_operations

    @abstractmethod
    def compress(self, sentences: list[str]) -> Sequence[Any]:
        """Bits, as a bitarray or 0s and 1s, that still give each sentence when zeros follow."""

    @abstractmethod
    def decompress(self, streams: list[bitarray]) -> Sequence[Decompressed | str]:
        """A sentence for each stream, which may hold any bits at all."""

    def _streams(self, sentences: list[str]) -> list[bitarray]:
        return [
            bits if isinstance(bits, bitarray) else bitarray(list(map(int, bits)))
            for bits in self.compress(sentences)
        ]

    def calibrate(self, sentences: list[str]) -> dict[str, float]:
        streams = self._streams(sentences)
        self.calibration_bits = dict(zip(sentences, streams, strict=True))
        sizes, words = list(map(len, streams)), self.words_in(sentences)
        return {"data_bits_per_symbol": self.code.calibrate(sizes, words, self.symbols_per_word)}

    def configure(self, calibration: dict[str, float]) -> None:
        self.code.configure(
            calibration["data_bits_per_symbol"], self.device, int(calibration.get("qam", 0))
        )

    def faster_modes(self, sentences: list[str], calibration: dict[str, float]) -> list[list[Mode]]:
        return [
            [
                Mode(efficiency, {"data_bits_per_symbol": efficiency, "qam": qam})
                for efficiency in (bits * MODE_RATES).tolist()
                if efficiency > calibration["data_bits_per_symbol"]
                and (qam == 4 or efficiency > bits * LOWEST_RATE_ABOVE_QPSK)
            ]
            for qam, bits in reversed(BITS_PER_SYMBOL.items())
        ]

    def encode(self, sentences: list[str]) -> list[Tensor]:
        new = [s for s in dict.fromkeys(sentences) if s not in self.calibration_bits]
        bits = self.calibration_bits | dict(zip(new, self._streams(new), strict=True))
        streams, code = [bits[sentence] for sentence in sentences], self.code

        def modulate(total: int, members: list[int]) -> Tensor:
            length, chosen = total // code.rounds, [streams[m] for m in members]
            payloads = to_tensor(chosen, code.payload(length), torch.device("cpu")).bool().numpy()
            return code.modem.modulate(code.encode(length, payloads))

        return map_equal_groups(modulate, [code.rounds * code.length(len(s)) for s in streams])

    def _demodulate(self, rounds: int, reception: Reception) -> np.ndarray:
        symbols = reception.symbols.shape[1] // rounds * self.code.rounds
        return self.code.modem.demodulate(reception, symbols).cpu().numpy()

    def attempt(self, reception: Reception, lengths: Tensor, rounds: int) -> list[Attempt]:
        """Ever longer lists are searched, but only for frames with nearly enough information."""
        code, is_last, sizes = self.code, rounds == self.code.rounds, (lengths // rounds).tolist()
        ratios = map_frames(partial(self._demodulate, rounds), reception, lengths)
        decodable = [
            _information(frame) >= bits - MAX_SHORTFALL * math.sqrt(bits)
            for frame, bits in zip(ratios, map(code.payload, sizes), strict=True)
        ]
        pending = [i for i, is_decodable in enumerate(decodable) if is_decodable or is_last]
        accepted: dict[int, str] = {}
        guesses: dict[int, np.ndarray] = {}
        read: dict[tuple[int, bytes], Decompressed] = {}  # a longer list repeats a shorter one's

        def decompress(payloads: list[tuple[int, np.ndarray]]) -> list[tuple[int, Decompressed]]:
            new = {(i, p.tobytes()): p for i, p in payloads if (i, p.tobytes()) not in read}
            streams = to_streams(map(torch.from_numpy, new.values()))
            for key, found in zip(new, self.decompress(streams), strict=True):
                read[key] = Decompressed(found, 0.0, True) if isinstance(found, str) else found
            return [(i, read[i, payload.tobytes()]) for i, payload in payloads]

        for size in code.list_sizes[: None if is_last else LISTS_BEFORE_ASKING]:
            found = code.decode([sizes[i] for i in pending], [ratios[i] for i in pending], size)
            lists = dict(zip(pending, found, strict=True))
            candidates = [(i, payload) for i in lists for payload in lists[i].passed]
            for i, decompressed in decompress(candidates):
                if decompressed.well_formed or not self.checks_form:
                    accepted.setdefault(i, decompressed.sentence)
            guesses |= {i: decoded.guess for i, decoded in lists.items()}
            pending = [i for i in pending if decodable[i] and i not in accepted]

        lost = [(i, guess) for i, guess in guesses.items() if is_last and i not in accepted]
        texts = {i: decompressed.sentence for i, decompressed in decompress(lost)} | accepted
        return [self._attempt(texts.get(i, ""), i in accepted) for i in range(len(sizes))]

    def _attempt(self, sentence: str, accepted: bool) -> Attempt:
        confidence = [float(accepted)] * len(sentence.split()) if self.code.crc_bits else None
        return Attempt(Delivery(sentence, confidence), accepted)
