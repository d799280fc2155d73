"""The default method, against closed forms."""

import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import special, stats

from semcomm import mutual_information
from semcomm.mi import FitSettings
from semcomm.runs.results import read_results

BRIEF = FitSettings(steps=300, batch_size=128, learning_rate=0.015, patience=50)
CLOSED_FORMS = FitSettings(steps=1)
ROWS = 4000


def information(*sides, settings=BRIEF, **keys):
    return mutual_information(*sides, settings=settings, **keys)


def in_noise(levels, deviation):
    y, step = np.linspace(min(levels) - 8, max(levels) + 8, 4001, retstep=True)
    density = stats.norm.pdf(y[:, None], levels, deviation).mean(1)
    return special.entr(density).sum() * step - stats.norm.entropy(scale=deviation)


def independent(random):
    return *random.normal(size=(2, ROWS, 4)), 0


def weak_columns(random):
    x, noise = random.normal(size=(2, 2 * ROWS, 24))
    y = x + 4 * noise  # the true law's score on these rows, since their own error is large
    return x, y, 12 * math.log(17 / 16) + (y**2 / 34 - noise**2 / 2).sum(1).mean()


def at_80_db(random):
    x, noise = random.normal(size=(2, ROWS))
    return x, x + 1e-4 * noise, math.log(1e4)


def uniform_at_60_db(random):
    x = random.random(ROWS)
    return x, x + 1e-3 * random.normal(size=ROWS), -stats.norm.entropy(scale=1e-3)


def qam_256(random):
    x = (random.integers(16, size=(ROWS, 2)) - 7.5) @ [1, 1j]
    noise = random.normal(size=(ROWS, 2)) @ [1, 1j]
    return x, x + 0.2 * noise, 2 * in_noise(np.arange(16), 0.2)


def noiseless_qam(random):
    x = (random.integers(8, size=(ROWS, 2)) - 3.5) @ [1, 1j]
    return x, (0.3 + 0.7j) * x, math.log(64)


def often_idle(random):
    x = random.normal(size=ROWS) * (random.random(ROWS) < 0.6)
    nats = stats.entropy([0.4, 0.6]) + 0.6 * math.log(1e5)
    return x, x + 1e-5 * random.normal(size=ROWS), nats


def one_curved_column(random):
    x = random.uniform(-np.pi, np.pi, (ROWS, 12))
    levels = np.cos((np.arange(200) + 0.5) * np.pi / 200)
    return x, np.cos(4 * x[:, 5]) + 0.3 * random.normal(size=ROWS), in_noise(levels, 0.3)


def labels_and_a_number(random):
    levels, label = 2 * random.normal(size=50), random.integers(50, size=ROWS)
    return label, levels[label] + random.normal(size=ROWS), in_noise(levels, 1)


def labels_and_labels(random):
    x, other = random.integers(40, size=(2, 3 * ROWS))
    nats = math.log(40) - stats.entropy(0.5 / 40 + 0.5 * (np.arange(40) == 0))
    return x, np.where(random.random(len(x)) < 0.5, x, other), nats


def repeated_columns(random):
    x, other, noise = random.normal(size=(3, ROWS))
    return np.c_[x, x, other, x + other], np.c_[x + noise, -x - noise], math.log(2) / 2


def copied_rows(random):
    return *random.normal(size=(2, 1500))[:, random.integers(1500, size=ROWS)], 0


def shared_scale(random):
    return *random.normal(size=(2, ROWS)) / np.abs(random.normal(size=ROWS)), 0.2242


def parity(random):
    x = random.integers(2, size=(ROWS, 11))
    return x, (x[:, :3].sum(1) + (random.random(ROWS) < 0.11)) % 2, math.log(2) / 2


def uniform_noise(random):
    x = random.random(ROWS)
    return x, x + random.uniform(-0.25, 0.25, ROWS), 0.25 + math.log(2)


def rare_class(random):
    is_rare = random.random(ROWS) < 0.01
    return random.normal(size=ROWS) + 12 * is_rare, is_rare, stats.entropy([0.01, 0.99])


LINEAR = [independent, weak_columns, at_80_db, uniform_at_60_db, qam_256, noiseless_qam]
LINEAR += [one_curved_column, labels_and_a_number, labels_and_labels, repeated_columns, copied_rows]


@pytest.mark.parametrize("draw", [*LINEAR, shared_scale, parity, uniform_noise, rare_class])
def test_kinds_of_data(draw):
    x, y, truth = draw(np.random.default_rng(0))
    found = information(x, y, settings=CLOSED_FORMS if draw in LINEAR else BRIEF)
    assert found.value == pytest.approx(truth, abs=0.05)
    assert 0 <= found.low <= truth <= found.high < truth + 0.2


def test_an_input_that_is_often_zero():
    x, y, truth = often_idle(np.random.default_rng(0))
    found = information(x, y, settings=CLOSED_FORMS)
    assert found.low < truth < found.high < 1.05 * truth


def test_the_interval_holds_the_truth_in_few_rows():
    random, truth, held = np.random.default_rng(1), 1.5 * math.log(2), 0
    for seed in range(20):
        x, noise = random.normal(size=(2, 200, 3))
        found = information(x, x + noise, settings=CLOSED_FORMS, seed=seed)
        held += found.low <= truth <= found.high
        assert found.flag == "data_limited"
    assert held >= 18


def test_conditional_information():
    x, y, noise, other = np.random.default_rng(2).normal(size=(4, ROWS))
    chain = information(x, x + noise + other, x + noise, settings=CLOSED_FORMS)
    assert chain.low == 0 <= chain.value < 0.01
    collider = information(x, y, x + y + noise, settings=CLOSED_FORMS)
    assert collider.value == pytest.approx(math.log(4 / 3) / 2, abs=0.03)
    bits = x > 0, y > 0
    assert information(*bits, bits[0] ^ bits[1]).value == pytest.approx(math.log(2), abs=0.01)


def test_names_of_labels_and_units_change_nothing():
    random = np.random.default_rng(3)
    label, y, _ = labels_and_a_number(random)
    frame = pd.DataFrame({"symbol": [f"s{number}" for number in label]})
    spellings = (label, y), (random.permutation(50)[label] * 7, 1e-9 * y + 1e-6), (frame, y)
    values = [information(*sides, settings=CLOSED_FORMS).value for sides in spellings]
    assert values == pytest.approx([values[0]] * 3, abs=1e-6)


@pytest.mark.parametrize("function", [np.positive, np.exp, lambda x: np.sin(5 * x)])
def test_a_noiseless_function_gives_a_flagged_lower_limit(function):
    x = np.random.default_rng(4).normal(size=2000)
    found = information(x, function(x), settings=CLOSED_FORMS)
    assert (found.flag, found.kind, found.high) == ("saturated", "lower_bound", math.inf)
    assert 5 < found.low <= found.value < 20


@pytest.mark.parametrize(
    "column",
    [
        lambda x: np.exp(40 * x),
        lambda x: np.where(x == x.max(), 1e200, x),
        lambda x: np.maximum(x, 1.5),
        lambda x: x == x.max(),
        lambda x: [f"row {number}" for number in range(len(x))],
        lambda x: np.outer(x, np.ones(120)) + np.eye(100, 120),
    ],
)
def test_awkward_columns_that_are_independent(column):
    x, y = np.random.default_rng(5).normal(size=(2, 100))
    for other in y, column(y):
        found = information(column(x), other, settings=FitSettings(steps=10))
        assert found.low < 0.05 and 0 <= found.value < 0.3


def test_a_call_repeats_and_leaves_the_random_states_alone():
    x, y, _ = shared_scale(np.random.default_rng(6))
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    both = information(x[:300], y[:300], trials=2, settings=FitSettings(steps=20))
    second = information(x[:300], y[:300], seed=1, settings=FitSettings(steps=20))
    assert both.quantities[3:6] == second.quantities[:3]
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1] == np.random.get_state()[1]).all()


def test_the_command_gives_the_numbers_of_the_call(semcomm):
    x, y, noise = np.random.default_rng(7).normal(size=(3, 300))
    np.savez("rows.npz", x=x, y=y, gain=x + y + noise)
    assert semcomm("task=mi data.path=rows.npz data.z=[gain] train.steps=1 out=run")[0] == 0
    stored = read_results("run/results.csv").set_index("metric")["value"]
    settings = FitSettings(steps=1, batch_size=128, learning_rate=0.015)
    for metric, value in mutual_information(x, y, x + y + noise, settings=settings).metrics.items():
        assert stored[metric] == pytest.approx(value)
