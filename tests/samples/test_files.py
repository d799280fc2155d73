import numpy as np
import pytest

from semcomm.errors import UserError
from semcomm.samples import SampleFile

VALUES = np.random.default_rng(0).normal(size=(120, 3)).round(4)
LINES = ["tx,rx_i,rx_q", *(",".join(map(str, row)) for row in VALUES)]
CLEAN = "\n".join(LINES) + "\n"


def read(tmp_path, text, x="tx", y=("rx_i", "rx_q"), encoding="utf-8"):
    path = tmp_path / "pairs.csv"
    path.write_bytes(text.encode(encoding))
    return [side.values for side in SampleFile(str(path), x, y).read()[:2]]


def with_line(number, line):
    return "\n".join([*LINES[: number - 1], line, *LINES[number:]])


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": "\n".join(
        f'"{s}"'.replace(",", '","').replace(".", ",") for s in LINES
    ),
    "aligned by spaces": "\n".join("  " + line.replace(",", "   ") for line in LINES),
    "spaces after commas": CLEAN.replace(",", " , "),
    "a title that holds the names": "Run 7: tx, rx_i, rx_q; 2027\n\n" + CLEAN,
    "a padded title": "Pilots,,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n", 5),
    "another case": CLEAN.upper(),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "numpy.savetxt": "# " + CLEAN.replace(",", " "),
    "an index column": "\n".join(f"{n or ''},{line}" for n, line in enumerate(LINES)),
    "a column of notes": "\n".join(f'{line},"a, b"' for line in LINES),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "true minus signs": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(tmp_path, form):
    assert np.array_equal(np.hstack(read(tmp_path, SAVED[form])), VALUES)


@pytest.mark.parametrize("cells", ["1,234.5;0.5", "1.234,5;0,5", "1 234,5;0,5"])
def test_grouped_thousands_that_leave_no_doubt(tmp_path, cells):
    first, second = cells.split(";")
    x, _ = read(tmp_path, "tx;rx\n" + f"{first};1\n{second};2\n" * 60, y="rx")
    assert x[:2, 0].tolist() == [1234.5, 0.5]


@pytest.mark.parametrize("header", ["x,y1,y2", "X,Y_re,Y_im", "x[0],yI,yQ"])
def test_columns_named_after_x_and_y_need_no_keys(tmp_path, header):
    x, y = read(tmp_path, with_line(1, header), None, None)
    assert np.array_equal(x, VALUES[:, :1])
    assert np.array_equal(y, VALUES[:, 1:])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (with_line(1, "tx,rx_i,other"), ["no column rx_q", "data.y", "other"]),
        (with_line(1, "tx,rx_i,rx_q,tx"), ["2 columns named tx"]),
        (with_line(7, "0.1,lost,0.3"), ["column rx_i", "row 7", "lost"]),
        (with_line(8, "0.1,0.2,NaN"), ["column rx_q", "row 8", "NaN"]),
        (with_line(9, "#DIV/0!,0.2,0.3"), ["column tx", "row 9"]),
        (with_line(4, "0.1,0.2"), ["column rx_q", "row 4", "empty"]),
        (with_line(5, "0,1,0,2,0,3"), ["row 5", "semicolons"]),
        (with_line(6, '"1,234",0.2,0.3'), ["column tx", "row 6", "thousands"]),
        (
            "tx,rx_i,rx_q\n" + "".join(f"{n},2,{-n}\n" for n in range(120)),
            ["column rx_i", "constant"],
        ),
        ("\n".join(LINES[:6]), ["column tx", "5 rows"]),
        ("\n".join(LINES[1:]), ["no header"]),
        ("", ["no header"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_fault_names_its_column_and_row(tmp_path, text, names):
    with pytest.raises(UserError) as raised:
        read(tmp_path, text)
    assert all(name in str(raised.value) for name in ["pairs.csv", *names]), raised.value


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_another_encoding_is_named(tmp_path, encoding):
    with pytest.raises(UserError, match="not UTF-8"):
        read(tmp_path, "Débit\n" + CLEAN, encoding=encoding)


def arrays(tmp_path, **content):
    np.savez(tmp_path / "pairs.npz", **content)
    return [side.values for side in SampleFile(str(tmp_path / "pairs.npz")).read()[:2]]


def test_complex_samples_are_two_real_dimensions(tmp_path):
    x, y = arrays(tmp_path, x=VALUES[:, 0] + 0j, Y=VALUES[:, 1] + 1j * VALUES[:, 2])
    assert np.array_equal(x, VALUES[:, :1])
    assert np.array_equal(y, VALUES[:, 1:])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"x": VALUES, "z": VALUES}, "no array y"),
        ({"x": VALUES, "y": VALUES[:110]}, "array y has 110"),
        ({"x": VALUES.T, "y": VALUES.T}, "3 rows"),
        (
            {"x": VALUES, "y": np.where(VALUES[4, 1] == VALUES, np.nan, VALUES)},
            "column 2 is NaN in row 5",
        ),
        ({"x": VALUES, "y": VALUES.astype(object)}, "no .npz file of numbers"),
    ],
)
def test_a_fault_in_arrays_is_named(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        arrays(tmp_path, **content)
