import math

import numpy as np
import pytest

import semcomm
from semcomm.receivers.cross_validation import MAX_COMPARED_ROWS


@pytest.mark.parametrize("is_gaussian", [False, True])
def test_rows_beyond_those_that_choose_the_receiver_are_scored_too(is_gaussian):
    random, rows = np.random.default_rng(0), MAX_COMPARED_ROWS + 20_000
    tx = random.normal(size=rows) if is_gaussian else random.choice([-1.0, 1.0], rows)
    found = semcomm.information_rate(tx, tx + random.normal(size=rows))
    assert found.value == pytest.approx(math.log(2) / 2 if is_gaussian else 0.3368, abs=0.006)
    assert len(found.symbols) == rows
