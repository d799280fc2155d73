import numpy as np
import pytest

from semcomm.errors import UserError
from semcomm.samples.matrix import read_matrix

CLEAN = [[0.75, 0.25, 0.0], [0.0, 0.5, 0.5]]


@pytest.mark.parametrize(
    "content",
    [
        "0.75,0.25,0\n0,0.5,0.5\n",
        "\ufeff0.75, 0.25, 0\r\n\r\n0, 0.5, 0.5\r\n,,\r\n",
        "0,75;0,25;0\n0;0,5;0,5\n",
        "0,75\t0,25\t0\n0\t0,5\t0,5\n",
        "# from savetxt\n7.5e-1  2.5e-1 0\n0    .5 .5",
        "My channel; measured\n,y0,y1,y2\nx0,3/4,1/4,0\nx1,0,50%,50%\n",
        "BEC 2\n0.75 0.25 0  # input 0\n% and\n0 0.5 0.5 # input 1\n",
        "0,1,2\n0.75,0.25,0.0\n0.0,0.5,0.5\n",
        "in/out,0,e,1\nlow,0.75,0.25,0\nhigh,0,0.5,0.5\n",
        "P(y|x) at 3 dB\n0.75,0.25,0\n0,0.5,0.5\n",
        "# Rows are inputs, columns are outputs, as in the book\n0.75,0.25,0\n0,0.5,0.5\n",
        "Lost with p of 0.25\nSeen at 3 dB, in 2 runs.\nOn rig 7 only.\n0.75 0.25 0\n0 0.5 0.5\n",
        '"0,75","0,25",0\n0,"0,5","0,5"\n',
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    path = tmp_path / "w.csv"
    path.write_bytes(content.encode())
    np.testing.assert_allclose(read_matrix(path), CLEAN)


@pytest.mark.parametrize(
    ("content", "matrix"),
    [
        ("0,1\n0.5,0.5\n", [[0, 1], [0.5, 0.5]]),
        ("0,1\n1,0\n", [[0, 1], [1, 0]]),
        ("y0,y1\n0,1\n1,0\n0.5,0.5\n", [[0, 1], [1, 0], [0.5, 0.5]]),
        ("1,0\n0,1\n0.5,0.5\n", [[1, 0], [0, 1], [0.5, 0.5]]),
        (",0,1\n0,0.9,0.1\n1,0.2,0.8\n", [[0.9, 0.1], [0.2, 0.8]]),
        ("1 0\n0,5 0,5\n", [[1, 0], [0.5, 0.5]]),
        ("0,5 0,5\n1 0\n", [[0.5, 0.5], [1, 0]]),
        ("0.5,0.5\n", [[0.5, 0.5]]),
    ],
)
def test_rows_that_look_like_a_header(tmp_path, content, matrix):
    (tmp_path / "w.csv").write_text(content)
    np.testing.assert_allclose(read_matrix(tmp_path / "w.csv"), matrix)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no numbers"),
        (b"y0,y1\n", "no rows below its header"),
        (b"0.5,0.5\n0.5,oops\n", "line 2, column 2: 'oops'"),
        (b"#DIV/0!,0.5\n1,0\n0,1\n", "line 1, column 1: '#DIV/0!'"),
        (b"0.5,0.5\n1;0\n0;1\n", "line 1 has 1 cell"),
        (b"0.5,0.5\n1\n", "line 2 has 1 cell"),
        (b"0.9,0.1,\n,0.1,0.9\n", "line 2, column 1: the cell is empty"),
        (b"0.9\t0.1\t\n\t0.1\t0.9\n", "line 2, column 1: the cell is empty"),
        (b"0,1\n0.9,0.1\n0.2,0.8\n", "line 1: 0 and 1 may name the outputs"),
        (b"x/y,0,1\na,0.9,0.1\nb,0.2,0.8\n", "line 1: 0 and 1 may name the outputs"),
        (b"a,0.5\nb,0.2,0.8\nc,0.1,0.9\n", "line 1 has 2 cells"),
        (b"0.5,0.5\nnan,1\n", "line 2, column 1: 'nan'"),
        (b"1.5,-0.5\n0,1\n", "line 1: a probability is negative"),
        (b"0.9,0.2\n0.1,0.8\n", "transpose"),
        ("0.5,0.5".encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, content, cause):
    (tmp_path / "w.csv").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        read_matrix(tmp_path / "w.csv")
