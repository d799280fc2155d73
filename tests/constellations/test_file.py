import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from semcomm import Constellation, UserError
from semcomm.constellations import shapes
from semcomm.constellations.file import read_constellation

RANDOM = np.random.default_rng(0)
POINTS, LABELS = shapes.qam(16), RANDOM.permutation(16)
PROBABILITY = RANDOM.dirichlet(np.full(16, 5))
BITS = shapes.label_bits(16)[LABELS]
WORDS = ["".join(map(str, row)) for row in BITS]
COMPLEX = POINTS @ [1, 1j]
IQ = {"I": POINTS[:, 0], "Q": POINTS[:, 1]}


def written(tmp_path, columns, **options):
    pd.DataFrame(columns).to_csv(path := tmp_path / "points.csv", **{"index": False} | options)
    return path


def assert_has_the_labels(found):
    assert found.labelling == "given"
    assert found.points[LABELS].tolist() == POINTS.tolist()


@pytest.mark.parametrize(
    "labels",
    [
        {"label": LABELS},
        {"Labels": LABELS + 1},
        {"bits": WORDS},
        {"bit label": [f"0b{word}" for word in WORDS]},
        {"labeling": [str(row) for row in BITS]},
        {f"b{k}": BITS[:, k] for k in range(4)},
        {f"bit_{3 - k}": BITS[:, k] > 0 for k in range(4)},
        {"label": LABELS, "bits": WORDS},
    ],
)
def test_labels_are_read_by_any_usual_name(tmp_path, labels):
    assert_has_the_labels(read_constellation(written(tmp_path, IQ | labels))[0])


@pytest.mark.parametrize(
    "law", [("prob", 1), ("P(x)", 1), ("pmf", 1), ("Probability [%]", 100), ("weight", 7)]
)
def test_probabilities_are_read_by_any_usual_name(tmp_path, law):
    found, said = read_constellation(written(tmp_path, IQ | {law[0]: law[1] * PROBABILITY}))
    assert found.probability == pytest.approx(PROBABILITY)
    assert f"column {law[0]}" in said


@pytest.mark.parametrize(
    "coordinates",
    [
        dict(zip(names, POINTS.T, strict=True))
        for names in (("x", "y"), ("Re", "Im"), ("xr", "xi"), ("Re(x)", "Im(x)"), (0, 1))
    ]
    + [{"imag": POINTS[:, 1], "real": POINTS[:, 0]}, {"point": COMPLEX}]
    + [{"symbol": range(16)} | IQ, {"index": range(1, 17), "symbol": COMPLEX}],
)
def test_coordinates_are_read_by_any_usual_name(tmp_path, coordinates):
    path = written(tmp_path, coordinates | {"label": LABELS})
    assert_has_the_labels(read_constellation(path)[0])


def test_two_polarisations_pair_up_wherever_their_columns_stand(tmp_path):
    points = RANDOM.normal(size=(8, 4))
    columns = dict(zip(("XI", "YI", "XQ", "YQ"), points[:, [0, 2, 1, 3]].T, strict=True))
    assert read_constellation(written(tmp_path, columns))[0].points == pytest.approx(points)


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize(
    "points", [POINTS, POINTS.astype(int), COMPLEX, shapes.pam(4), shapes.qam(36), shapes.psk(8)]
)
def test_the_header_that_pandas_writes_is_no_point(tmp_path, points, index):
    found = read_constellation(written(tmp_path, points, index=index))[0]
    assert found.points == pytest.approx(Constellation(points).points)


@pytest.mark.parametrize("text", ["0,1\n1,0\n0,-1\n-1,0\n", "0\n1\n2\n3\n"])
def test_a_first_point_that_looks_like_that_header_is_kept(tmp_path, text):
    (path := tmp_path / "points.csv").write_text(text)
    assert len(read_constellation(path)[0]) == 4


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": POINTS, "L": BITS, "SNR": 10.0},
        {"X": POINTS.T, "L": BITS.T > 0},
        {"C": COMPLEX, "labels": WORDS},
        {"design": {"points": COMPLEX, "labels": LABELS}},
    ],
)
def test_a_mat_file_holds_points_and_labels(tmp_path, arrays):
    savemat(tmp_path / "points.mat", arrays)
    assert_has_the_labels(read_constellation(tmp_path / "points.mat")[0])


@pytest.mark.parametrize(
    "text",
    [
        "I;Q;Label\n1,0;1,0;11\n-1,0;1,0;01\n-1,0;-1,0;00\n1,0;-1,0;10\n",
        "1+1j\n-1+1j\n-1-1j\n1-1j\n",
        "1 1\n-1 1\n-1 -1\n1 -1\n",
    ],
)
def test_points_are_read_as_people_write_them(tmp_path, text):
    (path := tmp_path / "points.csv").write_text(text)
    found = read_constellation(path)[0]
    assert found.points.tolist() == [[-1, -1], [-1, 1], [1, -1], [1, 1]]


def test_it_says_when_it_supplies_gray_labels(tmp_path):
    found, said = read_constellation(written(tmp_path, {"point": COMPLEX[LABELS]}))
    assert found.points.tolist() == POINTS.tolist()
    assert "Gray labels" in said
    assert "has no labels" in said


@pytest.mark.parametrize(
    ("columns", "header", "cause"),
    [
        (IQ | {"label": LABELS // 2}, True, "each once"),
        (IQ | {"prob": 1.3 * PROBABILITY}, True, "sum to 1.3"),
        (IQ | {"energy": PROBABILITY}, True, "column energy"),
        (IQ | {"label": [None] * 16}, True, "column label: the cell is empty"),
        (IQ | {"index": LABELS}, True, "column index"),
        (IQ | {"symbol": LABELS}, True, "column symbol"),
        (IQ | {"label": range(16), "bits": WORDS}, True, "different labels"),
        ({"amplitude": abs(COMPLEX), "phase": np.angle(COMPLEX)}, True, "column phase"),
        (IQ | {"": LABELS}, False, "column 3 may hold labels"),
        (IQ | {"": PROBABILITY}, False, "column 3 may hold probabilities"),
        ({"": range(5)}, False, "a point or a header"),
    ],
)
def test_what_cannot_be_placed_is_refused_by_name(tmp_path, columns, header, cause):
    with pytest.raises(UserError, match=cause):
        read_constellation(written(tmp_path, columns, header=header))
