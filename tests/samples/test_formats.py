"""Files that aren't plain text, and the limits of size."""

import gzip
import struct
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from semcomm.errors import UserError
from semcomm.samples import SampleFile, arrays, unpack
from semcomm.samples.matrix import read_matrix

VALUES = np.random.default_rng(0).normal(size=(300, 3))
X, Y = VALUES[:, 0], VALUES[:, 1] + 1j * VALUES[:, 2]
FRAME = pd.DataFrame(VALUES, columns=["x", "y1", "y2"])


def save_mat_73(path, **variables):
    """As MATLAB's save -v7.3: HDF5 behind a text header, with the axes in reverse."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if isinstance(value, tuple):  # only a shape
                file.create_dataset(name, value[::-1], float, chunks=True)
            else:
                parts = np.rec.fromarrays([value.real, value.imag], names="real,imag")
                file[name] = np.atleast_2d((parts if np.iscomplexobj(value) else value).T)
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\x02IM")


def save_sheets(path, **sheets):
    with pd.ExcelWriter(path) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)


def save_beside_an_object(path):
    """A saved workspace often holds a string or a date, which only MATLAB can read."""
    savemat(path, {"x": X, "y": Y})
    flags = struct.pack("<4I", 6, 8, 17, 0)  # class 17 is an object, and has no shape
    names = b"".join(struct.pack("<2H", 1, 4) + name for name in (b"note", b"MCOS", b"date"))
    content = flags + names + struct.pack("<2I", 14, 0)
    path.write_bytes(path.read_bytes() + struct.pack("<2I", 14, len(content)) + content)


NOTES = pd.DataFrame({"remark": ["new cable"]})
SAVED = {
    "named.npz": (lambda p: np.savez(p, x=X + 0j, Y=Y, fs=1e9), {}),
    "one.npz": (lambda p: np.savez_compressed(p, VALUES), {"x": 1, "y": [2, 3]}),
    "table.npy": (lambda p: np.save(p, VALUES), {"x": 1, "y": [2, 3]}),
    "pair.npy": (lambda p: np.save(p, np.c_[X, Y]), {}),
    "lying.npy": (lambda p: np.save(p, VALUES.T), {"x": 1, "y": [2, 3]}),
    "records.npy": (lambda p: np.save(p, FRAME.to_records(index=False)), {}),
    "row vectors.mat": (lambda p: savemat(p, {"x": X, "y": Y}, do_compression=True), {}),
    "version 4.mat": (lambda p: savemat(p, {"x": X, "y": Y}, format="4"), {}),
    "capture.mat": (lambda p: savemat(p, {"data": np.c_[Y, X], "fs": 1e9}), {"x": [2], "y": [1]}),
    "struct.mat": (lambda p: savemat(p, {"s": {"tx": X, "rx": Y}}), {"x": "s.tx", "y": "s.rx"}),
    "workspace.mat": (save_beside_an_object, {}),
    "named 7.3.mat": (lambda p: save_mat_73(p, x=X, y=Y), {}),
    "capture 7.3.mat": (lambda p: save_mat_73(p, data=np.c_[Y, X]), {"x": [2], "y": [1]}),
    "pandas.xlsx": (FRAME.to_excel, {}),
    "sheets.xlsx": (lambda p: save_sheets(p, notes=NOTES, data=FRAME), {}),
    **{f"table.csv.{kind}": (FRAME.to_csv, {}) for kind in ("gz", "bz2", "xz", "zip")},
}


@pytest.mark.parametrize("name", SAVED)
def test_every_format_gives_the_same_samples(tmp_path, name):
    save, keys = SAVED[name]
    save(tmp_path / name)
    x, y, *_ = SampleFile(str(tmp_path / name), **keys).read()
    np.testing.assert_allclose(np.c_[x.values, y.values], VALUES, rtol=1e-12)


@pytest.mark.parametrize("name", [name for name in SAVED if "named" in name or "table" in name])
def test_a_cut_file_is_named(tmp_path, name):
    save, keys = SAVED[name]
    save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match=name):
        SampleFile(str(path), **keys).read()


def test_labels_from_matlab(tmp_path):
    names = np.where(X > 0, "high", "low").astype(object)
    savemat(tmp_path / "a.mat", {"x": X < 0, "y": names})
    x, y, *_ = SampleFile(str(tmp_path / "a.mat")).read()
    assert np.array_equal(x.values, y.values)
    assert (x.is_label & y.is_label).all()


def huge_npy(file):
    header = {"descr": "<f8", "fortran_order": False, "shape": (300_000_000,)}
    np.lib.format.write_array_header_1_0(file, header)


def huge_npz(path):
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("x.npy", "y.npy"):
            with archive.open(name, "w") as file:
                huge_npy(file)


def sparse_npy(path):
    with path.open("wb") as file:
        huge_npy(file)
        file.truncate(file.tell() + 8 * 300_000_000)


def huge_mat(path):
    savemat(path, {"x": X, "y": X})
    shapes = (np.array([1, rows], "<i4").tobytes() for rows in (300, 300_000_000))
    path.write_bytes(path.read_bytes().replace(*shapes))


REFUSED = {
    # These promise rows that they don't hold, so loading them would give another message.
    "huge.npz": (huge_npz, "over the limit"),
    "huge.mat": (huge_mat, "over the limit"),
    "huge.npy": (sparse_npy, "over the limit"),
    "huge 7.3.mat": (lambda p: save_mat_73(p, x=(10**11, 1), y=(10**11, 1)), "over the limit"),
    "other.npz": (lambda p: np.savez(p, x=X, z=X), "no array y: set data.y from x, z"),
    "pickled.npz": (lambda p: np.savez(p, x=X, y=X.astype(object)), "no .npz file of numbers"),
    "nan.npz": (
        lambda p: np.savez(p, x=X, y=np.where(VALUES[4, 1] == VALUES, np.nan, VALUES)),
        "column 2 is NaN in row 5",
    ),
    "octave.mat": (lambda p: p.write_text("# Created by Octave"), "-v7"),
    "twins.xlsx": (lambda p: save_sheets(p, a=FRAME, b=FRAME), "the sheets a, b"),
    "error.xlsx": (
        lambda p: FRAME.astype(object).replace(X[4], "#DIV/0!").to_excel(p),
        "line 6, column x: '#DIV/0!'",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_fault_names_its_cause(tmp_path, name):
    save, message = REFUSED[name]
    save(tmp_path / name)
    with pytest.raises(UserError, match=message):
        SampleFile(str(tmp_path / name)).read()


def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "MAX_ROWS", 10_000)
    monkeypatch.setattr(unpack, "MAX_WORKBOOK_BYTES", 10_000)
    # The end is cut off, and reading on to it would give another message.
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 5_000_000, 1)[:-100])
    FRAME.to_excel(tmp_path / "a.xlsx")
    for name in ("a.csv.gz", "a.xlsx"):
        with pytest.raises(UserError, match="over the limit"):
            SampleFile(str(tmp_path / name)).read()


MATRIX = np.array([[0.75, 0.25, 0.0], [0.0, 0.5, 0.5]])
MATRICES = {
    "w.npy": lambda path: np.save(path, MATRIX),
    "w.npz": lambda path: np.savez(path, MATRIX),
    "w.mat": lambda path: savemat(path, {"W": MATRIX, "snr": 3}),
    "w 7.3.mat": lambda path: save_mat_73(path, W=MATRIX),
    "w.xlsx": pd.DataFrame(MATRIX).to_excel,
    "w.csv.gz": pd.DataFrame(MATRIX).to_csv,
}


@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_in_every_format(tmp_path, name):
    MATRICES[name](tmp_path / name)
    np.testing.assert_allclose(read_matrix(tmp_path / name), MATRIX)
