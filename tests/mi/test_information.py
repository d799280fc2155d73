import math

import numpy as np
import pytest
import torch

from semcomm import estimators
from semcomm.errors import UserError
from semcomm.mi import FitSettings, Ksg, mutual_information
from semcomm.mi.cross_fit import FOLDS, CrossFit
from semcomm.mi.scaling import Pairs

BRIEF = FitSettings(steps=150, warm_up_steps=50)


def correlated(rho, rows=4000, dx=1, dy=1):
    random = np.random.default_rng(1)
    x, y = random.normal(size=(rows, dx)), random.normal(size=(rows, dy))
    y[:, 0] = rho * x[:, 0] + math.sqrt(1 - rho**2) * y[:, 0]
    return x, y


@pytest.mark.parametrize(
    ("rho", "dx", "dy"), [(0, 1, 1), (0, 50, 50), (0.75, 1, 1), (0.999, 1, 1), (0.9, 3, 7)]
)
def test_gaussians(rho, dx, dy):
    found = mutual_information(*correlated(rho, 8000, dx, dy), settings=BRIEF)
    assert found.value == pytest.approx(-math.log1p(-(rho**2)) / 2, abs=0.04)
    assert found.low <= found.value <= found.high
    assert found.flag == ""


@pytest.mark.parametrize(
    "name", ["Smile", "Nwj", "Tuba", "JensenShannon", "Classifier", "InfoNce", "Dine"]
)
def test_every_estimator(name):
    found = mutual_information(*correlated(0.75), getattr(estimators, name)(), settings=BRIEF)
    assert found.value == pytest.approx(0.4133, abs=0.05)


def test_dependence_without_correlation():
    """Cauchy pairs that share a scale."""
    random = np.random.default_rng(2)
    x, y = random.normal(size=(2, 8000)) / np.abs(random.normal(size=8000))
    found = mutual_information(x, y, settings=FitSettings(steps=300))
    assert found.value == pytest.approx(0.2242, abs=0.04)


@pytest.mark.parametrize("estimator", [estimators.Mine, Ksg])
def test_units_do_not_matter(estimator):
    x, y = correlated(0.8, 2000, 2, 1)
    plain = mutual_information(x, y, estimator(), settings=BRIEF)
    other = mutual_information(x * [1e-12, 1e9], 3 * y + 1e6, estimator(), settings=BRIEF)
    assert other.value == pytest.approx(plain.value, abs=1e-3)


@pytest.mark.parametrize("estimator", [estimators.Mine, Ksg])
def test_a_binary_symmetric_channel(estimator):
    random = np.random.default_rng(3)
    x = random.random(8000) < 0.5
    found = mutual_information(x, x ^ (random.random(8000) < 0.11), estimator(), settings=BRIEF)
    assert found.value == pytest.approx(math.log(2) / 2, abs=0.03)


@pytest.mark.parametrize("estimator", [estimators.Mine, Ksg])
def test_more_than_the_rows_can_show_is_flagged(estimator):
    x, _ = correlated(0, 1000)
    assert mutual_information(x, x, estimator(), settings=BRIEF).flag == "saturated"


def test_too_few_rows_for_the_columns_are_flagged():
    assert mutual_information(*correlated(0.5, 200, 20, 20), settings=BRIEF).flag == "saturated"


def test_ksg_agrees_with_counting_all_pairs():
    from scipy.special import digamma

    x, y = correlated(0.6, 300)
    dx, dy = np.abs(x - x.T), np.abs(y - y.T)
    radius = np.sort(np.maximum(dx, dy))[:, 5, None]
    expected = (
        digamma(5) + digamma(300) - digamma((dx < radius).sum(1)) - digamma((dy < radius).sum(1))
    )
    assert Ksg()._terms(x, y) == pytest.approx(expected)


def test_a_critic_never_sees_the_rows_that_score_it():
    x = np.arange(1000.0)[:, None]
    fit = CrossFit(Pairs(x, x), estimators.Mine(), 0, torch.device("cpu"), BRIEF)
    scored, chosen = fit._span(0, 200)[0], fit._span(200, 100)[0]
    seen = []
    for fit.step in range(20):
        seen.append(fit._rows(fit._batch())[0])
    trained = torch.cat(seen, 1)
    assert len(scored.unique()) == 1000
    for fold in range(FOLDS):
        assert not torch.isin(scored[fold], torch.cat([chosen[fold], trained[fold]])).any()
        assert not torch.isin(chosen[fold], trained[fold]).any()


def test_dine_refuses_a_discrete_output():
    x, y = correlated(0.8)
    with pytest.raises(UserError, match="discrete"):
        mutual_information(x, y > 0, estimators.Dine())
