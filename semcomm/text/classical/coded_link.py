"""Separate coding: a source code, a CRC, a modern channel code and soft demapping."""

import math
from abc import abstractmethod
from functools import partial

import numpy as np
import torch
from bitarray import bitarray
from torch import Tensor

from semcomm.text.classical.frame_code import FrameCode
from semcomm.text.classical.modem import to_streams, to_tensor
from semcomm.text.frames import Reception, map_equal_groups, map_frames
from semcomm.text.harq import Attempt, HarqLink
from semcomm.text.language import Decompressed
from semcomm.text.link import Delivery

HARQ_CRC_BITS = 16  # a wrong frame that passes ends the retransmission, and it has many chances
LISTS_BEFORE_ASKING = 2  # longer ones would save 4 % of the symbols, at over twice the time
MAX_SHORTFALL = 2  # in √bits, about two deviations of the information that was received


def _information(ratios: np.ndarray) -> float:
    """The information that log-likelihood ratios claim, Σ 1 - H(bit | ratio), in bits."""
    size = np.abs(ratios).clip(max=40)
    odds = np.exp(-size)
    return len(ratios) - float((np.log1p(odds) + size * odds / (1 + odds)).sum()) / math.log(2)


class CodedLink(HarqLink):
    """A frame grows with its sentence's bits, so that all average `symbols_per_word`.

    After a failed decoding, the best guess is decompressed. With a CRC, its words then have a
    confidence of 0.
    """

    def __init__(self, symbols_per_word: float, code: FrameCode) -> None:
        self.symbols_per_word, self.code, self.harq_rounds = symbols_per_word, code, code.rounds
        # Where the receiver has a choice, being a valid source code word is a further check.
        self.checks_form = code.rounds > 1 or code.list_sizes != (1,)
        self.calibration_bits: dict[str, bitarray] = {}  # kept, since that text is sent next

    @property
    def untraced_operations(self) -> int:
        return self.code.untraced_operations

    @abstractmethod
    def compress(self, sentences: list[str]) -> list[bitarray]:
        """Bits that still decompress to each sentence when zeros follow them."""

    @abstractmethod
    def decompress(self, streams: list[bitarray]) -> list[Decompressed]: ...

    def calibrate(self, sentences: list[str]) -> dict[str, float]:
        streams = self.compress(sentences)
        self.calibration_bits = dict(zip(sentences, streams, strict=True))
        sizes, words = list(map(len, streams)), self.words_in(sentences)
        return {"data_bits_per_symbol": self.code.calibrate(sizes, words, self.symbols_per_word)}

    def configure(self, calibration: dict[str, float]) -> None:
        self.code.configure(calibration["data_bits_per_symbol"], self.device)

    def encode(self, sentences: list[str]) -> list[Tensor]:
        new = [s for s in dict.fromkeys(sentences) if s not in self.calibration_bits]
        bits = self.calibration_bits | dict(zip(new, self.compress(new), strict=True))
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
            read.update(zip(new, self.decompress(streams), strict=True))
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
