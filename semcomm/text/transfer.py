"""Sentences from a link's transmitter to its receiver, across a physical layer."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np
import torch

from semcomm.randomness import Rng
from semcomm.text.frames import Frames, Reception, frame_and_place
from semcomm.text.harq import Attempt, HarqLink
from semcomm.text.isolation import isolated, withheld_note
from semcomm.text.link import Delivery, Link
from semcomm.text.metrics import Score, mean_score
from semcomm.text.phy import PhysicalLayer
from semcomm.text.terms import evaluating, scored_energy


class Outcome(NamedTuple):
    deliveries: list[Delivery]
    channel_uses: float  # of all sentences, with every overhead
    scores: dict[str, Score]  # of the transfer itself, and not of the text
    decoding_seconds: float
    notes: tuple[str, ...] = ()


class Record(NamedTuple):
    """What became of one sentence."""

    sentence: str
    attempt: Attempt  # the last
    rounds: int


@dataclass
class TransferLog:
    """What was sent and what was received, over any number of transfers."""

    link: Link
    records: list[Record] = field(default_factory=list)
    crossings: list[tuple[float, int]] = field(default_factory=list)  # SNR in dB, and symbols
    withheld: set[str] = field(default_factory=set)  # what the transmitter changed in memory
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
        scores = {"measured_snr_db": Score(float(-10 * noise_share.log10()), unit="dB")}
        if not self.link.delivers_labels:
            scores["throughput"] = Score(delivered / self.channel_uses, unit="words/symbol")
        if (most := self.link.harq_rounds) > 1:
            scores["rounds"] = mean_score(np.array(used))
            # One bit answers each round but the last possible, when nothing is left to ask for.
            scores["feedback_bits"] = mean_score(np.minimum(used, most - 1))
        if most > 1 and not self.link.delivers_labels:
            scores["undetected_error"] = mean_score(np.array(accepted) & ~whole)
        notes = (withheld_note(sorted(self.withheld)),) if self.withheld else ()
        return Outcome(list(deliveries), self.channel_uses, scores, self.seconds, notes)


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
            with isolated(link) as self.withheld:
                symbols, lengths, _ = link.transmit(list(sentences))
        # The channel runs on the CPU, so that links on different devices meet the same fades too.
        self.frames = Frames(symbols.cpu(), lengths.cpu())
        self.energy = energy(self.frames)

    def at(self, snr_db: float) -> Outcome:
        log = TransferLog(self.link)
        self.run(snr_db, log)
        return log.outcome()

    def run(self, snr_db: float, log: TransferLog) -> None:
        """Round after round, for the sentences that the receiver hasn't yet accepted."""
        link, pending, arrived, records = self.link, list(range(len(self.sentences))), [], {}
        with isolated(link, self.withheld):  # or what it decodes at one SNR could serve the next
            for number, reception in enumerate(self._rounds(snr_db, log), 1):
                arrived.append(reception)
                with evaluating(link, self.seed):
                    started = self._clock()
                    attempts = self._attempts(arrived, pending)
                    log.seconds += self._clock() - started
                for i, attempt in zip(pending, attempts, strict=True):
                    records[i] = Record(self.sentences[i], attempt, number)
                if not (pending := [i for i in pending if not records[i].attempt.accepted]):
                    break
        used = torch.tensor([record.rounds for record in records.values()])
        log.channel_uses += self.phy.channel_uses(self.frames.lengths, link.harq_rounds, used)
        log.records += records.values()
        log.withheld.update(self.withheld)

    def _rounds(self, snr_db: float, log: TransferLog) -> Iterator[Reception]:
        """Each round of every frame, so that no fade depends on when other sentences stopped."""
        rounds, lengths = self.link.harq_rounds, self.frames.lengths
        bursts = self.phy.bursts(rounds)
        frame, place = frame_and_place(lengths)
        round_of = place // (lengths // rounds)[frame]
        for burst, numbers in enumerate(torch.arange(rounds).chunk(bursts)):
            chosen = torch.isin(round_of, numbers)
            frames = Frames(self.frames.symbols[chosen], lengths // bursts)
            rng = Rng(self.seed, "cpu", self.stream + f", round {burst + 1}" * (burst > 0))
            crossing = self.phy.carry(frames, snr_db, rng, self.energy)
            log.crossings.append((crossing.measured_snr_db(), len(frames.symbols)))
            yield from (crossing.reception.select(round_of[chosen] == n) for n in numbers)

    def _clock(self) -> float:
        """Work that a receiver has cached from another SNR is timed as if it were done again."""
        return time.perf_counter() + getattr(self.link, "cached_seconds", 0)

    def _attempts(self, arrived: list[Reception], pending: list[int]) -> list[Attempt]:
        """The receiver's turn. It gets the rounds so far of these frames, and nothing else."""
        link, per_round = self.link, self.frames.lengths // self.link.harq_rounds
        each, starts = per_round[pending], (per_round.cumsum(0) - per_round)[pending]
        frame, place = frame_and_place(lengths := each * len(arrived))
        index = place // each[frame], starts[frame] + place % each[frame]
        fields = (torch.stack(field)[index].to(link.device) for field in zip(*arrived, strict=True))
        reception, lengths = Reception(*fields), lengths.to(link.device)
        if link.harq_rounds == 1:
            return [Attempt(delivery, True) for delivery in link.receive(reception, lengths)]
        return cast(HarqLink, link).attempt(reception, lengths, len(arrived))
