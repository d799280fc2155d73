"""Which rows count, and how they are split."""

import numpy as np
import pytest
import torch

from semcomm.mi.columns import prepared
from semcomm.mi.folds import original_rows, random_folds
from semcomm.samples import checked_samples


def kept(x, y):
    return len(original_rows(list(checked_samples(x, y)[:2])))


@pytest.mark.parametrize("rows", [100, 1003])
def test_no_model_learns_from_the_rows_that_score_it(rows):
    folds = random_folds(rows, 0, torch.device("cpu"))
    assert len(folds.held_out.unique()) == len(folds.seen.unique()) == rows - rows % 5
    for held_out, training, seen in zip(*folds[:2], folds.seen, strict=True):
        assert not torch.isin(held_out, training).any()
        assert torch.isin(seen, training).all()


def test_copies_are_dropped():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, 500))
    drawn, labels = random.integers(500, size=2000), random.integers(30, size=(2, 500))
    assert kept(x[drawn], y[drawn]) == kept(x[drawn], y[drawn] > 0) == len(set(drawn))
    assert kept(*np.repeat(labels, 3, axis=1)) == 500


def test_rows_that_repeat_by_chance_all_count():
    random = np.random.default_rng(1)
    x, y = random.normal(size=(2, 3000))
    counts, is_idle = random.poisson(50, 3000), random.random(3000) < 0.4
    assert kept(x > 0, y > 0) == kept(x.round(1), y.round(1)) == kept(counts, counts) == 3000
    assert kept(x * ~is_idle, y * ~is_idle) == 3000
    assert kept(*[np.tile(np.arange(64), 50)] * 2) == 3200


def test_whole_numbers_are_labels_unless_their_order_matters():
    random = np.random.default_rng(2)
    level, noise = random.integers(40, size=3000), random.normal(size=3000)
    x = np.c_[level, random.permutation(40)[level], random.poisson(20, 3000)]
    columns = prepared(*checked_samples(x, level + 5 * noise)[:2])[0]
    assert (columns.normal.shape[1], columns.labels.shape[1]) == (2, 1)
