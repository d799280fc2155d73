"""The paper's critics and nearest neighbours, on a data set."""

import math

import numpy as np
import pytest
import torch
from scipy.special import digamma

from semcomm import estimators
from semcomm.errors import UserError
from semcomm.mi import FitSettings, Ksg, mutual_information
from semcomm.mi.cross_fit import CrossFit
from semcomm.mi.folds import FOLDS
from semcomm.mi.method import FitContext

BRIEF = FitSettings(steps=150, warm_up_steps=50)
both = pytest.mark.parametrize("estimator", ["mine", "ksg"])


def information(x, y, estimator):
    settings = None if estimator == "ksg" else BRIEF
    return mutual_information(x, y, estimator=estimator, settings=settings)


def correlated(rho, rows=4000, dx=1, dy=1):
    random = np.random.default_rng(1)
    x, y = random.normal(size=(rows, dx)), random.normal(size=(rows, dy))
    y[:, 0] = rho * x[:, 0] + math.sqrt(1 - rho**2) * y[:, 0]
    return x, y


@pytest.mark.parametrize(("rho", "dx", "dy"), [(0, 3, 3), (0.999, 1, 1), (0.9, 3, 7)])
def test_mine_on_gaussians(rho, dx, dy):
    found = information(*correlated(rho, 8000, dx, dy), "mine")
    assert found.value == pytest.approx(-math.log1p(-(rho**2)) / 2, abs=0.04)
    assert 0 <= found.low <= found.value <= found.high
    assert found.flag == ""


@pytest.mark.parametrize(
    "name", ["smile", "nwj", "tuba", "js", "classifier", "infonce", "dine", "ksg"]
)
def test_every_estimator(name):
    found = information(*correlated(0.75), name)
    assert found.value == pytest.approx(0.4133, abs=0.05)
    assert found.low < 0.4133 < found.high


@pytest.mark.parametrize("name", ["mine", "nwj"])
def test_exponential_bounds_hold_on_small_batches(name):
    """The truth is over 4 nats, so the estimate should reach its ceiling of ln 16."""
    random = np.random.default_rng(1)
    x, noise = random.normal(size=(2, 4000, 2))
    y = random.choice([-1, 1], x.shape) * x + 0.05 * noise
    settings = FitSettings(batch_size=16)
    found = mutual_information(x, y, estimator=name, settings=settings)
    assert found.value == pytest.approx(math.log(16), abs=0.1)


@both
def test_units_do_not_matter(estimator):
    x, y = correlated(0.8, 2000, 2, 1)
    other = information(x * [1e-12, 1e9], 3 * y + 1e6, estimator)
    assert other.value == pytest.approx(information(x, y, estimator).value, abs=1e-3)


@both
def test_labels(estimator):
    random = np.random.default_rng(3)
    x = random.integers(8, size=6000)
    y = np.where(random.random(6000) < 0.5, x, random.integers(8, size=6000))
    found = information(np.array(list("hgfedcba"))[x], y * 3 % 8, estimator)
    truth = math.log(8) + 9 / 16 * math.log(9 / 16) + 7 / 16 * math.log(1 / 16)
    assert found.value == pytest.approx(truth, abs=0.04)


@both
def test_copies_of_rows_are_no_evidence(estimator):
    x, y = (np.repeat(side, 5, 0) for side in correlated(0, 1000))
    assert information(x, y, estimator).value < 0.03


@both
def test_more_than_the_rows_can_show_is_flagged(estimator):
    x, _ = correlated(0, 1000)
    found = information(x, x, estimator)
    assert (found.flag, found.high) == ("saturated", math.inf)
    assert 3 < found.value < 10


@both
def test_too_few_rows_for_the_columns_are_flagged(estimator):
    x, noise = correlated(0, 1000, 16, 16)
    assert information(x, x + 1.7 * noise, estimator).flag


def test_a_critic_that_misses_a_dependence_gets_no_top():
    x, noise = correlated(0, 2000)
    found = information(x, np.sin(25 * x) + 0.3 * noise, "mine")
    assert (found.flag, found.high) == ("model_limited", math.inf)


def test_ksg_flags_one_column_lost_among_many():
    x, noise = correlated(0, 2000, 12)
    assert information(x, np.cos(3 * x[:, :1]) + 0.3 * noise, "ksg").flag == "model_limited"


@pytest.mark.parametrize("columns", [1, 8])
def test_ksg_agrees_with_counting_all_pairs(columns):
    x, y = correlated(0.6, 300, columns, columns)
    dx, dy = (np.abs(side - side[:, None]).max(2) for side in (x, y))
    radius = np.sort(np.maximum(dx, dy))[:, 5, None]
    expected = (
        digamma(5) + digamma(300) - digamma((dx < radius).sum(1)) - digamma((dy < radius).sum(1))
    )
    assert Ksg()._terms(x, y) == pytest.approx(expected)


def test_a_critic_never_sees_the_rows_that_score_it():
    x = np.arange(1000, dtype=np.float32)[:, None]
    fit = CrossFit([x, x], estimators.Mine(), FitContext(0, torch.device("cpu"), BRIEF, None))
    scored, chosen = fit._span(0, 200)[0], fit._span(200, 100)[0]
    seen = []
    for fit.step in range(20):
        seen.append(fit._rows(fit._batch())[0])
    trained = torch.cat(seen, 1)
    assert len(scored.unique()) == 1000
    for fold in range(FOLDS):
        assert not torch.isin(scored[fold], torch.cat([chosen[fold], trained[fold]])).any()
        assert not torch.isin(chosen[fold], trained[fold]).any()


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        ("dine", [0, 1] * 500, "discrete"),
        ("mine", [f"label {n % 200}" for n in range(1000)], "200 labels"),
        ("dine_lstm", range(1000), "sequences"),
        ("chi2", np.arange(2000).reshape(-1, 2) ** [1, 2] % 1999, "scalar"),
        ("none", range(1000), "doesn't fit"),
    ],
)
def test_what_does_not_fit_is_refused(estimator, y, message):
    with pytest.raises(UserError, match=message):
        information(correlated(0, 1000)[0], y, estimator)
