import math

import pytest
import torch

from semcomm import estimators
from semcomm.compute.batched import BatchedAdam
from semcomm.estimators.fitting import critic_step, evaluate
from semcomm.randomness import Rng


def gaussians(correlation, x_dim=1, y_dim=1, y_scale=1.0, y_shift=0.0):
    """Only the first columns depend on each other."""

    def sample(rng, count):
        x, y = rng.normal(1, count, x_dim).double(), rng.normal(1, count, y_dim).double()
        y[..., 0] = correlation * x[..., 0] + math.sqrt(1 - correlation**2) * y[..., 0]
        return x, y * y_scale + y_shift

    return sample


def fit(estimator, sample, steps=300):
    rng = Rng(0)
    estimator.build(*sample(rng, 8192), rng)
    optimizer = BatchedAdam(estimator.parameters(), 1e-2, 1.0)
    for step in range(steps):
        pair, warm_up = sample(rng, 256), step < steps / 4
        optimizer.scale_learning_rates(1 - step / steps)
        critic_step(estimator, optimizer, *pair, rng, warm_up)
        if step % 10 == 0:
            estimator.adapt(*pair)
    return evaluate(estimator, lambda count: sample(rng, count), 32768, rng).value.item()


def information(correlation):
    return -math.log1p(-(correlation**2)) / 2


@pytest.mark.parametrize(
    "name", ["Mine", "Smile", "Nwj", "Tuba", "JensenShannon", "Classifier", "Dine", "InfoNce"]
)
def test_gaussian_information(name):
    assert fit(getattr(estimators, name)(), gaussians(0.8)) == pytest.approx(
        information(0.8), abs=0.05
    )


def test_convolutional_classifier():
    value = fit(estimators.Classifier(critic="conv", negatives=1, odds=1), gaussians(0.8), 500)
    assert value == pytest.approx(information(0.8), abs=0.05)


@pytest.mark.parametrize("make", [estimators.ChiSquare, lambda: estimators.JensenShannon(True)])
def test_loose_bounds_stay_below_the_truth(make):
    assert information(0.95) - 0.5 < fit(make(), gaussians(0.95)) < information(0.95) + 0.02


@pytest.mark.parametrize("dimensions", [1, 50])
@pytest.mark.parametrize("make", [estimators.Mine, estimators.Classifier])
def test_independent_variables_give_zero(make, dimensions):
    assert fit(make(), gaussians(0, dimensions, dimensions)) == pytest.approx(0, abs=0.02)


def test_correlation_0999():
    assert fit(estimators.Mine(), gaussians(0.999)) == pytest.approx(information(0.999), abs=0.06)


def test_units_and_unequal_dimensions_dont_matter():
    plain = fit(estimators.Mine(), gaussians(0.8, 2, 3))
    rescaled = fit(estimators.Mine(), gaussians(0.8, 2, 3, y_scale=1e-4, y_shift=1e3))
    assert plain == pytest.approx(information(0.8), abs=0.05)
    assert rescaled == pytest.approx(plain, abs=0.003)


def test_infonce_cannot_pass_its_ceiling():
    estimator = estimators.InfoNce(candidates=8)
    assert 1.5 < fit(estimator, gaussians(0.9999), 100) <= estimator.ceiling(256) == math.log(8)


def test_mines_average_persists_and_its_loss_is_not_its_value():
    rng, mine = Rng(0), estimators.Mine(decay=0.9)
    x, y = gaussians(0.5)(rng, 4096)
    mine.build(x, y, rng)
    with torch.no_grad():
        mine.critic[-1].bias.fill_(math.log(3))  # e^f = 3 everywhere
    for _ in range(5):
        loss, value = mine.assess(x, y, rng)
    assert mine.log_average.exp().item() == pytest.approx(3 - 2 * 0.9**5, rel=0.01)
    assert value.item() == pytest.approx(0, abs=0.01)
    assert abs(loss.item()) > 0.4


def test_chi_square_critic_cannot_see_inside_a_bin():
    rng, estimator = Rng(0), estimators.ChiSquare(bins=4)
    fit(estimator, gaussians(0.9), 30)
    x = 0.3 + 0.5 * rng.uniform(1, 20, 1)
    assert estimator.log_ratio(x, x).std() < 1e-5 < 0.1 < estimator.log_ratio(x, 4 * x - 2).std()
