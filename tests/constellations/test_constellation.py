import numpy as np
import pytest

from semcomm import Constellation, UserError
from semcomm.constellations import shapes


def test_bits_map_to_the_points_that_they_label():
    random = np.random.default_rng(0)
    points, labels = random.normal(size=(8, 2)), random.permutation(8)
    constellation = Constellation(points @ [1, 1j], labels=labels)
    assert constellation.map(shapes.label_bits(8)[labels].ravel()).tolist() == points.tolist()
    assert constellation.complex_points[labels] == pytest.approx(points @ [1, 1j])


def test_probabilities_stay_with_their_points():
    constellation = Constellation([3, -3, 1, -1], [0.1, 0.2, 0.3, 0.4])
    assert constellation.probability @ constellation.points == pytest.approx(-0.4)
    assert constellation.at_power(2).power == pytest.approx(2)
    assert constellation.entropy == pytest.approx(1.27985, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 1],), "the same"),
        (([1, np.nan],), "missing"),
        ((np.arange(1025),), "1,024"),
        (([0, 1], [1.0]), "as many"),
        (([0, 1], None, [0, 2]), "each once"),
    ],
)
def test_what_is_no_constellation_is_refused(arguments, cause):
    with pytest.raises(UserError, match=cause):
        Constellation(*arguments)
