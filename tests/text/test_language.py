import itertools
import math

import numpy as np
import pytest
import torch
from bitarray import bitarray

from semcomm.randomness import Rng
from semcomm.text.language import NgramPrior
from semcomm.text.language.lattice import Lattice
from semcomm.text.language.ngram import NgramModel, count_ngrams, token_stream

AWKWARD = [
    "Zoë paid 3.50 €",
    "语义通信 🙂",
    "<END> ▁ <unk> <0x41>",
    "  two  spaces\tand a tab ",
    "\0",
]


def prior(corpus, order):
    made = NgramPrior(500, order)
    made.build(made.tabulate(corpus), torch.device("cpu"))
    return made


@pytest.fixture(scope="module")
def language(corpus):
    return prior(corpus, 4)


def toy_model(order, size=6):
    random = np.random.default_rng(0)
    sentences = [
        random.choice(4, random.integers(1, 6), p=[0.5, 0.3, 0.1, 0.1]) + 1 for _ in range(60)
    ]
    tables = count_ngrams(token_stream(s.tolist() for s in sentences), size, order)
    return NgramModel({f"m.{key}": value for key, value in tables.items()}, "m")


@pytest.mark.parametrize("text", AWKWARD)
def test_subwords_and_arithmetic_coding_lose_nothing(language, text):
    (bits,), nats = language.compress([text]), language.nats([text])
    for found in language.decompress([bits, bits + bitarray(13)]):
        assert found == (text, pytest.approx(nats, abs=0.01), True)
    assert len(bits) == pytest.approx(nats / math.log(2) + 0.5, abs=1)


def test_a_stream_is_well_formed_only_if_its_sentence_compresses_to_it(language):
    streams = [bitarray(f"{number:010b}") for number in range(1024)]
    streams += [
        bitarray(row) for row in np.random.default_rng(0).integers(2, size=(9, 90)).tolist()
    ]
    streams += language.compress(AWKWARD)
    found = language.decompress(streams)
    codes = language.compress([each.sentence for each in found])
    for bits, each, code in zip(streams, found, codes, strict=True):
        assert each.well_formed == (bits == code + bitarray(max(0, len(bits) - len(code))))


@pytest.mark.parametrize("order", [2, 3, 4])
def test_every_context_gives_a_distribution(order):
    model = toy_model(order)
    for history in itertools.product(range(1, 6), repeat=3):
        context = model.start
        for token in history:
            expected = model.distribution(context)
            context, probability = model.advance(context, token)
            assert expected.sum() == pytest.approx(1, abs=1e-6)
            assert probability == pytest.approx(expected[token])


def test_longer_contexts_predict_held_out_text_better(corpus, language):
    held_out = list(language.subwords.encode(corpus.as_written(corpus.validation)))
    bigrams = prior(corpus, 2).model
    unigram = -sum(np.log(bigrams.unigram[[*tokens, 0]]).sum() for tokens in held_out)
    assert sum(map(language.model.nats, held_out)) < unigram / 2


@pytest.mark.parametrize("length", [1, 2, 5])
@pytest.mark.parametrize("order", [2, 3, 4])
def test_lattice_posterior_matches_enumeration(order, length):
    model = toy_model(order)
    lattice = Lattice(model, toy_model(2), torch.device("cpu"))
    tokens = Rng(0).uniform(2, length, 5).argsort(2)[..., :3] + 1
    likelihood = Rng(1).uniform(2, length, 3)
    expected = torch.zeros(2, length, 3)
    places = torch.arange(length)
    for row, path in itertools.product(range(2), itertools.product(range(3), repeat=length)):
        prior = math.exp(-model.nats(tokens[row, places, path].tolist()))
        expected[row, places, path] += prior * likelihood[row, places, path].prod()
    expected /= expected.sum(2, keepdim=True)
    torch.testing.assert_close(lattice.posterior(tokens, likelihood), expected, atol=1e-5, rtol=0)


def test_the_first_pass_ranks_tokens_by_their_bigram_posterior():
    lattice = Lattice(toy_model(2), toy_model(2), torch.device("cpu"))
    likelihood = Rng(2).uniform(4, 6, 3)
    everything = torch.arange(6).expand(3, 4, 6)
    likelihood[:, 0] = 0
    posterior = lattice.posterior(everything, likelihood.permute(2, 0, 1))
    assert torch.equal(lattice.candidates(likelihood, 3), posterior.topk(3).indices)
