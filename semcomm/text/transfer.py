"""Sentences from a link's transmitter to its receiver, across a physical layer."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np
import torch

from semcomm.randomness import Rng
from semcomm.text.frames import Frames, Reception, frame_and_place
from semcomm.text.harq import Attempt, HarqLink
from semcomm.text.link import Delivery, Link
from semcomm.text.metrics import Score, mean_score
from semcomm.text.phy import PhysicalLayer
from semcomm.text.terms import evaluating, scored_energy


class Outcome(NamedTuple):
    deliveries: list[Delivery]
    channel_uses: float  # of all sentences, with every overhead
    scores: dict[str, Score]  # of the transfer itself, and not of the text
    decoding_seconds: float


class Record(NamedTuple):
    """What became of one sentence."""

    sentence: str
    attempt: Attempt  # the last
    rounds: int


@dataclass
class Audit:
    """Sets what was received against what was sent, over any number of transfers."""

    link: Link
    records: list[Record] = field(default_factory=list)
    crossings: list[tuple[float, int]] = field(default_factory=list)  # SNR in dB, and symbols
    channel_uses: float = 0.0
    seconds: float = 0.0

    def outcome(self) -> Outcome:
        sentences, attempts, used = zip(*self.records, strict=True)
        deliveries, accepted = zip(*attempts, strict=True)
        sent = [self.link.scored_form(sentence).split() for sentence in sentences]
        received = [self.link.scored_form(delivery.sentence).split() for delivery in deliveries]
        whole = np.array([a == b for a, b in zip(sent, received, strict=True)])
        delivered = float(whole @ np.array(list(map(len, sent))))
        levels, symbols = torch.tensor(self.crossings, dtype=torch.float64).T
        noise_share = 10 ** (-levels / 10) @ symbols / symbols.sum()
        scores = {
            "measured_snr_db": Score(float(-10 * noise_share.log10()), unit="dB"),
            "throughput": Score(delivered / self.channel_uses, unit="words/symbol"),
        }
        if (most := self.link.harq_rounds) > 1:
            scores["rounds"] = mean_score(np.array(used))
            # One bit answers each round, but for the last possible, when nothing is left to ask.
            scores["feedback_bits"] = mean_score(np.minimum(used, most - 1))
            scores["undetected_error"] = mean_score(np.array(accepted) & ~whole)
        return Outcome(list(deliveries), self.channel_uses, scores, self.seconds)


class Transfer:
    """The sentences are encoded once, and meet the same fades and noise at every SNR.

    `stream` names their random draws, and `energy` gives the Es that sets the noise.
    """

    def __init__(
        self,
        link: Link,
        sentences: list[str],
        phy: PhysicalLayer,
        seed: int = 0,
        stream: str = "evaluation",
        energy: Callable[[Frames], float] = scored_energy,
    ) -> None:
        self.link, self.sentences, self.phy = link, sentences, phy
        self.seed, self.stream = seed, stream
        with evaluating(link, seed):
            link.hold_to(phy.qam)
            symbols, lengths, _ = link.transmit(sentences)
        # The channel runs on the CPU, so that links on different devices meet the same fades too.
        self.frames = Frames(symbols.cpu(), lengths.cpu())
        self.energy, self.lengths = energy(self.frames), self.frames.lengths // link.harq_rounds
        frame, place = frame_and_place(self.frames.lengths)
        number = place // self.lengths[frame]
        self.rounds = [self.frames.symbols[number == n] for n in range(link.harq_rounds)]

    def at(self, snr_db: float) -> Outcome:
        audit = Audit(self.link)
        self.run(snr_db, audit)
        return audit.outcome()

    def run(self, snr_db: float, audit: Audit) -> None:
        """Round after round, for the sentences that the receiver hasn't yet accepted."""
        pending, heard, records = list(range(len(self.sentences))), [], {}
        for number, symbols in enumerate(self.rounds, 1):
            # Every sentence draws its fade, so that none depends on when the others stopped.
            rng = Rng(self.seed, "cpu", self.stream + f", round {number}" * (number > 1))
            crossing = self.phy.carry(Frames(symbols, self.lengths), snr_db, rng, self.energy)
            heard.append(crossing.reception)
            audit.crossings.append((crossing.measured_snr_db(), len(symbols)))
            audit.channel_uses += self.phy.channel_uses(self.lengths[pending])
            with evaluating(self.link, self.seed):
                started = self._clock()
                attempts = self._attempts(heard, pending)
                audit.seconds += self._clock() - started
            for i, attempt in zip(pending, attempts, strict=True):
                records[i] = Record(self.sentences[i], attempt, number)
            if not (pending := [i for i in pending if not records[i].attempt.accepted]):
                break
        audit.records += records.values()

    def _clock(self) -> float:
        """Work that a receiver remembers from another SNR is charged as if it were done again."""
        return time.perf_counter() + getattr(self.link, "remembered_seconds", 0)

    def _attempts(self, heard: list[Reception], pending: list[int]) -> list[Attempt]:
        """The receiver's turn. It gets the rounds so far of these frames, and nothing else."""
        link, each = self.link, self.lengths[pending]
        starts, lengths = (self.lengths.cumsum(0) - self.lengths)[pending], each * len(heard)
        frame, place = frame_and_place(lengths)
        index = place // each[frame], starts[frame] + place % each[frame]
        fields = (torch.stack(rounds)[index].to(link.device) for rounds in zip(*heard, strict=True))
        reception, lengths = Reception(*fields), lengths.to(link.device)
        if link.harq_rounds == 1:
            return [Attempt(delivery, True) for delivery in link.receive(reception, lengths)]
        return cast(HarqLink, link).attempt(reception, lengths, len(heard))
