"""Bands over seeds, and how tables and figures show flags and lower bounds."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from semcomm.estimate import Estimate
from semcomm.reports.differences import SystemScores, difference
from semcomm.reports.report import Report
from semcomm.reports.settings import ReportSettings
from semcomm.runs.search import find_runs
from semcomm.tasks.report import describe

SENTENCES = np.tile([-0.05, 0.05], 100)
STDERR = stats.sem(SENTENCES)


def first_row(path, **keys):
    return Report(describe(find_runs([path])), ReportSettings(**keys)).summary.iloc[0]


@pytest.fixture
def two_seeds(stored):
    def write(*means):
        for seed, mean in enumerate(means):
            stored(f"runs/{seed}", {3: mean + SENTENCES}, seed=seed)

    return write


def test_seeds_that_agree_leave_the_sentences_own_error(semcomm, two_seeds, no_figures):
    two_seeds(0.93, 0.9301)
    row = first_row("runs")
    assert row["high"] - row["value"] == pytest.approx(1.96 * STDERR, rel=1e-3)
    assert f"± {STDERR:.4f}" in semcomm("task=report run=runs out=all")[1]


def test_a_difference_is_no_surer_than_its_sentences():
    gains = 0.02 + np.stack([SENTENCES, SENTENCES + 1e-5])
    one, other = (SystemScores({0: 0, 1: 0}, 0, side, np.ones(200)) for side in (gains, 0 * gains))
    found = difference(one, other)
    assert (found.pairing, found.interval) == ("seed", pytest.approx(1.972 * STDERR, rel=1e-3))


def test_a_band_stays_within_the_metrics_range(semcomm, two_seeds, drawn):
    two_seeds(0.753, 0.813)
    assert semcomm("task=report run=runs out=all")[0] == 0
    assert r"0.783\,{\tiny$^{+0.217}_{-0.381}$}" in Path("all/table.tex").read_text()
    assert drawn["bleu"].axes[0].collections[0].get_segments()[0][:, 1].max() == 1


@pytest.mark.parametrize(
    ("band", "half"), [("range", 0.03), ("std", 0.03 * 2**0.5), ("stderr", 0.03), ("none", np.nan)]
)
def test_the_kind_of_band_is_chosen(two_seeds, band, half):
    two_seeds(0.753, 0.813)
    ends = first_row("runs", band=band)[["low", "high"]].tolist()
    assert ends == pytest.approx([0.783 - half, 0.783 + half], nan_ok=True)


@pytest.mark.parametrize(
    "estimates",
    [
        [Estimate(1.0, 0.01, below=0.01, above=0.03)],
        [Estimate(1.0 + n / 1000, 0.01, above=0.02) for n in range(4)],
        [Estimate(1.0, 0.01, above=0.0), Estimate(1.001, 0.01)],
        [Estimate(1.0, 0.01, ceiling=2.0), Estimate(1.001, 0.01, ceiling=2.0)],
        [Estimate(1.999, 0.01, above=0.0, ceiling=2.0)] * 2,
    ],
)
def test_a_report_gives_the_interval_and_kind_that_the_call_does(stored_rates, estimates):
    result, row = stored_rates("run", estimates), first_row("run")
    assert (row["low"], row["high"]) == pytest.approx((result.low, result.high))
    assert (row["kind"], row["trials"]) == (result.kind, len(estimates))


def test_flags_and_lower_bounds_show_everywhere(semcomm, stored_rates, drawn):
    closed = Estimate(1.0, 0.001, above=0.0)
    doubted = [Estimate(2.0, 0.001, above=0.0, flag="unconverged")] * 2
    stored_rates("runs/a", [closed], snr_db=0)
    stored_rates("runs/b", [*doubted, Estimate(2.0, 0.001, flag="unaligned")], snr_db=9)
    code, out, _ = semcomm("task=report run=runs out=all")
    assert code == 0
    assert "(lower_bound) [unaligned 1/3, unconverged 2/3]" in out
    assert all(text in out for text in ("0.9980 to 1.0020", "1.9988 to ∞"))
    assert "interval_high" not in out
    assert max(map(len, out.splitlines())) <= 120
    assert "nan" not in Path("all/table.md").read_text()
    latex = Path("all/table.tex").read_text()
    assert r"$\geq$2.0000$^{\dagger\ddagger}$\,{\tiny$^{+\infty}_{-0.0012}$}" in latex
    assert r"$^\dagger$unaligned. $^\ddagger$unconverged." in latex
    (axes,) = drawn["capacity"].axes
    marks = {line.get_label(): line.get_xydata().tolist() for line in axes.lines}
    assert marks["flagged: unaligned, unconverged"] == [[9, 2]]
    assert marks["lower bound: the truth may be higher"] == [[9, 2]]
    assert axes.get_ylim()[1] < 2.2
