"""Sentences from a link's transmitter to its receiver, across a physical layer."""

import time
from typing import NamedTuple

from semcomm.randomness import Rng
from semcomm.text.frames import Frames, Reception
from semcomm.text.link import Delivery, Link
from semcomm.text.metrics import Score
from semcomm.text.phy import PhysicalLayer
from semcomm.text.terms import evaluating, scored_energy


class Outcome(NamedTuple):
    deliveries: list[Delivery]
    channel_uses: float  # of all sentences, with every overhead
    scores: dict[str, Score]  # of the transfer itself, and not of the text
    decoding_seconds: float


class Transfer:
    """The sentences are encoded once, and meet the same fades and noise at every SNR."""

    def __init__(self, link: Link, sentences: list[str], phy: PhysicalLayer, seed: int = 0) -> None:
        self.link, self.phy, self.seed = link, phy, seed
        with evaluating(link, seed):
            symbols, lengths, _ = link.transmit(sentences)
        # The channel runs on the CPU, so that links on different devices meet the same fades too.
        self.frames = Frames(symbols.cpu(), lengths.cpu())
        self.energy = scored_energy(self.frames)

    def at(self, snr_db: float) -> Outcome:
        link, frames = self.link, self.frames
        crossing = self.phy.carry(frames, snr_db, Rng(self.seed, "cpu", "evaluation"), self.energy)
        scores = {"measured_snr_db": Score(crossing.measured_snr_db(frames.symbols))}
        with evaluating(link, self.seed):
            started = time.perf_counter()
            reception = Reception(*(part.to(link.device) for part in crossing.reception))
            deliveries = link.receive(reception, frames.lengths.to(link.device))
            seconds = time.perf_counter() - started
        return Outcome(deliveries, self.phy.channel_uses(frames.lengths), scores, seconds)
