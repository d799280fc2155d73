import math

import numpy as np
import pytest

from semcomm.estimate import Estimate
from semcomm.result import Quantity, Result, Trial


def result(*estimates, **keys):
    return Result.from_trials([Trial(seed, each) for seed, each in enumerate(estimates)], **keys)


def test_without_evidence_a_value_is_a_lower_bound_up_to_the_entropy():
    found = result(Estimate(1.0, 0.01, ceiling=math.log(16)))
    assert (found.kind, found.flag, found.high) == ("lower_bound", "model_limited", math.log(16))


def test_a_value_near_the_entropy_needs_no_other_evidence():
    found = result(Estimate(2.75, 0.005, ceiling=math.log(16)))
    assert (found.kind, found.flag, found.high) == ("estimate", "", math.log(16))


def test_a_value_far_below_zero_is_a_failed_fit_and_not_a_dead_link():
    found = result(Estimate(-3.0, 0.03, above=0.0))
    assert (found.value, found.high, found.flag) == (0.0, math.inf, "model_limited")
    dead = result(Estimate(-0.002, 0.003, above=0.0))
    assert (dead.value, dead.high, dead.flag) == (0.0, 0.006, "")


def test_a_method_that_loses_to_a_simpler_one_has_no_top():
    found = result(Estimate(1.485, 0.005, above=0.0, achievable={"rate_gaussian": 1.97}))
    assert (found.value, found.high, found.flag) == (1.97, math.inf, "model_limited")


def test_a_value_far_above_the_entropy_says_nothing():
    found = result(Estimate(4.48, 0.01, above=0.0, ceiling=math.log(16)))
    assert (found.value, found.low, found.flag) == (math.log(16), 0.0, "above_bound")


def test_no_impossible_number_passes_and_every_wide_interval_is_flagged():
    random = np.random.default_rng(0)
    for value, gmi, stderr, ceiling, above in random.uniform(-1, 3, (500, 5)):
        given = Estimate(
            value,
            abs(stderr) / 30,
            above=above / 20 if above > 0 else math.inf,
            ceiling=abs(ceiling),
            achievable={"gmi": gmi},
        )
        found = result(given)
        assert 0 <= found["gmi"] <= found.value <= abs(ceiling)
        assert 0 <= found.low <= found.value <= found.high <= abs(ceiling)
        assert found.flag or found.high - found.low <= max(0.1, 0.05 * found.value)


def test_trials_keep_the_worst_flag():
    flags = ["unconverged", "saturated", ""]
    assert result(*(Estimate(1, above=0, flag=flag) for flag in flags)).flag == "saturated"


def test_only_fresh_samples_make_a_mean_surer():
    trials = [Estimate(1.0, 0.02, above=0.0)] * 4
    assert result(*trials).stderr == pytest.approx(0.01)
    assert result(*trials, share_samples=True).stderr == pytest.approx(0.02)
    apart = [Estimate(value, 0.001, above=0.0) for value in (0.9, 1.1)]
    assert result(*apart, share_samples=True).stderr == pytest.approx(0.1)


def test_the_interval_of_three_unsteady_trials_holds_their_true_mean():
    values = np.random.default_rng(0).normal(1, 0.05, (400, 3))
    found = [result(*(Estimate(v, 0.001, above=0.0) for v in trials)) for trials in values]
    assert np.mean([each.low < 1 < each.high for each in found]) == pytest.approx(0.95, abs=0.03)


def test_a_failed_trial_is_reported_and_left_out_of_the_mean():
    found = Result.from_trials(
        [Trial(0, Estimate(1.0, above=0)), Trial(1, Estimate(math.nan), (), 40)]
    )
    assert (found.value, found.flag) == (1.0, "failed")
    assert found.quantities[-1] == Quantity("estimate", None, flag="failed", seed=1, step=40)


def test_a_term_that_may_be_too_low_makes_a_difference_too_high():
    found = Estimate(2.0, above=0.01).minus(Estimate(0.5, ceiling=0.8))
    assert (found.low, found.high) == pytest.approx((1.2, 1.51))


def test_bits_convert_information_and_its_variance_alone():
    others = [Quantity("dispersion", math.log(2) ** 2, unit="nats²"), Quantity("ber", 0.1, unit="")]
    found = result(Estimate(math.log(2), above=0.0), quantities=others).in_unit("bits")
    assert (found.value, found["dispersion"], found["ber"]) == pytest.approx((1, 1, 0.1))
    assert "ber" in found
    assert "lower" not in found
