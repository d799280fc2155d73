"""Wide data, and many columns of awkward noise, against closed forms."""

import math

import numpy as np
import pytest
import torch
from scipy import special, stats

from semcomm import mutual_information
from semcomm.mi import bases
from semcomm.mi.entropy import independent_axes
from semcomm.mi.folds import random_folds
from semcomm.mi.shared import shared_dimensions

BRIEF = {"steps": 250, "patience": 100}
CLOSED_FORMS = {"steps": 1}


def embedded(latent, columns, random):
    hidden = np.tanh(latent @ random.normal(size=(latent.shape[1], columns)) / 2)
    return hidden @ random.normal(size=(columns, columns))


def test_images_that_share_two_of_their_factors():
    random = np.random.default_rng(0)
    a, noise = random.normal(size=(2, 2000, 3))
    b = [0.9, 0.8, 0] * a + np.sqrt([0.19, 0.36, 1]) * noise
    x, y = embedded(a, 300, random).reshape(-1, 10, 10, 3), embedded(b, 20, random)
    found = mutual_information(x, y, settings=CLOSED_FORMS)
    truth = -math.log(0.19 * 0.36) / 2
    assert found.value == pytest.approx(truth, abs=0.08)
    assert found.low < truth < found.high < truth + 0.3
    assert found["shared_dimensions"] == 2


def test_one_column_that_matters_among_hundreds():
    random = np.random.default_rng(1)
    x = random.normal(size=(2000, 400))
    found = mutual_information(x, x[:, 333] + random.normal(size=2000), settings=CLOSED_FORMS)
    assert found.value == pytest.approx(math.log(2) / 2, abs=0.04)


def test_sides_that_share_only_a_class():
    random = np.random.default_rng(2)
    means = 3 * random.normal(size=(2, 4, 20))
    x, y = means[:, random.integers(4, size=2000)] + random.normal(size=(2, 2000, 20))
    found = mutual_information(x, y, settings=BRIEF)
    assert found.value == pytest.approx(math.log(4), abs=0.03)
    assert found["shared_dimensions"] == 3


def test_projections_never_see_the_rows_that_they_are_scored_on():
    """Among 100 columns, 500 training rows give chance correlations of 0.7."""
    x, y = torch.randn(2, 625, 100, generator=torch.Generator().manual_seed(0))
    y[:, 0] += 3 * x[:, 0]
    folds = random_folds(625, 0, torch.device("cpu"))
    found = shared_dimensions([list(map(bases.principal_components, (x, y)))], folds, 0)
    held_out, seen = (np.corrcoef(u[:, 0], v[:, 0])[0, 1] for u, v in found[:2])
    assert held_out < 0.9**0.5 < seen


def mixed_cauchy(random):
    x, noise = random.standard_cauchy((2, 3000, 3))
    return x, (3 * x + noise) @ (np.eye(3) + 0.4), 3 * math.log(4)


def nine_columns_with_zeros(random):
    x, noise = random.normal(size=(2, 1500, 9))
    return x, (0.8 * x + 0.6 * noise) * (random.random(x.shape) > 0.3), -6.3 * math.log(0.6)


def angles(random):
    x = random.uniform(0, 2 * np.pi, (3000, 3))
    each = 2 * special.i1(2) / special.i0(2) - math.log(special.i0(2))
    return x, (x + random.vonmises(0, 2, x.shape)) % (2 * np.pi), 3 * each


@pytest.mark.parametrize("draw", [mixed_cauchy, nine_columns_with_zeros, angles])
def test_many_columns_of_awkward_noise(draw):
    x, y, truth = draw(np.random.default_rng(3))
    found = mutual_information(x, y, settings=BRIEF)
    assert found.value == pytest.approx(truth, rel=0.05)
    assert found.low < truth < found.high


def test_noise_of_another_shape_than_the_models_gives_no_false_top():
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 11))
    y = 2 * np.cos(2 * x[:, :3]) + random.uniform(-1, 1, (3000, 3))
    many = 2 * np.cos(2 * random.normal(size=10**6)) + random.uniform(-1, 1, 10**6)
    truth = 3 * (stats.differential_entropy(many, method="vasicek") - np.log(2))
    found = mutual_information(x, y)
    assert found.low < truth < found.high


def test_a_network_on_many_columns_claims_no_top():
    def largest_two(random, rows):
        x = random.normal(size=(rows, 20))
        return x, np.sort(x, 1)[:, -2:].sum(1) + 0.3 * random.normal(size=rows)

    random = np.random.default_rng(0)
    truth = stats.differential_entropy(largest_two(random, 10**5)[1]) - stats.norm(0, 0.3).entropy()
    found = mutual_information(*largest_two(random, 3000))
    assert truth / 2 < found.low < truth < found.high


def test_one_hot_columns_tell_no_more_than_their_entropy():
    random = np.random.default_rng(0)
    one_hot = np.eye(18)[random.integers(18, size=2000)]
    found = mutual_information(one_hot, 10 * one_hot[:, :17] + random.normal(size=(2000, 17)))
    assert math.log(18) - 0.2 < found.low < math.log(18) < found.high + 0.01


def test_cauchy_columns_are_unmixed_precisely():
    random = np.random.default_rng(0)
    for _ in range(5):
        mixing = random.normal(size=(3, 3))
        axes = independent_axes(random.standard_cauchy((4000, 3)) @ mixing)
        shares = np.sort(np.abs(mixing @ axes), 0)
        assert (shares[-2] < 0.005 * shares[-1]).all()
