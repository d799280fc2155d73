import pytest
import torch
from torch import nn

from semcomm.compute.products import Dense, fast_products
from semcomm.randomness import Rng, seeded_globals
from semcomm.text.models.transformer import Attention, BlockShape, dropout

CPU = torch.device("cpu")


@pytest.mark.parametrize("probability", [0.01, 0.1, 0.5, 0.9])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(probability):
    with seeded_globals(0, "dropout", CPU):
        found = dropout(torch.ones(1001, 399), probability).flatten()
    dropped = (found == 0).float()
    assert found.unique().tolist() == pytest.approx([0, 1 / (1 - probability)])
    assert dropped.mean().item() == pytest.approx(probability, abs=0.003)
    assert torch.corrcoef(torch.stack([dropped[1:], dropped[:-1]]))[0, 1].abs() < 0.01


@pytest.mark.parametrize("causal", [False, True])
def test_attention_in_training_is_torchs(causal):
    attention, x = Attention(BlockShape(16, 4, 32)), Rng(0).normal(3, 7, 16)
    arguments = x, None, *attention.keys_and_values(x, None), causal
    torch.testing.assert_close(attention.attend(*arguments), attention.eval().attend(*arguments))


def test_a_dense_layer_rounds_only_a_little_and_only_in_training():
    layer, x = Dense(64, 32), Rng(0).normal(100, 64)
    exact = nn.functional.linear(x, layer.weight, layer.bias)
    with fast_products(CPU):
        torch.testing.assert_close(layer(x), exact, atol=0.03, rtol=0)
        torch.testing.assert_close(layer.eval()(x), exact)
