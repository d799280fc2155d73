import contextlib
import itertools
import math

import pytest
import torch
from torch import nn

from semcomm.channels import Awgn
from semcomm.errors import UserError
from semcomm.text import terms
from semcomm.text.classical.huffman_rs import BestHuffmanRs, HuffmanRs
from semcomm.text.costs import OperationCount
from semcomm.text.evaluation import evaluate_link, score_link
from semcomm.text.models import PerWord
from semcomm.text.phy import Ideal
from semcomm.text.settings import ScoringSettings


def costs(link, corpus):
    tables = terms.tabulate(link, corpus)
    terms.build(link, tables, torch.device("cpu"))
    terms.calibrate(link, corpus)
    (point,) = score_link(link, corpus, Ideal(Awgn()), ScoringSettings(6)).values()
    assert point["table_bytes"] == len(tables["counts"])
    return point


def test_the_costs_of_two_linear_layers(corpus):
    point = costs(link := PerWord(width=512), corpus)
    words = len(link.lexicon.words)
    assert point["weight_bytes"] == 4 * (513 * words + 513 * 16 + 25 * 512)
    products = 2 * 512 * (16 + 24 + words)
    assert products < point["operations_per_word"] < 1.05 * products


@pytest.mark.parametrize(("qam", "ratio"), [(4, 1), (16, 1.8), (64, 7 / 3)])
def test_the_peak_power_of_qam(corpus, qam, ratio):
    point = costs(HuffmanRs(qam=qam), corpus)
    assert point["papr_db"] == pytest.approx(10 * math.log10(ratio), abs=0.15)
    assert point["weight_bytes"] == 0


@pytest.mark.parametrize(
    ("layer", "multiply_adds"),
    [
        (nn.LSTM(64, 32, batch_first=True), 4 * 32 * (64 + 32)),
        (nn.GRU(64, 32, batch_first=True), 3 * 32 * (64 + 32)),
        (nn.Conv1d(10, 20, 3, padding=1), 64 * 20 * 3),
        (
            nn.TransformerEncoderLayer(64, 4, 128, batch_first=True).eval(),
            4 * 64 * 64 + 2 * 64 * 128 + 2 * 10 * 64,
        ),
    ],
)
def test_operations_of_layers_that_users_bring(layer, multiply_adds):
    x = torch.randn(3, 10, 64)
    with torch.no_grad(), OperationCount() as count:
        layer(x)
    assert count.total / 30 == pytest.approx(2 * multiply_adds, rel=0.05)


def test_no_other_reed_solomon_code_of_the_same_rate_is_better(ready, corpus):
    def delivered(link):
        points = evaluate_link(ready(link), corpus.validation * 3, Ideal(Awgn()), [9, 11, 13, 15])
        assert points[9]["symbols_per_word"] == pytest.approx(10, rel=0.02)
        return sum(1 - point["sentence_error"] for point in points.values())

    others = []
    for qam, k in itertools.product((16, 64), range(5, 40, 5)):
        with contextlib.suppress(UserError):  # few of them can meet the rate
            others.append(delivered(HuffmanRs(k=k, qam=qam, symbols_per_word=10)))
    best = delivered(BestHuffmanRs(10))
    assert min(others) + 0.5 < best > max(others) - 0.1
