import itertools
import math

import numpy as np
import pytest
import torch

from semcomm.channels import Awgn, Rician
from semcomm.errors import UserError
from semcomm.randomness import Rng
from semcomm.text.classical import HuffmanLdpc, HuffmanRs, LmLdpc, LmPolar
from semcomm.text.classical.huffman import CharacterCode, WordCode
from semcomm.text.evaluation import evaluate_link
from semcomm.text.language import Prior
from semcomm.text.language.lattice import Shortlist
from semcomm.text.language.ngram import CausalModel
from semcomm.text.language.subwords import Subwords, learn_subwords
from semcomm.text.models import BiLstmJscc, DeepSC, LmJscc
from semcomm.text.models.softmax import cross_entropy
from semcomm.text.phy import Ideal
from semcomm.text.sending import send_text

WORD_LINKS = {
    "deepsc": lambda: DeepSC(width=16, layers=2, heads=2, hidden=32),
    "bilstm": lambda: BiLstmJscc(width=16),
}
OPEN_LINKS = {
    "rs": HuffmanRs,
    "ldpc": HuffmanLdpc,
    "turbo": lambda: HuffmanLdpc(code="turbo"),
    "lm_ldpc": lambda: LmLdpc(vocabulary=500),
    "lm_polar": lambda: LmPolar(vocabulary=500),
    "lm_jscc": lambda: LmJscc(vocabulary=500),
}
LINKS = WORD_LINKS | OPEN_LINKS


def propagate(frames, channel, snr_db, rng):
    return Ideal(channel).carry(frames, snr_db, rng).reception


def through(link, sentences, snr_db, channel=None):
    frames = link.transmit(sentences)
    return link.receive(propagate(frames, channel or Awgn(), snr_db, Rng(0)), frames.lengths)


def randomised(link):
    """Branches start at zero, which would hide any fault in them."""
    with torch.no_grad():
        for parameter in link.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return link


@pytest.mark.parametrize("name", LINKS)
def test_a_sentences_symbols_dont_depend_on_its_batch(ready, name):
    link = ready(LINKS[name]())
    if name in WORD_LINKS:
        randomised(link)
    sentence = "this house signs the report"
    beside = link.encode(["the council " * 12 + "votes", sentence, "zoë rejects the new treaty"])
    torch.testing.assert_close(beside[1], link.encode([sentence])[0], atol=1e-5, rtol=0)


@pytest.mark.parametrize("name", LINKS)
def test_snr_and_symbols_per_word_are_as_labelled(ready, corpus, name):
    link = ready(LINKS[name]())
    sentences = link.sendable(corpus, corpus.validation) * (4 if name == "turbo" else 12)
    (point,) = evaluate_link(link, sentences, Ideal(Rician()), [7]).values()
    assert point["measured_snr_db"] == pytest.approx(7, abs=0.1)
    assert point.notes == ()  # the transmitter leaves nothing in memory
    if name != "rs":
        assert point["symbols_per_word"] == pytest.approx(8, rel=0.02)


@pytest.mark.parametrize("make", [HuffmanRs, HuffmanLdpc, LmLdpc, LmPolar, LmJscc])
@pytest.mark.parametrize("rate", [3.3, 60])
def test_other_rates_are_met_or_refused(ready, corpus, make, rate):
    if make is HuffmanRs and rate < 4:
        with pytest.raises(UserError, match="nearest"):
            ready(make(symbols_per_word=rate))
        return
    link = ready(make(symbols_per_word=20 if make is HuffmanRs else rate))
    (point,) = evaluate_link(
        link, link.sendable(corpus, corpus.validation), Ideal(Awgn()), [math.inf]
    ).values()
    assert point["symbols_per_word"] == pytest.approx(link.symbols_per_word, rel=0.02)
    assert point["wer"] == 0


@pytest.mark.parametrize("name", OPEN_LINKS)
def test_any_text_survives_a_clean_channel(ready, name):
    sentences = [
        "a",
        "łukasz paid 3.50 € <end> 语义通信 🙂",
        "語" * (20 if name == "turbo" else 300),
    ]
    assert [d.sentence for d in through(ready(LINKS[name]()), sentences, math.inf)] == sentences


@pytest.mark.parametrize("name", OPEN_LINKS)
def test_failed_frames_are_scored_and_never_skipped(ready, corpus, name):
    link = ready(LINKS[name]())
    (point,) = evaluate_link(
        link, link.sendable(corpus, corpus.test), Ideal(Rician()), [-30]
    ).values()
    assert len(point.lines) == len(corpus.test)
    assert point["sentence_error"] > 0.9


def test_an_unknown_word_is_an_error(ready):
    (point,) = evaluate_link(
        ready(WORD_LINKS["deepsc"]()), ["<unk> <end> 🙂"], Ideal(Awgn()), [math.inf]
    ).values()
    assert point["bleu1"] == 0


def test_reed_solomon_corrects_six_bytes_a_block_and_not_seven(ready):
    link, sentence = ready(HuffmanRs(qam=256)), "the council rejects the report"
    frames = link.transmit([sentence])

    def with_errors(count):
        reception = propagate(frames, Awgn(), math.inf, Rng(0))
        reception.symbols[:count] *= -1
        return link.receive(reception, frames.lengths)[0].sentence

    assert with_errors(6) == sentence != with_errors(7)


@pytest.mark.parametrize("make", [CharacterCode, WordCode])
def test_a_cut_huffman_stream_gives_what_came_before_the_cut(make):
    code, text = (
        make({"a": 9, "b": 4, " ": 3} if make is CharacterCode else {"ab": 9}, 2),
        "ab é ab",
    )
    bits = code.encode(text)
    decoded = [code.decode(bits[:end]) for end in range(len(bits) + 1)]
    assert all(text.startswith(part.rstrip("\ufffd ")) for part in decoded)
    assert (decoded[0], decoded[-1]) == ("", text)


@pytest.mark.parametrize("name", ["lm_ldpc", "lm_polar"])
def test_the_crc_sets_the_confidence(ready, name):
    link = ready(LINKS[name]())
    clean, lost = (through(link, ["Zoë signs that plan."] * 9, snr) for snr in (30, -20))
    assert {c for d in clean for c in d.confidence} == {1}
    assert {c for d in lost for c in d.confidence} == {0}


@pytest.mark.parametrize("name", WORD_LINKS)
def test_cached_steps_equal_one_full_pass(ready, name):
    link = randomised(ready(WORD_LINKS[name]()))
    frames = link.transmit(["this house signs the report"])
    reception = propagate(frames, Rician(), 5, Rng(0)).select(None)
    previous, state = torch.randn(1, 5, 16), link.first_state(reception)
    steps = torch.cat([link.predict(previous[:, i : i + 1], state, i) for i in range(5)], 1)
    whole = link.predict(previous, link.first_state(reception), 0)
    torch.testing.assert_close(steps, whole, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", WORD_LINKS)
def test_a_full_beam_finds_the_likeliest_sentence(ready, name):
    link = randomised(ready(WORD_LINKS[name]()))
    size = link.beam = len(link.lexicon.words)
    frames = link.transmit(["the council", "a budget"])
    reception = propagate(frames, Awgn(), 0, Rng(0))
    found = link.receive(reception, frames.lengths)
    pairs = torch.tensor(list(itertools.product(range(size), repeat=2)))
    for row, index in enumerate(torch.arange(32).view(2, 1, 16)):
        previous = torch.nn.functional.pad(link.lexicon(pairs[:, :1]), (0, 0, 1, 0))
        state = link.first_state(reception.select(index.expand(len(pairs), -1)))
        logits = link.lexicon.logits(link.predict(previous, state, 0).flatten(0, 1))
        total = logits.log_softmax(0).gather(0, pairs.view(1, -1)).view(-1, 2).sum(1)
        assert found[row].sentence == link.lexicon.sentence(pairs[total.argmax()].tolist())


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, torch.float32) for name in (*WORD_LINKS, "lm_jscc")]
    + [("deepsc", torch.float16), ("deepsc", torch.bfloat16)],
)
@pytest.mark.parametrize("snr_db", [10, math.inf])
def test_a_fade_of_1e_8_gives_finite_loss_and_gradients(ready, name, dtype, snr_db):
    class Deep(Rician):
        def draw_fades(self, count, rng):
            return 1e-8 * super().draw_fades(count, rng)

    link = ready(LINKS[name]()).to(dtype)
    tokens = torch.tensor([[1, 2, 3, 4]])
    symbols = link.symbols(tokens)[0]
    frames = type(link.transmit(["a"]))(symbols, torch.tensor([len(symbols)]))
    loss = link.loss(tokens, propagate(frames, Deep(), snr_db, Rng(0)).select(None), None, Rng(0))
    loss.backward()
    assert loss.isfinite()
    assert all(parameter.grad.isfinite().all() for parameter in link.parameters())


class Uniform(Prior):
    """Every subword is as likely as any other."""

    keeps_form = True

    def tabulate(self, corpus, shortlists=False):
        tables = learn_subwords(corpus.train, 400)
        return tables | {"token_counts": np.ones(len(tables["pieces"]))}

    def build(self, tables, device):
        self.subwords, self.counts, self.model = Subwords(tables), tables["token_counts"], Flat()
        self.model.size = len(self.counts)

    def shortlist(self, likelihood, count):
        kept, tokens = likelihood.permute(2, 0, 1).topk(count)
        return Shortlist(tokens, kept, kept / kept.sum(2, keepdim=True))


class Flat(CausalModel):
    start = None

    def distribution(self, context):
        return np.full(self.size, 1 / self.size)

    def advance(self, context, token):
        return None, 1 / self.size


@pytest.mark.parametrize("make", [LmJscc, LmLdpc])
def test_a_link_can_be_handed_another_prior(ready, make):
    link, sentence = ready(make(symbols_per_word=20, prior=Uniform())), "Zoë signs 语义."
    (tokens,) = link.prior.subwords.encode([sentence])
    point = evaluate_link(link, [sentence], Ideal(Awgn()), [30])[30]
    assert point.text == sentence
    nats = (len(tokens) + 1) * math.log(len(link.prior.counts))
    assert point["source_information_per_word"] == pytest.approx(nats / 3)


def test_the_sampled_softmax_has_an_unbiased_denominator():
    rng = Rng(0)
    hidden, vectors, bias = rng.normal(4, 3), rng.normal(300, 3) / 2, rng.normal(300)
    targets = torch.tensor([0, 30, 150, 299])
    exact = cross_entropy(hidden, vectors, bias, targets, None, rng)
    draws = torch.stack(
        [cross_entropy(hidden, vectors, bias, targets, 100, rng) for _ in range(2000)]
    )
    torch.testing.assert_close(draws.exp().mean(0), exact.exp(), rtol=0.02, atol=0)


@pytest.mark.parametrize("name", ["lm_jscc", "lm_ldpc", "lm_polar"])
def test_sending_keeps_every_line_and_its_form(ready, name):
    lines = [
        "Dear Zoë,",
        "",
        "  Two  spaces. Then\ta tab! ",
        "   ",
        "A long line, " * 60,
        "語" * 130,
    ]
    text = "\n".join(lines)
    assert send_text(ready(LINKS[name]()), text, Ideal(Awgn()), math.inf).text == text


@pytest.mark.parametrize("name", ["lm_jscc", "rs"])
def test_noise_cannot_add_or_drop_a_line(ready, name):
    lines = ["The council votes.", "", "語語語 \x0c 語"] * 30
    received = send_text(ready(LINKS[name]()), "\n".join(lines), Ideal(Awgn()), -5).text
    assert len(received.splitlines()) == len(lines)
    assert received.splitlines()[1::3] == [""] * 30
