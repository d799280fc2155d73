import numpy as np
import pandas as pd
import pytest
import torch

from semcomm.errors import UserError
from semcomm.samples import SampleFile, checked_capture, checked_pilots, checked_samples

X = np.random.default_rng(0).normal(size=120)
CODES = np.arange(120) % 3


def test_a_data_frame_of_every_kind_of_column():
    frame = pd.DataFrame(
        {
            "float": X,
            "bool": CODES == 0,
            "text": np.array(["QPSK", "16QAM", "BPSK"])[CODES],
            "category": pd.Categorical(5 - CODES),
            "complex": X + 1j * CODES,
            "count": pd.array(CODES, "Int64"),
            "objects": X.astype(object),
        }
    )
    x, _, z, _ = checked_samples(frame, X, z=frame["text"])
    assert np.array_equal(x.values, np.c_[X, CODES == 0, CODES, CODES, X, CODES, CODES, X])
    assert x.is_label.tolist() == [False, True, True, True, False, False, False, False]
    assert np.array_equal(z.values[:, 0], CODES)


@pytest.mark.parametrize(
    "given",
    [list(X), torch.tensor(X, requires_grad=True), pd.Series(X), X.astype(str), np.ma.array(X)],
    ids=["list", "tensor", "series", "text", "unmasked"],
)
def test_numbers_in_any_container(given):
    x = checked_samples(given, CODES).x
    np.testing.assert_allclose(x.values[:, 0], X)
    assert not x.is_label.any()


@pytest.mark.parametrize("names", [["0", "1", "e"], ["00", "01", "10"], [b"c", b"b", b"a"]])
def test_the_spelling_of_labels_changes_nothing(names):
    y = checked_samples(X, np.array(names)[CODES]).y
    assert np.array_equal(y.values[:, 0], CODES)
    assert y.is_label.all()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ma.masked_where(np.arange(120) == 6, X), "masked in row 7"),
        (pd.DataFrame({"a": X, "b": ["u", None] * 60}), "column b is NaN or missing in row 2"),
        ([*X[:119], "lost"], "row 120: 'lost' is no number"),
        ([*CODES[:119], "lost"], "row 120: 'lost' is no number"),
        (["0", "1", "NA"] * 40, "row 3: 'NA' is a missing value"),
        ([f"{value:.3f} V" for value in X], "leave out units"),
        (list(np.ma.masked_equal(np.c_[X, CODES], 2)), "masked in row 3"),
        (["same"] * 120, "constant"),
        (np.c_[X, np.ones(120)], "column 2 is constant"),
        (X[:110], "x has 120, y has 110"),
    ],
)
def test_a_fault_is_named(y, message):
    with pytest.raises(UserError, match=message):
        checked_samples(X, y)


def test_pilots_send_numbers_and_may_receive_labels():
    x, y, *_ = checked_pilots(CODES == 0, np.array(list("abc"))[CODES])
    assert np.array_equal(x.values[:, 0], CODES == 0)
    assert y.is_label.all()
    with pytest.raises(UserError, match="x holds labels"):
        checked_pilots(np.array(list("abc"))[CODES], X)


def test_images_are_flattened_and_may_have_constant_pixels():
    images = np.zeros((120, 32, 32, 3), np.uint8)
    images[:, 5, 5, 1] = CODES
    assert np.array_equal(checked_samples(images, X).x.values, images.reshape(120, -1))
    with pytest.raises(UserError, match="constant in every column"):
        checked_samples(0 * images, X)
    with pytest.raises(UserError, match="4,097 columns"):
        checked_samples(np.ones((120, 4097)), X)


def test_groups_are_coded_by_all_of_their_columns():
    frame = pd.DataFrame({"site": np.array(list("abc"))[CODES], "day": np.arange(120) % 2 + 0.5})
    assert np.array_equal(checked_samples(X, X, groups=frame).groups, np.arange(120) % 6)
    for groups, message in (CODES, "3 groups"), ([None, *X[1:]], "row 1"), (X[:110], "pair up"):
        with pytest.raises(UserError, match=message):
            checked_samples(X, X, groups=groups)


def test_a_column_of_a_file_may_be_both_z_and_the_groups(tmp_path):
    frame = pd.DataFrame({"x": X, "y": -X, "subject": [f"s{row % 8}" for row in range(120)]})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    source = SampleFile(str(tmp_path / "rows.csv"), z="subject", groups="subject")
    samples = source.read()
    assert np.array_equal(samples.groups, np.arange(120) % 8)
    assert np.array_equal(samples.groups, samples.z.values[:, 0])
    assert "names 8 groups" in source.description


def test_a_capture_may_have_any_lengths_and_a_row_for_each_stream():
    x, y, z, _ = checked_capture(np.stack([X, 1j * X]), np.tile(X, 3)[:333], CODES)
    assert np.array_equal(x.values, np.c_[X, X])
    assert (len(y.values), len(z.values)) == (333, 120)
    with pytest.raises(UserError, match="pair up"):
        checked_capture(X, X, CODES[:110])
