import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from semcomm.estimate import Estimate
from semcomm.runs.results import Row, read_results, to_frame, write_results


@pytest.mark.parametrize("name", ["=SUM(A1)", "+1+1", "-cmd", "@x", "'=x", "'plain", "NA", 'a,"b"'])
def test_a_name_stays_text_in_csv(tmp_path, name):
    frame = to_frame([Row("text", model=name, value=-1.5, snr_db=-3)])
    write_results(tmp_path / "results.csv", frame)
    assert pd.read_csv(tmp_path / "results.csv", na_filter=False)["model"][0][0] not in "=+-@"
    assert read_results(tmp_path / "results.csv").iloc[0].dropna().equals(frame.iloc[0].dropna())


AWKWARD = [
    r"a_b & $\oops$ | 5% #1 {x} ~^ <y> --",
    '[plain] "quoted" *',
    "_Zoë’s Łódź λ=½ ą ð",
    "模型 Модель 🙂",
]


def test_a_name_stays_text_in_markdown_and_figures(semcomm, stored):
    stored("run", {3: [0.4, 0.6]})
    assert semcomm("task=report run=run", f"report.labels.huffman_rs={AWKWARD[0]}")[0] == 0
    assert r"a_b \& \$\\oops\$ \| 5%" in Path("run/table.md").read_text()
    assert Path("run/bleu.pdf").exists()  # as mathematics, \oops would have raised


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_the_latex_compiles_unedited_and_fits_a_column(semcomm, stored, stored_rates, no_figures):
    random = np.random.default_rng(0)
    for number in range(len(AWKWARD)):
        scores = {snr: random.random(5) for snr in (*range(-6, 24, 3), np.inf)}
        stored(f"runs/{number}", scores, model="lm_ldpc", **{"model.vocabulary": 1000 + number})
    labels = [f"report.labels.runs/{number}={text}" for number, text in enumerate(AWKWARD)]
    assert semcomm("task=report run=runs out=narrow", *labels)[0] == 0
    assert semcomm("task=report run=runs out=wide report.width=7.16")[0] == 0
    table = Path("narrow/table.tex").read_text(encoding="utf-8")
    assert r"Sentence BLEU-1 at $E_s/N_0$ (dB)" in table
    assert all(rule in table for rule in (r"\toprule", r"\midrule", r"\bottomrule"))
    for snr_db in range(0, 20, 2):
        trials = [Estimate(1.0, 0.01, flag="saturated"), Estimate(1.1, 0.01, flag="unconverged")]
        stored_rates(f"rates/{snr_db}", trials, snr_db=snr_db)
    assert semcomm("task=report run=rates out=bounds")[0] == 0
    floats = [r"\begin{table}\input{bounds/table}\end{table}"] + [
        rf"\begin{{{kind}}}\centering\input{{{folder}/{name}}}\end{{{kind}}}"
        for kind, folder in (("table", "narrow"), ("table*", "wide"))
        for name in ("table", "differences")
    ]
    Path("paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs}"
        r"\setlength{\textwidth}{7.16in}\setlength{\columnsep}{0.16in}"
        rf"\begin{{document}}Text.{''.join(floats)}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert r"Overfull \hbox" not in done.stdout, done.stdout
    assert "Missing character" not in Path("paper.log").read_text(errors="replace")
