import numpy as np
import pytest
from scipy import stats

import semcomm


@pytest.mark.parametrize(("share", "size"), [(0.015, 1e4), (0.005, 1e6)])
def test_rare_large_inputs_count_with_all_of_their_information(share, size):
    """No other row lies near one of them, so a mean over other rows can't give p(y) there."""
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 6000))
    x *= np.where(rng.random(len(x)) < share, size, 1)
    y = x + noise
    law = (1 - share) * stats.norm.pdf(y, scale=2**0.5) + share * stats.norm.pdf(y, scale=size)
    on_these_rows = np.mean(stats.norm.logpdf(noise) - np.log(law))

    found = semcomm.mutual_information(x, y)
    assert found.value == pytest.approx(on_these_rows, abs=0.015)
    assert found.low < on_these_rows < found.high
