import numpy as np
import pandas as pd
import pytest

from semcomm.reports.input_figures import input_figure


def drawn(x, probability):
    return input_figure(pd.DataFrame({"x": x, "probability": probability}), None, "").axes[0]


def test_a_continuous_part_between_heavy_points_is_drawn():
    axes = drawn(np.r_[0, np.linspace(2, 4, 5000), 6], np.r_[0.35, np.full(5000, 0.3 / 5000), 0.35])
    inner = [bar.get_height() for bar in axes.patches if 1 < bar.get_x() < 5]
    assert sum(inner) == pytest.approx(0.3)


def test_traces_of_mass_on_a_wide_grid_leave_the_mass_points_alone():
    probability = np.r_[0.6, 0.399, np.full(200, 0.001 / 200)]
    axes = drawn(np.arange(202.0), probability)
    assert [stem[1].tolist() for stem in axes.collections[0].get_segments()] == [
        [0, 0.6],
        [1, 0.399],
    ]
    assert axes.get_xlim()[1] < 2
