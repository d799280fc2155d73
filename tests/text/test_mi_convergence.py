import numpy as np
import pandas as pd
import pytest
import torch
from mi_convergence import ESTIMATORS, SEEDS, SNR_DB, batch_estimates, new_sampler, summarise
from scipy import special


def test_a_trace_is_summarised_by_its_first_step_near_the_truth_and_its_late_errors():
    steps = np.arange(1, 2001)
    trace = np.minimum(steps / 500, 1) * 1.9 + 0.3 * (-1) ** steps
    found = {
        (metric, seed): value
        for metric, seed, value in summarise(pd.DataFrame(dict.fromkeys(SEEDS, trace), steps), 2.0)
    }
    assert found["steps", 0] == pytest.approx(500 * 1.8 / 1.9, abs=2)
    assert found["bias", 1] == pytest.approx(-0.1)
    assert found["deviation", 2] == pytest.approx(0.3, abs=1e-3)


def test_the_classifier_reaches_the_capacity_of_rayleigh_fading_on_gaussian_symbols():
    generator, snr = torch.Generator().manual_seed(0), 10 ** (SNR_DB / 10)
    symbols = torch.randn(20_000, dtype=torch.complex64, generator=generator)
    kind, keys = ESTIMATORS["classifier"]
    values = batch_estimates(kind(**keys), new_sampler(symbols), 128, 1e-3, 300)
    assert values.iloc[0].abs().max() < 0.05
    capacity = np.exp(1 / snr) * special.exp1(1 / snr)
    assert values.iloc[-100:].mean().mean() == pytest.approx(capacity, abs=0.15)
