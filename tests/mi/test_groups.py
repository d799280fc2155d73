"""Rows that come in groups, named or not, and conditioning on a label with many values."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from semcomm import UserError, information_rate, mutual_information
from semcomm.mi.folds import random_folds
from semcomm.runs.results import read_results

BRIEF = {"steps": 150, "patience": 50}
CLOSED_FORMS = {"steps": 1}


def subjects(count, each, columns, rho=0.0, seed=0):
    """Each row is its subject's effect, with the correlation rho, and a little noise."""
    random = np.random.default_rng(seed)
    subject = random.permutation(np.repeat(np.arange(count), each))
    a, b = random.normal(size=(2, count, columns))
    effects = np.stack([a, rho * a + math.sqrt(1 - rho**2) * b])[:, subject]
    return *(effects + 0.2 * random.normal(size=effects.shape)), subject


def test_a_group_stays_in_one_fold():
    groups = np.random.default_rng(0).geometric(0.02, 2000)
    folds = random_folds(2000, 0, torch.device("cpu"), groups)
    assert folds.held_out.numel() > 1950
    for held_out, training in zip(*folds[:2], strict=True):
        assert not set(groups[held_out]) & set(groups[training])


def test_unrelated_subjects_share_nothing():
    x, y, subject = subjects(300, 6, 4)
    named = mutual_information(x, y, groups=subject, settings=BRIEF)
    assert named.low == 0 and named.value < 0.03
    assert named["groups"] == 300
    unnamed = mutual_information(x, y, settings=BRIEF)
    assert unnamed.low == 0 and unnamed.value > 0.2
    assert "clusters" in unnamed.notes[0]


def test_the_standard_error_counts_groups():
    x, y, subject = subjects(200, 16, 1, rho=0.8)
    found, rho = mutual_information(x, y, groups=subject, settings=CLOSED_FORMS), 0.8 / 1.04
    assert found.stderr == pytest.approx(rho / 200**0.5, rel=0.3)
    assert found.low < -math.log(1 - rho**2) / 2 < found.high
    assert "groups or more" in found.notes[0]


def test_another_estimator_gets_one_row_of_each_group():
    x, y, subject = subjects(400, 5, 2)
    assert mutual_information(x, y, groups=subject, estimator="ksg").value < 0.06
    with pytest.raises(UserError, match="20 groups"):
        mutual_information(x, y, groups=subject % 20, estimator="ksg")


@pytest.mark.parametrize("count", [20, 1000])
def test_conditioning_on_labels_that_are_listed_in_order(count):
    random, label = np.random.default_rng(1), np.repeat(np.arange(count), 4000 // count)
    x, noise = random.normal(size=(2, 4000))
    shifts = 2 * random.normal(size=count)[label]
    names = np.char.add("subject ", label.astype(str))
    found = mutual_information(
        x + shifts, x + noise - shifts, names, groups=names, settings=CLOSED_FORMS
    )
    assert found.low < math.log(2) / 2 < found.high
    assert found.flag == ""


def test_labels_that_change_the_slope_are_not_pooled():
    random = np.random.default_rng(2)
    label, (x, noise) = random.integers(12, size=4000), random.normal(size=(2, 4000))
    found = mutual_information(x, (-1) ** label * x / 2 + noise, label.astype(str), settings=BRIEF)
    assert found.low < math.log(1.25) / 2 < found.high


def test_the_command_takes_groups(semcomm):
    x, y, subject = subjects(120, 3, 1)
    pd.DataFrame({"x": x[:, 0], "y": y[:, 0], "who": subject}).to_csv("rows.csv", index=False)
    assert semcomm("task=mi data.path=rows.csv data.groups=who train.steps=1 out=run")[0] == 0
    stored = read_results("run/results.csv").set_index("metric")["value"]
    found = mutual_information(x, y, groups=subject, settings=CLOSED_FORMS)
    assert stored[list(found)].to_dict() == pytest.approx(found.metrics)


def test_the_command_gives_the_rate_of_a_raw_capture(semcomm):
    random = np.random.default_rng(3)
    tx = random.choice([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j], 2000).astype(np.complex64)
    rx = np.r_[np.zeros(301), np.repeat(tx, 2)] + random.normal(size=(4301, 2)) @ [1, 1j]
    tx.tofile("tx.cf32"), rx.astype(np.complex64).tofile("rx.cf32")
    command = "task=mi data.x_path=tx.cf32 data.y_path=rx.cf32 data.samples_per_symbol=2 out=run"
    assert semcomm(command)[0] == 0
    stored = read_results("run/results.csv").set_index("metric")["value"]
    found = information_rate("tx.cf32", "rx.cf32", samples_per_symbol=2)
    assert stored[list(found)].to_dict() == pytest.approx(found.metrics)
    assert found.value > 0.8 and Path("run/capture.png").exists()


def test_a_short_file_that_lacks_a_row_is_refused(semcomm):
    np.savez("rows.npz", x=np.arange(120) % 7, y=np.arange(119) % 5)
    assert "don't pair up" in semcomm("task=mi data.path=rows.npz")[0]
