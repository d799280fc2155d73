"""Tables as programs and people really write them: the clean file's numbers, or the cause."""

import io

import numpy as np
import pandas as pd
import pytest

from semcomm.errors import UserError
from semcomm.samples import PilotFile, SampleFile

VALUES = np.random.default_rng(0).normal(size=(120, 3)).round(4)
FRAME = pd.DataFrame(VALUES, columns=["tx", "rx_i", "rx_q"])
LINES = FRAME.to_csv(index=False).splitlines()
CLEAN = "\n".join(LINES) + "\n"
ROWS = "\n".join(LINES[1:]) + "\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text, name="pairs.csv"):
    with open(name, "wb") as file:
        file.write(text if isinstance(text, bytes) else text.encode())
    return name


def read(text, x="tx", y=("rx_i", "rx_q")):
    samples = SampleFile(write(text), x, y).read()
    return np.hstack([samples.x.values, samples.y.values])


def with_line(number, line, lines=LINES):
    return "\n".join([*lines[: number - 1], line, *lines[number:]])


def each_row(form, header=""):
    return header + "".join(form.format(*row, n=n) + "\n" for n, row in enumerate(VALUES, 1))


def savetxt(values, **options):
    np.savetxt(text := io.StringIO(), values, **options)
    return text.getvalue()


NAMED = {
    "clean": CLEAN,
    "German Excel": ("Meßgerät 3 (µV);;\r\n" + GERMAN.replace("\n", "\r\n")).encode("cp1252"),
    "Excel's sep line": "sep=;\n" + GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "quoted decimal commas": "\n".join('"' + s.replace(";", '","') + '"' for s in GERMAN.split()),
    "aligned by spaces": "\n".join("  " + line.replace(",", "   ") for line in LINES),
    "rows aligned by two tabs": "tx\trx_i\trx_q\n" + ROWS.replace(",", "\t\t"),
    "header aligned by two tabs": "tx\t\trx_i\t\trx_q\n" + ROWS.replace(",", "\t"),
    "an empty column between tabs": each_row("{}\t\t{}\t{}", "tx\tnote\trx_i\trx_q\n"),
    "spaces around commas": CLEAN.replace(",", " , "),
    "a title that holds the names": "Run 7: tx, rx_i, rx_q; 2027\n\n" + CLEAN,
    "a title of the names reordered": "rx_q rx_i tx\n" + CLEAN.replace(",", " "),
    "a padded title": "Pilots,,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n", 5),
    "comments among the rows": CLEAN.replace("\n", '\n# a 5" cable, 2\n% 1,2,3\n', 5),
    "another case": CLEAN.upper(),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "savetxt": savetxt(VALUES, header="tx rx_i rx_q"),
    "savetxt with tabs": savetxt(VALUES, header="tx rx_i rx_q", delimiter="\t"),
    "savetxt with commas above": savetxt(VALUES, header="tx, rx_i, rx_q\nmade today", footer="end"),
    "a percent header": each_row("{} {} {} {n}", "% tx rx_i rx_q t\n"),
    "units in the header": each_row("{} {} {} {n}", "# tx [V] rx_i [V] rx_q (mV) t [s]\n"),
    "a line of units": "tx,rx_i,rx_q\nV,mV,mV\n" + ROWS,
    "pandas with its index": FRAME.to_csv(),
    "pandas printed": FRAME.to_string(),
    "R's write.csv": each_row('"{n}",{},{},{}', '"","tx","rx_i","rx_q"\n'),
    "R's write.table": each_row('"{n}" {} {} {}', '"tx" "rx_i" "rx_q"\n'),
    "LabVIEW": each_row(
        "\t{}\t{}\t{}",
        "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\n***End_of_Header***\t\n\t\n"
        "Channels\t3\t\t\t\nSamples\t120\t120\t120\t\nDelta_X\t0.001\t0.001\t0.001\t\n"
        "***End_of_Header***\t\t\t\t\nX_Value\ttx\trx_i\trx_q\tComment\n",
    ),
    "Tektronix": each_row(
        "{n}e-9,{},{},{}",
        "Model,MSO54\nRecord Length,120\n\nProbe Attenuation,10,10,10\nLabel,,,\n"
        "TIME,tx,rx_i,rx_q\n",
    ),
    "notes and times": each_row(
        '2027-01-02 10:00,{},{},{},"a; b, 7 of 9"', "t,tx,rx_i,rx_q,note\n"
    ),
    "a note of two lines": each_row('{},{},{},"new\ncable"', "tx,rx_i,rx_q,note\n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "true minus signs": CLEAN.replace("-", "−"),
    "a row of totals": each_row("{n},{},{},{}", "id,tx,rx_i,rx_q\n") + "Total,9,9,9\nMean,1,1,1",
    "sums without a word": CLEAN + ",".join(f"{total:.2f}" for total in VALUES.sum(0)),
    "a mean in Spanish": each_row("{n},{},{},{}", "id,tx,rx_i,rx_q\n") + "Promedio,0,0,0",
    "a title below the header": "# tx rx_i rx_q\n# plot tx rx_i\n" + ROWS.replace(",", " "),
    "a numbered title": "Run 7\n% " + CLEAN.replace(",", " "),
    "spaces, notes and decimal commas": each_row("{} ok {} ok {}", "# tx a rx_i b rx_q\n").replace(
        ".", ","
    ),
    "many comments": "# setting\n" * 700 + CLEAN,
    "a footer": CLEAN + "\nExported by the scope\n",
    "a sentence above": "These were taken on Monday, with the new cable, by hand.\n" + CLEAN,
    "a sentence below the header": with_line(1, LINES[0] + "\nAll of these are in volts."),
    "a sentence that has the names": "# Here tx is sent, rx_i is I, and rx_q is Q\n" + CLEAN,
    "a header of two lines": CLEAN.replace("rx_i", '"rx_i\n[V]"'),
    "Rigol": each_row(
        "{n},{},{},{},", "X,tx,rx_i,rx_q,Start,Increment,\nSequence,Volt,Volt,Volt,-6e-3,1e-5\n"
    ),
    "a time base in the header": "tx,rx_i,rx_q,t0 = -0.006s, tInc = 1e-05,\n" + ROWS,
    "a time base in the first row": "tx,rx_i,rx_q,Start (s),Increment (s)\n"
    + ROWS.replace("\n", ",0,1e-9\n", 1),
    "two files joined": with_line(60, LINES[0] + "\n" + LINES[59]),
}


@pytest.mark.parametrize("form", NAMED)
def test_a_table_with_names(form):
    np.testing.assert_allclose(read(NAMED[form]), VALUES, rtol=1e-14)


NUMBERED = {
    "savetxt": (savetxt(VALUES), 1),
    "MATLAB's save -ascii": (each_row("  {: .7e}  {: .7e}  {: .7e}"), 1),
    "MATLAB's writematrix": (ROWS, 1),
    "Fortran": (each_row("{:.5e} {:.5e} {:.5e}").replace("e", "D"), 1),
    "Octave": (each_row(" {} {} {}", "# Created by Octave\n# name: a\n# columns: 3\n") + "\n\n", 1),
    "pandas": (pd.DataFrame(VALUES).to_csv(index=False), 1),
    "pandas with its index": (pd.DataFrame(VALUES).to_csv(), 2),
    "a header that disagrees": ("sent and received\n" + ROWS, 1),
    "spaces, decimal commas and a label": (each_row("{n} {} {} {} on").replace(".", ","), 2),
    "Rigol": (each_row("{n},{},{},{},", "X,CH1,CH2,CH3,Start,Increment,\nSequence,V,V,V,0,1\n"), 2),
    "Keysight": (each_row("{n}E-06,{},{},{}", "x-axis,2,3,4\nsecond,Volt,Volt,Volt\n"), 2),
    "settings beside the rows": (each_row(",,,{},{},{},").replace(",,,", "Points,120,,", 3), 4),
}


@pytest.mark.parametrize("form", NUMBERED)
def test_columns_go_by_number(form):
    text, first = NUMBERED[form]
    np.testing.assert_allclose(read(text, first, [first + 1, first + 2]), VALUES, rtol=1e-14)


def test_two_bare_columns_are_x_and_y_but_not_as_pilots():
    np.testing.assert_allclose(read(savetxt(VALUES[:, :2]), None, None), VALUES[:, :2])
    with pytest.raises(UserError, match=r"no header.*channel\.x"):
        PilotFile("pairs.csv").read()


@pytest.mark.parametrize("delimiter", ",;\t ")
@pytest.mark.parametrize(
    "sentence",
    [
        "# Measured on Monday, with the new cable",
        "% Second try; the first was clipped",
        "Here x is what was sent, and y came back.",
        '"Taken at 10 dB, after the repair",',
        "# Gemessen am Montag, mit neuem Kabel.",
        "Amplifier 3 was driven at 0.5 V\n# and then, after lunch, at 0.7 V",
    ],
)
def test_a_sentence_is_no_header(sentence, delimiter):
    text = f"{sentence}\n{savetxt(VALUES[:, :2], delimiter=delimiter)}"
    np.testing.assert_allclose(read(text, None, None), VALUES[:, :2])


def test_names_that_read_like_a_sentence_can_be_chosen():
    text = "level of the input, level of I, level of Q\n" + ROWS
    np.testing.assert_allclose(read(text, "level of the input", ["level of I", 3]), VALUES)


@pytest.mark.parametrize(
    "header",
    [
        "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-6.0e-03,1.0e-05\n",
        "X,CH1,CH2,\nSecond,Volt,Volt,\n",
    ],
)
def test_an_oscilloscopes_time_axis_is_not_x(header):
    write(each_row("{n},{},{},", header), "scope.csv")
    x, y, *_ = SampleFile(x_path="scope.csv", y_path=write(ROWS)).read()
    np.testing.assert_allclose(x.values, y.values[:, :2])
    with pytest.raises(UserError, match=r"set data\.x from CH1, CH2"):
        SampleFile("scope.csv").read()


@pytest.mark.parametrize(
    "text",
    [
        "tx,rx_i,rx_q",
        "a;b;c\r\n;;\r\n\r\n",
        "# tx rx_i rx_q\n",
        '"","tx","rx_i","rx_q"\n',
        "x1\ty1\n",
        "Pilots\ntx [V],rx_i [V],rx_q [V]\n",
        "tx,rx_i,rx_q\nV,mV,mV\n",
        "X,tx,rx_i,rx_q,Start,Increment,\nSequence,Volt,Volt,Volt,0,1e-5\n",
        "Model,MSO54\nRecord Length,0\nProbe Attenuation,10,10,10\nTIME,tx,rx_i,rx_q\n",
    ],
)
def test_a_header_without_rows(text):
    with pytest.raises(UserError, match=r"pairs\.csv has no rows below its header"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        savetxt(np.c_[VALUES[:, 0], VALUES[:, 1] + 1j * VALUES[:, 2]], delimiter=",", header="x,y"),
        savetxt(np.c_[VALUES[:, 0], VALUES[:, 1] + 1j * VALUES[:, 2]]),
        each_row("{},{}{:+}i", "x,y\n"),
        each_row("{};{}{:+}j", "x;y\n").replace(".", ","),
        each_row("  {}   {}{:+}i", "x y\n").replace("+", " + "),
        *(f"{names}\n{ROWS}" for names in ["x,y1,y2", "X,Y_re,Y_im", "x[0],yI,yQ", "x,y_r,y_i"]),
    ],
    ids=lambda text: text[:16],
)
def test_complex_cells_and_families_of_names_need_no_keys(text):
    np.testing.assert_allclose(read(text, None, None), VALUES)


@pytest.mark.parametrize("cells", ["1,234.5;0.5", "1.234,5;0,5", "1 234,5;0,5", "1'234.5;50%"])
def test_grouped_thousands_that_leave_no_doubt(cells):
    first, second = cells.split(";")
    assert read("tx;rx\n" + f"{first};1\n{second};2\n" * 60, y="rx")[:2, 0].tolist() == [
        1234.5,
        0.5,
    ]


def test_labels_and_a_third_side():
    rows = [
        f"{value},{'QPSK' if value > 0 else '16 QAM'},{n % 2 == 1}"
        for n, value in enumerate(VALUES[:, 0])
    ]
    source = SampleFile(write("\n".join(["x,y,on", *rows])), z="on")
    x, y, z, _ = source.read()
    assert np.array_equal(y.values, x.values <= 0)
    assert np.array_equal(z.values[:, 0], np.arange(120) % 2)
    assert source.description == (
        "Read 120 rows of pairs.csv: x is column x (1 real); y is column y (1 of labels); "
        "z is column on (1 of labels)."
    )
    assert PilotFile("pairs.csv").read().y.is_label.all()
    with pytest.raises(UserError, match="column y holds labels"):
        PilotFile("pairs.csv", x="y", y="x").read()


@pytest.mark.parametrize("header", ["", "x,y\n"])
def test_a_table_of_labels_alone(header):
    found = read(header + "a,u\nb,u\nc,v\n" * 40, None, None)
    assert found.tolist() == [[0, 0], [1, 0], [2, 1]] * 40


@pytest.mark.parametrize(("low", "rows"), [(-1, 120), (0, 121)])
def test_the_header_that_pandas_gives_whole_numbers(low, rows):
    assert len(read("0,1\n" + f"{low},1\n1,{low}\n" * 60, None, None)) == rows


def test_what_is_left_out_is_said():
    source = PilotFile(write(NAMED["a row of totals"]), "tx", "rx_i")
    source.read()
    assert "lines 122, 123 left out as a summary" in source.description


NOTES = [LINES[0] + ",note", *(line + ",ok" for line in LINES[1:])]
TIMED = [LINES[0] + ",t", *(f"{line},{n}" for n, line in enumerate(LINES[1:]))]
FAULTS = {
    "no column rx_q: set data.y from tx, rx_i, other": with_line(1, "tx,rx_i,other"),
    "2 columns named tx": with_line(1, "tx,rx_i,rx_q,tx", TIMED),
    "line 7, column rx_i: 'lost'": with_line(7, "0.1,lost,0.3"),
    "line 2, column tx: 'lost'": with_line(2, "lost,0.2,0.3"),
    "line 2, column tx: 'NaN'": with_line(2, "NaN,NaN,NaN"),
    "line 8, column rx_q: 'inf'": with_line(8, "0.1,0.2,inf"),
    "line 9, column tx: '#DIV/0!'": with_line(9, "#DIV/0!,0.2,0.3"),
    "line 9, column tx: '#NV'": with_line(9, "#NV,0.2,0.3"),
    "line 4, column rx_q: the cell is empty": with_line(4, "0.1,0.2,"),
    "line 4 has 3 cells": with_line(4, "0.1,0.2,3", TIMED),
    "line 5 has 3 cells": with_line(5, "0.1,0.2,3", TIMED).replace(",", " "),
    "line 5 has 6 cells.*semicolons": with_line(5, "0,1,0,2,0,3"),
    "line 6 has 5 cells": with_line(6, "1,237,0.2,0.3,", NOTES).replace("ok", ""),
    "line 2 has 6 cells": with_line(2, "0,1,0,2,0,3"),
    "line 1 .* each of the 6 cells.*semicolons": CLEAN.replace(".", ","),
    "line 1 .* each of the 3 cells": with_line(1, "t,tx,rx_i,rx_q"),
    "line 1 .* each of the 4 cells": each_row("{0},{0},{1},{2}", LINES[0] + "\n"),
    "line 6, column tx: '1,234'.*thousands": with_line(6, '"1,234",0.2,0.3'),
    "line 2, column tx: '1,237'.*thousands": "tx;rx_i;rx_q\n" + "1,237;1;2\n950;3;4\n" * 60,
    "line 2, column tx: '1.237'.*thousands": "tx;rx_i;rx_q\n" + "1.237;1;2\n950;3;4\n" * 60,
    "line 6, column tx: '0.5' mixes": with_line(6, "0.5;0,2;0,3", GERMAN.split()),
    "line 30: a quote": with_line(30, LINES[29] + ',"new cable', NOTES),
    "line 31: a quote": with_line(31, LINES[30] + ',"new', [*NOTES[:-1], LINES[-1] + ',5"']),
    "line 8, column tx: 'lost'": with_line(
        3, '1,2,3,"a\nb"', [*NOTES[:6], "lost,1,2,", *NOTES[7:]]
    ),
    "line 2, column tx: .* units": each_row("{} V,{},{}", LINES[0] + "\n"),
    "column rx_i is constant": each_row("{0},2,{2}", LINES[0] + "\n"),
    "column tx has 5 rows": "\n".join(LINES[:6]),
    "no header": ROWS,
    "line 1 .'tx versus rx_i'": "tx versus rx_i\n" + ROWS.replace(",", " "),
    "no numbers": "",
    "not UTF-8": CLEAN.encode("utf-16"),
    "several of Octave's variables": "# Created by Octave\n# name: a\n1\n# name: b\n2\n",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_names_its_cause(message):
    with pytest.raises(UserError, match=f"pairs.csv.*{message}"):
        read(FAULTS[message])


@pytest.mark.parametrize(
    ("text", "x", "y", "message"),
    [
        (with_line(1, "x_i,x_phase,y"), None, None, "x_phase may belong to x"),
        (each_row("{} {} {}", "# Measured x y\n"), None, None, "no header"),
        (each_row("{} {} {}", "# Logged x y\n# a b c\n"), None, None, "from a, b, c"),
        (each_row("{n} {}"), None, None, "column 1 only rises"),
        (pd.DataFrame(VALUES).to_csv(), 1, 2, "the data starts at column 2"),
        (ROWS, 0, 1, "numbers from 1 to 3"),
        (CLEAN, "tx", 1, "in both data.x and data.y"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_choice_that_is_in_doubt_is_refused(text, x, y, message):
    with pytest.raises(UserError, match=message):
        read(text, x, y)


@pytest.mark.parametrize(
    "x_text",
    [
        FRAME["tx"].to_csv(),
        FRAME["tx"].to_csv(index=False).replace(".", ","),
        pd.Series(VALUES[:, 0]).to_csv(index=False),
        savetxt(VALUES[:, 0]),
    ],
    ids=["an index", "decimal commas", "the header 0", "bare"],
)
def test_x_and_y_in_a_file_each(x_text):
    write(each_row("{1},{2}", "I,Q\n"), "rx.csv")
    x, y, *_ = SampleFile(x_path=write(x_text, "tx.csv"), y_path="rx.csv").read()
    np.testing.assert_allclose(np.c_[x.values, y.values], VALUES)


@pytest.mark.parametrize(
    ("x_text", "message"),
    [
        (each_row("{n},{}", "t,I\n"), "column t only rises"),
        ("level\n" + "1,25\n3,5\n" * 60, "line 1 .* each of the 2 cells"),
        (savetxt(VALUES[:, 0]).replace("\n", "\n\n", 1), "skip lines in different places"),
    ],
    ids=["a clock", "one name", "gaps"],
)
def test_two_files_that_may_not_pair_up(x_text, message):
    write(each_row("{1},{2}", "I,Q\n").replace("\n", "\n\n", 4), "rx.csv")
    with pytest.raises(UserError, match=message):
        SampleFile(x_path=write(x_text, "tx.csv"), y_path="rx.csv").read()
