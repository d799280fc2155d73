import numpy as np
import pandas as pd
import pytest

from semcomm.constellations import shapes
from semcomm.constellations.file import read_points
from semcomm.errors import UserError


def bits_between_neighbours(points):
    distances = np.linalg.norm(points[:, None] - points, axis=2) + np.diag([np.inf] * len(points))
    one, other = np.nonzero(distances < distances.min() * 1.001)
    return np.bitwise_count(one ^ other)


@pytest.mark.parametrize(
    "points", [shapes.pam(8), shapes.psk(16), shapes.qam(8), shapes.qam(256), shapes.qam(64, 4)]
)
def test_neighbours_differ_in_one_bit(points):
    assert (bits_between_neighbours(points) == 1).all()


@pytest.mark.parametrize(("size", "power"), [(32, 20), (128, 82), (512, 330)])
def test_cross_qam_has_its_textbook_power_and_nearly_gray_labels(size, power):
    points = shapes.qam(size)
    assert len(np.unique(points, axis=0)) == size
    assert np.square(points).sum(1).mean() == power
    assert bits_between_neighbours(points).mean() < 1.2


@pytest.mark.parametrize("shape", [shapes.qam(32), shapes.psk(8), shapes.pam(4)])
def test_a_standard_shape_is_recognised_in_any_order_and_unit(shape):
    order = np.random.default_rng(0).permutation(len(shape))
    assert shapes.gray_labels(1e-3 * shape[order] + 5).tolist() == order.tolist()
    assert shapes.gray_labels(np.random.default_rng(0).normal(size=shape.shape)) is None


@pytest.mark.parametrize(
    "text",
    [
        "x1,x2,label\n1,1,3\n-1,1,1\n-1,-1,0\n1,-1,2\n",
        "I;Q;Label\n1,0;1,0;11\n-1,0;1,0;01\n-1,0;-1,0;00\n1,0;-1,0;10\n",
        "1+1j\n-1+1j\n-1-1j\n1-1j\n",
        "1 1\n-1 1\n-1 -1\n1 -1\n",
    ],
)
def test_points_are_read_as_people_write_them(tmp_path, text):
    (path := tmp_path / "points.csv").write_text(text)
    shape, probability, is_labelled = read_points(path)
    assert shape.tolist() == [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    assert (is_labelled, probability.tolist()) == (True, [0.25] * 4)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [({"label": [0, 0, 1]}, "each once"), ({"probability": [0.5, 0.4, 0.4]}, "sum to 1.3")],
)
def test_a_faulty_file_is_refused(tmp_path, columns, cause):
    pd.DataFrame({"x": [-1.5, 0.5, 1.5], **columns}).to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(UserError, match=cause):
        read_points(tmp_path / "p.csv")
