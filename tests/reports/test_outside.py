"""The table of outside curves, as people save it."""

import pandas as pd
import pytest

from semcomm.errors import UserError
from semcomm.reports.outside import COLUMNS, read_curves

HEADER = "system,channel,snr_db,metric,value"
POINTS = [["Paper A", "awgn", 0.0, "wer", 0.5], ["Total", "awgn", 3.0, "wer", 0.25]]


def read(tmp_path, text):
    (tmp_path / "curves.csv").write_bytes(text.encode())
    return read_curves(str(tmp_path / "curves.csv")).to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        f'{HEADER}\n"Paper\nA",awgn,0,wer,0.5\nTotal,awgn,3,wer,0.25\n',
        f'{HEADER},note\r\nPaper A,awgn,0,wer,0.5,"see\r\nFig. 3, 4"\r\nTotal,awgn,3,wer,25%\r\n',
        f"Read from Fig. 3, by eye.\n\n{HEADER}\nPaper A,AWGN,0,WER,.5\n,,,,\nTotal,awgn,3,wer,.25",
        '\ufeffValue;System;Channel;"SNR_dB\n[dB]";Metric\n'
        "0,5;Paper A;awgn;0;wer\n0,25;Total;awgn;3;wer",
        f",{HEADER}\n0,Paper A,awgn,0,wer,0.5\n# more\n1,Total,awgn,3,wer,0.25\n",
    ],
)
def test_a_table_reads_as_the_clean_one_does(tmp_path, text):
    assert read(tmp_path, text) == POINTS


@pytest.mark.parametrize("name", ["#1 scheme", "2019", "NA"])
def test_a_systems_name_stays_as_it_is_written(tmp_path, name):
    assert read(tmp_path, f"{HEADER}\n{name},awgn,0,wer,0.5") == [[name, "awgn", 0, "wer", 0.5]]


def test_a_workbook_reads(tmp_path):
    pd.DataFrame(POINTS, columns=COLUMNS).to_excel(tmp_path / "curves.xlsx")
    assert read_curves(str(tmp_path / "curves.xlsx")).to_numpy().tolist() == POINTS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (HEADER, "a header, but no rows"),
        ("A,awgn,0,wer,0.5", "no column called system"),
        (f"{HEADER},value\nA,awgn,0,wer,0.5,1", "2 columns called value"),
        (f'{HEADER}\n"A\nB",awgn,0,wer,0.5\nC,awgn,low,wer,0.5', "line 4, column snr_db"),
        (f"{HEADER}\nA,awgn,0,wer,0,5", "line 2 has 6 cell"),
        (f'{HEADER}\n"A,awgn,0,wer,0.5\nB,awgn,0,wer,0.5', "line 2: a quote"),
        (f'{HEADER},note\nA,awgn,0,wer,0.5,"see\nB,awgn,0,wer,0.5,', "line 2: a quote"),
        (f"{HEADER}\nA,awgn,0,wer,", "line 2, column value: the cell is empty"),
        (f"{HEADER}\nA,awgn,0,wer,0.5\nA,awgn,0,wer,0.6", "line 3: this point already has"),
    ],
)
def test_a_refusal_names_the_true_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, text)
