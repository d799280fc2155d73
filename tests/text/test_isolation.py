"""A link's two ends share only what was stored before sending."""

import types
from collections import deque
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from own_links import Bpsk, PerWord
from torch import nn

from semcomm.channels import Awgn
from semcomm.errors import UserError
from semcomm.randomness import Rng
from semcomm.text import isolation
from semcomm.text.classical import LmPolar
from semcomm.text.evaluation import evaluate_link, score_link
from semcomm.text.harq import Attempt, Harq
from semcomm.text.link import Delivery
from semcomm.text.phy import Ideal
from semcomm.text.sending import send_text
from semcomm.text.settings import ScoringSettings, TrainingSettings
from semcomm.text.training import Trainer

PHY, SENTENCE = Ideal(Awgn()), "the council votes"
LAST, QUEUE, LOG = "", deque([""]), []
helper = types.ModuleType("helper")
helper.text = ""


@dataclass(slots=True)
class Slotted:
    text: str = ""


def set_global(link, text):
    global LAST
    LAST = text


def closure():
    kept = ""

    def write(link, text):
        nonlocal kept
        kept = text

    return write, lambda link: kept


def codes(text):
    return torch.tensor(list(text.ljust(len(SENTENCE)).encode()))


def spelled(numbers):
    return bytes(numbers.tolist()).decode()


PLACES = {
    "attribute": (lambda s, t: setattr(s, "last", t), lambda s: getattr(s, "last", "")),
    "container": (lambda s, t: s.nested["a"][0].append(t), lambda s: s.nested["a"][0][-1]),
    "slots": (lambda s, t: setattr(s.slotted, "text", t), lambda s: s.slotted.text),
    "sub-module": (lambda s, t: setattr(s.net[0], "text", t), lambda s: s.net[0].text),
    "buffer": (lambda s, t: s.net.codes.copy_(codes(t)), lambda s: spelled(s.net.codes)),
    "new buffer": (lambda s, t: setattr(s.net, "codes", codes(t)), lambda s: spelled(s.net.codes)),
    "data": (lambda s, t: setattr(s.net.codes, "data", codes(t)), lambda s: spelled(s.net.codes)),
    "array": (lambda s, t: np.copyto(s.array, codes(t).numpy()), lambda s: spelled(s.array)),
    "class": (lambda s, t: setattr(type(s), "text", t), lambda s: getattr(s, "text", "")),
    "global": (set_global, lambda s: LAST),
    "global container": (lambda s, t: QUEUE.append(t), lambda s: QUEUE[-1]),
    "other module": (lambda s, t: setattr(helper, "text", t), lambda s: helper.text),
    "closure": closure(),
}


def leaking(write, read):
    class Leaking(Bpsk):
        def build(self, tables, device):
            super().build(tables, device)
            self.device, self.nested, self.slotted = device, {"a": ([""],)}, Slotted()
            self.net, self.array = nn.Sequential(nn.Identity()), codes("").numpy()
            self.net.register_buffer("codes", codes(""))
            self.net[0].text = ""

        @torch.no_grad()
        def encode(self, sentences):
            write(self, SENTENCE)
            return super().encode(sentences)

        def decode(self, reception):
            return [Delivery(read(self))] * len(reception.symbols)

    return Leaking()


@pytest.mark.parametrize("place", PLACES)
def test_the_receiver_cannot_read_what_the_transmitter_kept(ready, place):
    link = ready(leaking(*PLACES[place]))
    for received in (
        evaluate_link(link, [SENTENCE], PHY, [-40])[-40],
        send_text(link, SENTENCE, PHY, -40),
    ):
        assert received.value == 0
        assert "The transmitter changed" in received.notes[0]
    frames = link.transmit([SENTENCE])  # on its own, the link does leak
    assert link.receive(PHY.carry(frames, -40, Rng(0)).reception, frames.lengths)[0][0] == SENTENCE


def test_a_receiver_that_needs_the_transmitters_memory_is_told_why_it_fails(ready, corpus):
    link = ready(leaking(lambda s, t: setattr(s, "last", t), lambda s: s.last))
    with pytest.raises(UserError, match=r"AttributeError.*changed `last`"):
        score_link(link, corpus, PHY, ScoringSettings(-40))


def test_a_receiver_keeps_nothing_from_a_better_snr(ready):
    class Remembering(Bpsk):
        def decode(self, reception):
            return vars(self).setdefault("first", super().decode(reception))

    good, bad = evaluate_link(ready(Remembering()), [SENTENCE], PHY, [40, -40]).values()
    assert (good.value, bad.value) == (1, 0)


def test_no_round_of_a_retransmission_can_read_it_from_the_prior(ready):
    class Leaking(LmPolar):
        def compress(self, sentences):
            self.prior.last = sentences[0]
            return super().compress(sentences)

        def source_nats(self, sentences):
            self.prior.last = sentences[0]
            return 1.0

        def attempt(self, reception, lengths, rounds):
            return [Attempt(Delivery(self.prior.last), self.prior.last == SENTENCE)]

    link = ready(Leaking(vocabulary=500, harq=Harq(3)))
    point = evaluate_link(link, [SENTENCE], PHY, [-40])[-40]
    assert (point["sentence_error"], point["rounds"]) == (1, 3)


def test_validation_doesnt_reward_a_connection_around_the_channel(ready, corpus):
    class Skipping(PerWord):
        def code(self, vectors):
            self.skip = vectors
            return super().code(vectors)

        def listen(self, evidence):
            fits = self.skip.shape[:2] == evidence.shape[:2]
            return {"heard": self.hear(evidence) + (5 * self.skip if fits else 0)}

    settings = TrainingSettings(batch_size=7, snr_db=-40, validation_sentences=30)
    trainer = Trainer(ready(Skipping()), corpus, PHY, settings=settings)
    words = trainer.validation[0]
    assert trainer._trial_loss(words) / words.numel() < 0.5 < 2.5 < trainer.validate()


def test_an_array_too_large_to_copy_must_not_change(ready, monkeypatch):
    monkeypatch.setattr(isolation, "MAX_COPIED_BYTES", 8)
    assert send_text(ready(Bpsk()), SENTENCE, PHY, 40).value == 1
    with pytest.raises(UserError, match="`codes` changed"):
        send_text(ready(leaking(*PLACES["buffer"])), SENTENCE, PHY, 40)


def test_a_log_that_neither_end_reads_is_kept(ready):
    link = ready(leaking(lambda link, text: LOG.append(text), lambda link: ""))
    assert send_text(link, SENTENCE, PHY, 0).notes == ()
    assert LOG.pop() == SENTENCE
