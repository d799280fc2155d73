import math
from itertools import pairwise

import pytest
import torch
from torch import nn

from semcomm.channels import Awgn
from semcomm.randomness import Rng
from semcomm.text import terms
from semcomm.text.evaluation import evaluate_link
from semcomm.text.frames import Frames, Reception
from semcomm.text.models import DeepSCPaper
from semcomm.text.models.lexicon import END
from semcomm.text.phy import Ideal
from semcomm.text.settings import TrainingSettings
from semcomm.text.tables import pack_counts
from semcomm.text.training import Trainer

SHAPE = {"width": 32, "heads": 2, "hidden": 48}


@pytest.fixture
def link(ready):
    """Branches start at zero, which would hide any fault in them."""
    link = ready(DeepSCPaper(layers=2, **SHAPE)).eval()
    with torch.no_grad():
        for parameter in link.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return link


def torch_layer(kind, block, *attentions):
    """torch's own post-norm layer, with the weights of our block."""
    layer = kind(*SHAPE.values(), layer_norm_eps=1e-6, batch_first=True).eval()
    for ours, name in zip(attentions, ("self_attn", "multihead_attn"), strict=False):
        theirs, projections = getattr(layer, name), (ours.query, ours.key, ours.value)
        theirs.in_proj_weight.data = torch.cat([part.weight for part in projections])
        theirs.in_proj_bias.data = torch.cat([part.bias for part in projections])
        theirs.out_proj = ours.output
    layer.linear1, layer.linear2 = block.feed_forward.inner, block.feed_forward.output
    for number, part in enumerate((*attentions, block.feed_forward), 1):
        setattr(layer, f"norm{number}", part.norm)
    return layer


def test_the_blocks_are_the_original_transformers(link):
    x, memory = torch.randn(3, 5, 32), torch.randn(3, 7, 32)
    encoder, decoder = link.encoder[0], link.decoder[0]
    theirs = torch_layer(nn.TransformerEncoderLayer, encoder, encoder.attention)
    torch.testing.assert_close(encoder(x), theirs(x), atol=1e-4, rtol=0)
    theirs = torch_layer(nn.TransformerDecoderLayer, decoder, decoder.own, decoder.cross)
    state = decoder.cache_memory(memory)
    expected = theirs(x, memory, nn.Transformer.generate_square_subsequent_mask(5))
    torch.testing.assert_close(decoder(x, state, 0), expected, atol=1e-4, rtol=0)
    stepwise = torch.cat([decoder(x[:, [place]], state, place) for place in range(5)], 1)
    torch.testing.assert_close(stepwise, expected, atol=1e-4, rtol=0)


def test_it_has_the_references_weights():
    def dense(*sizes):
        return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))

    attention, feed_forward, norm, words = 4 * dense(128, 128), dense(128, 512, 128), 256, 100
    blocks = 4 * (3 * attention + 2 * feed_forward + 5 * norm)
    coder = dense(128, 256, 16) + dense(16, 128, 512, 128) + norm
    link = DeepSCPaper()
    link.device = torch.device("cpu")
    counted = link.count_weights(pack_counts(map(str, range(words - 3))))
    assert counted == blocks + coder + 2 * 128 * words + dense(128, words)


def test_the_decoder_knows_no_symbols_place(link):
    """Attention alone reads the symbols, so shuffling the words' symbols changes nothing."""
    words = torch.tensor([link.lexicon.numbers("the council signs the report")])
    symbols = link.symbols(words)

    def loss(sent):
        frames = Frames(sent.flatten(), torch.tensor([sent.numel()]))
        arrived = Ideal(Awgn()).carry(frames, math.inf, Rng(0)).reception
        return link.loss(words, Reception(*(part[None] for part in arrived)), None, Rng(0)).item()

    assert symbols.shape == (1, 5 * 8)
    assert loss(symbols.view(5, 8).flip(0)) == pytest.approx(loss(symbols), rel=1e-4)
    assert loss(symbols.flip(1)) != pytest.approx(loss(symbols), rel=1e-2)


def test_dropout_is_on_in_training_alone(link):
    words = torch.tensor([link.lexicon.numbers("the council signs")])
    assert not torch.equal(link.train().symbols(words), link.symbols(words))
    with terms.evaluating(link):
        assert torch.equal(link.symbols(words), link.symbols(words))


def test_a_sentence_stops_at_the_end_marker(link):
    first, second = link.lexicon.numbers("the council")
    assert link.lexicon.sentence([first, END, second]) == "the"


@pytest.mark.parametrize(("rate", "width"), [(1, 32), (3, 2), (40, 16)])
def test_other_sizes_build_and_send(ready, rate, width):
    link = ready(DeepSCPaper(rate, width, layers=1, heads=2, hidden=8))
    (point,) = evaluate_link(link, ["zoë", "we " * 128], Ideal(Awgn()), [9]).values()
    assert point["symbols_per_word"] == rate


def test_it_learns_the_order_of_words(ready, corpus):
    link, phy = ready(DeepSCPaper(layers=1, **SHAPE)), Ideal(Awgn())
    settings = TrainingSettings(120, 16, 1e-2, validations=1, validation_sentences=20)
    Trainer(link, corpus, phy, settings=settings).run()
    low, high = evaluate_link(link, corpus.test, phy, [-10, 18]).values()
    assert low["bleu4"] + 0.3 < high["bleu4"] > 0.85
