"""A transmitter that is told the SNR, and links that hand over bits."""

import math

import numpy as np
import pytest
import torch
from own_links import PerWord
from torch import nn
from torch.nn.functional import cross_entropy

import semcomm
from semcomm.errors import UserError
from semcomm.text import adaptation, terms
from semcomm.text.evaluation import score_link
from semcomm.text.models.lexicon import Lexicon
from semcomm.text.tables import unpack_counts
from semcomm.text.training import Trainer

CPU = torch.device("cpu")
TOLD = semcomm.Ideal(semcomm.Awgn(), feedback="snr")


def built(link, corpus, phy, rate=None):
    link.stated_rate = rate
    terms.build(link, terms.tabulate(link, corpus), CPU)
    terms.calibrate(link, corpus, phy)
    return link


def scored(link, corpus, phy, *snrs):
    return score_link(link, corpus, phy, semcomm.ScoringSettings(snr_db=snrs))


class Repeating(PerWord):
    """Below 5 dB it sends everything twice, and ten times as loud."""

    def is_bad(self):
        return self.known_snr_db is not None and self.known_snr_db < 5

    def symbols(self, words):
        symbols = super().symbols(words)
        return 10 * symbols.repeat(1, 2) if self.is_bad() else symbols

    def first_state(self, reception):
        if self.known_snr_db is not None:
            true = 10 * (reception.energy / reception.noise_variance).log10()
            assert torch.allclose(true, torch.tensor(self.known_snr_db), atol=1e-3)
        length = reception.symbols.shape[1] // (1 + self.is_bad())
        return super().first_state(semcomm.Reception(*(field[:, :length] for field in reception)))

    def decode(self, reception):
        return [semcomm.Delivery(str(self.known_snr_db))] * len(reception.symbols)


def test_a_learned_link_is_told_the_true_snr_and_charged_at_each(corpus):
    link = built(Repeating(), corpus, TOLD, rate=4)
    Trainer(link, corpus, TOLD, settings=semcomm.TrainingSettings(steps=12, validations=1)).run()
    points = scored(link, corpus, TOLD, 12, 0)
    assert [(p.lines[0], p["symbols_per_word"]) for p in points.values()] == [
        ("12.0", 2),
        ("0.0", 4),
    ]
    assert [p["measured_snr_db"] for p in points.values()] == pytest.approx([12, 0], abs=0.5)

    link.stated_rate, untold = 2, semcomm.Ideal(semcomm.Awgn())
    with pytest.raises(UserError, match=r"sends 4\.00 on validation text at 0 dB"):
        scored(link, corpus, TOLD, 0)
    terms.calibrate(link, corpus, untold)
    assert scored(link, corpus, untold, 0)[0].lines[0] == "None"


@pytest.mark.parametrize("link", [semcomm.LmPolar(8, 4, 500, 2), semcomm.BestHuffmanRs(20)])
def test_a_separate_link_chooses_its_code_on_validation_text(corpus, link, monkeypatch):
    tried, transfer = set(), adaptation.Transfer
    monkeypatch.setattr(
        adaptation, "Transfer", lambda *given: tried.update(given[1]) or transfer(*given)
    )
    link.calibration_sentences = 150
    built(link, corpus, TOLD, link.symbols_per_word)
    hopeless, bad, good = scored(link, corpus, TOLD, -15, 8, 18).values()
    assert tried == set(link.sendable(corpus, corpus.validation))
    assert hopeless["symbols_per_word"] == pytest.approx(link.symbols_per_word, rel=0.06)
    assert hopeless["symbols_per_word"] > bad["symbols_per_word"] > 1.5 * good["symbols_per_word"]
    assert good["mode_qam"] > bad["mode_qam"]
    assert max(bad["sentence_error"], good["sentence_error"]) < 0.06


class WordBits(semcomm.BitLink):
    block_bits = 10

    def build(self, tables, device):
        self.lexicon = Lexicon(unpack_counts(tables), self.block_bits, self.block_bits)
        self.read = nn.Linear(self.block_bits, len(self.lexicon.words))

    def numbers(self, sentences):
        return map(self.lexicon.numbers, sentences)

    def bits(self, tokens):
        return self.lexicon(tokens).tanh().flatten(1)

    def logits(self, bits):
        return self.read(bits.unflatten(1, (-1, self.block_bits)))

    def loss(self, tokens, bits, sampled, rng):
        assert (bits.abs() == 1).all()
        return cross_entropy(self.logits(bits).mT, tokens, reduction="sum")

    def from_bits(self, bits):
        return list(map(self.lexicon.sentence, self.logits(bits).argmax(2).tolist()))


def test_learned_bits_cross_under_retransmission(corpus):
    phy = semcomm.Ideal(semcomm.Awgn(), qam=64)
    link = built(WordBits(24, harq=semcomm.Harq(4)), corpus, phy, rate=24)
    settings = semcomm.TrainingSettings(steps=100, learning_rate=0.05, validations=1)
    (trainer := Trainer(link, corpus, phy, settings=settings)).run()
    trainer.finish()
    hopeless, bad, perfect = scored(link, corpus, phy, -15, 2, math.inf).values()
    assert perfect["wer"] < 0.02 and hopeless["wer"] > 0.7
    assert bad.lines == perfect.lines and bad["rounds"] > perfect["rounds"]


class Bytes(semcomm.CodedLink):
    def build(self, tables, device):
        pass

    def compress(self, sentences):
        return [np.unpackbits(np.frombuffer(text.encode(), np.uint8)) for text in sentences]

    def decompress(self, streams):
        return [bits.tobytes().rstrip(b"\0").decode(errors="replace") for bits in streams]


class FirstWord(Bytes):
    calibration_sentences = 60

    def compress(self, sentences):
        return super().compress([text.split()[0] for text in sentences])


def test_a_lossy_source_code_adapts_too(corpus):
    point = scored(built(FirstWord(8), corpus, TOLD, rate=8), corpus, TOLD, 15)[15]
    assert point["symbols_per_word"] < 4
    assert point.lines == tuple(text.split()[0] for text in point.sent)


def test_a_users_source_code_may_return_arrays_and_plain_text(corpus):
    phy = semcomm.Ideal(semcomm.Awgn())
    point = scored(built(Bytes(48), corpus, phy, rate=48), corpus, phy, 5)[5]
    assert point["wer"] == 0 and point["symbols_per_word"] == pytest.approx(48, rel=0.05)
    with pytest.raises(UserError, match="choose polar, ldpc or turbo"):
        Bytes(code="hamming")
