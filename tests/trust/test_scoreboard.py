"""How the scoreboard judges an answer, and properties that hold whatever the true value is."""

import math

import numpy as np
import pandas as pd
import pytest
import trust
from problems import data_laws, modulations
from problems.problem import INCREASING_MAPS, Bracket, Problem, mixing_matrix

import semcomm


@pytest.mark.parametrize(
    ("truth", "low", "high", "flag", "outcome"),
    [
        (1, 0.96, 1.05, "", "right"),
        (1, 1.015, 1.05, "", "right"),
        (6, 5.9, 6.15, "", "right"),
        (6, 5.8, 5.95, "", "right"),
        (1, 0.9, math.inf, "model_limited", "open"),
        (1, 0.9, 1.1, "", "unflagged"),
        (1, 0.9, 0.97, "", "wrong"),
        (1, 1.03, math.inf, "model_limited", "wrong"),
        (0, 0.03, 0.05, "", "wrong"),
        (1, math.nan, math.nan, "failed", "crashed"),
    ],
)
def test_outcomes(truth, low, high, flag, outcome):
    assert trust.outcome_of(Bracket.around(truth), low, high, flag) == outcome


def test_a_refusal_is_not_a_crash():
    arrays = (np.arange(5), np.arange(5))
    refused = trust.solve(Problem("mutual_information", arrays, {}, Bracket(0, 0), []))
    crashed = trust.solve(Problem("mutual_information", arrays, {"bins": 3}, Bracket(0, 0), []))
    assert (refused["outcome"], crashed["outcome"]) == ("refused", "crashed")
    assert "5 rows" in refused["message"]


def test_a_second_run_solves_only_what_this_code_has_not(tmp_path, monkeypatch):
    solved, table = [], tmp_path / "trust.csv"

    def solve(problem):
        solved.append(problem)
        return {"outcome": "refused", "message": "a, b", "cpu_seconds": 0.0} | {
            "truth_low": problem.truth.low,
            "truth_high": problem.truth.high,
        }

    monkeypatch.setattr(trust, "solve", solve)
    trust.run([("data/strong", 0), ("data/strong", 1)], table, workers=1)
    rows = trust.run([("data/strong", 2), ("data/strong", 1)], table, workers=1)
    assert rows["seed"].tolist() == [2, 1]
    assert len(solved) == len(pd.read_csv(table)) == 3
    monkeypatch.setattr(trust, "this_semcomm", lambda: {"source": "0123"})
    trust.run([("data/strong", 0)], table, workers=1, any_code=True)
    assert len(solved) == 3
    assert trust.run([("data/strong", 0)], table, workers=1)["computed_by"].tolist() == ["0123"]


def assert_agree(first, second):
    """Two narrow intervals for one truth must meet."""
    assert max(first.low, second.low) <= min(first.high, second.high)
    assert first.value == pytest.approx(second.value, abs=0.06)


def test_mutual_information_is_symmetric_and_ignores_invertible_maps():
    rng = np.random.default_rng(0)
    rows = data_laws.gaussian(rng, 3000, 2)
    found = semcomm.mutual_information(rows.x, rows.y)
    changed = 1e-4 * INCREASING_MAPS["a skewing map"](rows.y @ mixing_matrix(rng, 2)) + 7
    assert_agree(found, semcomm.mutual_information(changed, rows.x))
    noisier = semcomm.mutual_information(rows.x, rows.y + 0.7 * rng.normal(size=rows.y.shape))
    assert noisier.value < found.value


def test_a_rate_ignores_delay_gain_and_order_and_falls_with_noise():
    rng = np.random.default_rng(0)
    tx = modulations.qam(16).draw(rng, 4000)
    rx = tx + modulations.noise_like(rng, tx, 0.1)
    found = semcomm.information_rate(tx, rx)
    assert_agree(found, semcomm.information_rate(300j * np.roll(rx, 40).conj(), tx))
    noisier = semcomm.information_rate(tx, rx + modulations.noise_like(rng, tx, 0.05))
    assert noisier.value < found.value


def test_a_capacity_ignores_the_order_of_symbols_and_falls_behind_a_second_channel():
    rng = np.random.default_rng(0)
    matrix, second = rng.dirichlet(np.full(6, 0.3), (2, 6))
    found = semcomm.channel_capacity(matrix)
    assert_agree(found, semcomm.channel_capacity(matrix[rng.permutation(6)][:, ::-1]))
    assert semcomm.channel_capacity(matrix @ second).value < found.value
