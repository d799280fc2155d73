"""An interval has a top only on evidence, and its flag names the cause."""

import math

import numpy as np
import pytest
import torch
from scipy import stats

from semcomm import mutual_information
from semcomm.estimate import Estimate
from semcomm.mi.entropy import column_entropies, total_correlation
from semcomm.mi.folds import random_folds
from semcomm.mi.interval import rows_needed

CLOSED_FORMS = {"steps": 1}
ROWS = 3000


def sign_of_three(random):
    x = random.normal(size=(ROWS, 3))
    return x, np.sign(x.prod(1)) + 0.3 * random.normal(size=ROWS)


def wrapped_many_times(random):
    x = random.random(ROWS)
    return x, (200 * x + 0.05 * random.normal(size=ROWS)) % 1


def beside_a_line(random):
    x, y = sign_of_three(random)
    return x, np.c_[y, x[:, 0] + random.normal(size=ROWS)]


def noise_that_follows_x_at_60_db(random):
    x, noise = random.normal(size=(2, ROWS))
    return x, x + 1e-3 * np.exp(x) * noise


@pytest.mark.parametrize(
    "draw", [sign_of_three, wrapped_many_times, beside_a_line, noise_that_follows_x_at_60_db]
)
def test_what_no_model_found_leaves_the_top_open(draw):
    found = mutual_information(*draw(np.random.default_rng(0)), settings=CLOSED_FORMS)
    assert (found.flag, found.kind, found.high) == ("model_limited", "lower_bound", math.inf)
    assert "misses" in found.notes[0]


def test_finding_nothing_among_many_columns_proves_nothing():
    x, y = np.random.default_rng(1).normal(size=(2, 1000, 12))
    found = mutual_information(x, y, settings=CLOSED_FORMS)
    assert (found.low, found.high, found.flag) == (0, math.inf, "model_limited")
    assert found.value < 0.02


def test_the_top_of_a_discrete_side_is_its_entropy():
    x, y = sign_of_three(np.random.default_rng(2))
    found = mutual_information(x, y > 0, settings=CLOSED_FORMS, unit="bits")
    assert found.flag == "model_limited"
    assert found.high == pytest.approx(1, abs=0.01)


def test_the_rows_that_a_note_asks_for_are_enough():
    def information(rows):
        x, noise = np.random.default_rng(3).normal(size=(2, rows, 2))
        return mutual_information(x, x + noise, settings=CLOSED_FORMS)

    few = information(500)
    assert few.flag == "data_limited"
    needed = int(few.notes[0].split("about ")[1].split()[0].replace(",", ""))
    assert needed < 5000
    assert information(needed).flag == ""


def test_sampling_error_needs_four_times_the_rows_to_halve():
    assert rows_needed(Estimate(1.0, 0.049, above=0.0)) == 4


def test_entropies_by_neighbours_agree_with_closed_forms():
    random, folds = np.random.default_rng(4), random_folds(ROWS, 0, torch.device("cpu"))
    laws = stats.norm(), stats.cauchy(), stats.uniform(0, 3)
    columns = np.stack([law.rvs(ROWS, random) for law in laws], 1)
    sampled = [-law.logpdf(column).mean() for law, column in zip(laws, columns.T, strict=True)]
    assert column_entropies(columns) == pytest.approx(sampled, abs=0.02)
    pairs = random.normal(size=(ROWS, 2))
    assert total_correlation(pairs, folds).value < 0.002
    shared_scale = pairs / np.abs(random.normal(size=(ROWS, 1)))
    assert total_correlation(shared_scale, folds).value == pytest.approx(0.2242, abs=0.05)


@pytest.mark.parametrize(("labels", "rows", "kept"), [(100, 2000, 0.0), (500, 10_000, 0.7)])
def test_a_sparse_table_holds_the_truth(labels, rows, kept):
    random = np.random.default_rng(0)
    x, other = random.integers(labels, size=(2, rows))
    y = np.where(random.random(rows) < kept, x, other)
    law = (1 - kept) / labels + kept * (np.arange(labels) == 0)
    found = mutual_information(x.astype(str), y.astype(str))
    assert found.low - 0.02 < np.log(labels) + law @ np.log(law) < found.high
    assert kept or found.value < 0.06


def test_rare_labels_fail_no_check():
    random = np.random.default_rng(0)
    label = random.integers(200, size=10_000)
    found = mutual_information(label.astype(str), label / 20 + random.normal(size=10_000) / 2)
    assert not found.flag and found.low < 1.667 < found.high  # by quadrature
