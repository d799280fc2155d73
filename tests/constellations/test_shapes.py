import numpy as np
import pytest

from semcomm.constellations import shapes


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
