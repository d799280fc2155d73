"""Which runs are one system, which may be compared, and the intervals of both."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from semcomm.reports.differences import SystemScores, difference, differences
from semcomm.reports.report import Report
from semcomm.reports.settings import ReportSettings
from semcomm.reports.styles import styles_of
from semcomm.reports.summary import summarise
from semcomm.reports.tables import render
from semcomm.runs.results import Row, to_frame
from semcomm.runs.search import find_runs
from semcomm.tasks.report import describe

pytestmark = pytest.mark.usefixtures("no_figures")
FIXTURES = Path(__file__).parents[1] / "fixtures"
ANY = {3: [0.4, 0.6]}


def report(*paths, **keys):
    return Report(describe(find_runs(map(str, paths))), ReportSettings(**keys))


def half_width(test):
    low, high = test.confidence_interval()
    return (high - low) / 2


def test_a_link_keeps_its_colour_on_every_layer_and_the_layer_sets_the_dash():
    layers = [{"phy=ideal"}, {"phy=pilots"}, {"phy=ofdm", "phy.antennas=2"}]
    models = ["model=deepsc", "model=lm_polar", "model=mine"]
    styles = styles_of({f"{m}{n}": frozenset({m, *layers[n]}) for m in models for n in range(3)})
    assert len({(name[:-1], style["color"]) for name, style in styles.items()}) == 3
    assert len({(name[-1], style["linestyle"]) for name, style in styles.items()}) == 3
    assert len({(style["color"], style["linestyle"]) for style in styles.values()}) == 9


def test_seeds_pool_into_students_interval_and_a_repeat_is_no_seed(semcomm, stored):
    means = [0.5, 0.6, 0.85]
    for seed, mean in enumerate(means):
        stored(f"runs/deep/er/{seed}", {3: [mean - 0.1, mean + 0.1]}, seed=seed)
    stored("again", {3: [0.4, 0.6]}, seed=0, threads=2)
    row = report("runs", "again", "runs/deep/er/../er/1").summary.iloc[0]
    expected = half_width(stats.ttest_1samp(means, 0))
    assert (row["trials"], row["value"], row["interval"]) == pytest.approx((3, 0.65, expected))
    assert "same system and seed: again" in semcomm("task=report run=[runs,again] out=both")[1]
    assert "over 3 seeds (Student's t)" in Path("both/table.tex").read_text()


def test_systems_that_differ_in_any_setting_are_named_apart(stored):
    stored("runs/a", ANY, model="deepsc")
    stored("runs/b", ANY, model="deepsc", **{"model.width": 64})
    stored("runs/c", ANY, model="deepsc", phy="pilots", **{"phy.qam": 16})
    stored("runs/d", ANY, model="lm_ldpc")
    stored("runs/e", ANY, model="lm_ldpc", symbols_per_word=4)
    stored("runs/f", ANY, model="lm_ldpc", symbols_per_word=8, seed=1)  # the default, typed
    assert report("runs").systems == [
        "DeepSC, accelerated, width 128",
        "DeepSC, accelerated, width 64",
        "DeepSC, accelerated, pilots, 16-QAM",
        "LM + LDPC, 8 symbols per word",
        "LM + LDPC, 4 symbols per word",
        "LM + LDPC, 8 symbols per word",
    ]
    labelled = report("runs", labels={"lm_ldpc": "Ours", "b": "Small"}).systems
    assert labelled[1::3] == ["Small", "Ours, 4 symbols per word"]

    def look(styles, name):
        return styles[name]["color"], styles[name]["linestyle"]

    everyone = report("runs")
    for number, name in enumerate("abcde"):
        alone = report(f"runs/{name}")
        assert look(alone.styles, alone.systems[0]) == look(
            everyone.styles, everyone.systems[number]
        )
    assert len({(s["linestyle"], s["marker"]) for s in everyone.styles.values()}) == 5


def test_a_channels_settings_make_panels_and_are_never_compared(semcomm, stored):
    stored("runs/a", ANY, channel="rician", **{"channel.k": 2})
    stored("runs/b", ANY, channel="rician", model="huffman_ldpc", **{"channel.k": 9})
    assert report("runs").conditions == ["Rician fading, k 2", "Rician fading, k 9"]
    assert semcomm("task=report run=runs out=both")[0] == 0
    assert not Path("both/differences.csv").exists()


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"corpus": "two"}, "corpora differ"),
        ({"eval.split": "validation"}, "eval.split is test in a and validation in b"),
        ({"unit": "bits"}, "units differ"),
    ],
)
def test_terms_that_differ_are_refused(semcomm, stored, other, cause):
    stored("a", ANY)
    stored("b", ANY, **other)
    assert cause in semcomm("task=report run=[a,b] out=both")[0]
    assert not Path("both").exists()


def test_a_report_replaces_a_report_but_never_a_run(semcomm, stored):
    stored("a=1,b=é", ANY)
    stored("other", ANY, model="huffman_ldpc")
    before = {path: path.read_bytes() for path in Path().glob("*/*")}
    command = "task=report run=[a=1,b=é,other]"
    assert "results stay" in semcomm(command, "out=other")[0]
    assert semcomm(command, "out=both")[0] == 0
    assert Path("both/differences.csv").exists()
    assert semcomm("task=report run=other out=both")[0] == 0
    assert not Path("both/differences.csv").exists()
    assert all(path.read_bytes() == content for path, content in before.items())
    for key in ("metric=blue", "labels.mine=Mine", "baseline=mine"):
        assert f"report.{key.split('=')[0].split('.')[0]}: " in semcomm(command, f"report.{key}")[0]


def test_runs_of_earlier_releases(semcomm):
    shutil.copytree(FIXTURES / "release-0.2", "old")
    assert "report each task by itself" in semcomm("task=report run=old")[0]
    found = report("old/evaluate", "old/deepsc", "old/huffman_rs", FIXTURES / "format-1/lm_jscc")
    assert found.systems[0] == "DeepSC, accelerated, trained on Rayleigh fading"
    assert found.conditions[:2] == ["AWGN", "Rayleigh fading"]
    code, out, _ = semcomm("task=report run=[old/mi,old/mi-ksg] out=mi")
    assert (code, "KSG" in out, "not paired" in out) == (0, True, True)
    assert semcomm("task=report run=[old/capacity-sweep,old/capacity-nit] out=rates")[0] == 0
    assert "True capacity" in Path("rates/table.tex").read_text()


def test_differences_are_paired_as_closely_as_the_runs_allow(semcomm, stored):
    random = np.random.default_rng(0)
    one = random.random(50)
    other = one + random.normal(0.02, 0.01, 50)
    stored("runs/a", {3: one})
    stored("runs/b", {3: other[:40]}, model="huffman_ldpc")
    stored("runs/c", {3: other}, model="lm_ldpc", with_sentences=False)
    code, out, _ = semcomm("task=report run=runs out=all")
    assert (code, "but 40 for Huffman + LDPC" in out) == (0, True)
    paired, unpaired, _ = pd.read_csv("all/differences.csv").itertuples()
    assert (paired.system, paired.baseline) == ("Huffman + LDPC", "Huffman + RS")
    assert (paired.pairing, paired.pairs, unpaired.pairing) == ("sentence", 40, "unpaired")
    assert paired.value == pytest.approx((other - one)[:40].mean())
    assert paired.interval == pytest.approx(half_width(stats.ttest_rel(other[:40], one[:40])))
    welch = half_width(stats.ttest_ind(other, one, equal_var=False))
    assert unpaired.interval == pytest.approx(welch, rel=0.02)
    stored("runs/d", {3: other}, model="lm_ldpc")  # scored again, now with its sentences
    assert set(differences(report("runs"))["pairing"]) == {"sentence"}


def test_seeds_are_paired_where_shared_and_otherwise_get_welchs_interval():
    one, other = [0.51, 0.72, 0.93], [0.5, 0.7, 0.8]
    first = SystemScores(dict(enumerate(one)), 0.1)
    shared = difference(first, SystemScores(dict(enumerate(other)), 0.1))
    assert shared.interval == pytest.approx(half_width(stats.ttest_rel(one, other)))
    apart = difference(first, SystemScores(dict(enumerate(other, 7)), 0.1))
    assert apart.interval == pytest.approx(half_width(stats.ttest_ind(one, other, equal_var=False)))
    assert (shared.pairing, apart.pairing) == ("seed", "unpaired")


def test_the_interval_of_a_word_error_rate_covers_the_true_difference():
    """Long sentences weigh more, and here they differ more."""
    random, hits = np.random.default_rng(0), []
    for _ in range(400):
        words = random.choice([2.0, 30.0], 100)
        errors = np.where(words > 2, 0.2, 0) + random.normal(0, 0.1, 100)
        one, other = (SystemScores({0: 0}, 0, row[None], words) for row in (errors, 0 * errors))
        found = difference(one, other)
        hits.append(abs(found.value - 0.2 * 30 / 32) <= found.interval)
    assert 0.92 <= np.mean(hits) <= 0.98


def test_trials_are_pooled_and_none_is_hidden():
    rows = [Row("capacity", seed=seed, metric="estimate", value=v) for seed, v in enumerate([1, 3])]
    rows.append(Row("capacity", seed=2, step=40, metric="estimate", flag="failed"))
    summary = summarise(to_frame(rows).assign(system="", condition="", link_seed=0))
    assert "2.0000 ± 1.4142 [failed 1/3]" in render(summary, "terminal")


def test_a_run_without_rows_has_no_table(semcomm):
    shutil.copytree(FIXTURES / "release-0.2" / "huffman_rs", "link")
    Path("empty.txt").touch()
    assert semcomm("task=send run=link input=empty.txt out=sent")[:2] == (0, "")
    assert not Path("sent/table.md").exists()


def test_outside_curves_join_the_table(semcomm, stored):
    stored("run", {3: [0.4, 0.6], 6: [0.6, 0.8]})
    header = "System;Channel;SNR_dB;Metric;Value\n"
    Path("theirs.csv").write_text(header + "Theirs;Rayleigh;6;sentence_bleu1;0,702\n")
    command = "task=report run=run report.curves=theirs.csv"
    assert semcomm(command)[0] == 0
    assert r"Theirs & -- & 0.702 \\" in Path("run/table.tex").read_text()
    Path("theirs.csv").write_text(Path("theirs.csv").read_text() + "Theirs;Raleigh;3;wer;0,5\n")
    assert "match no run: wer on raleigh" in semcomm(command)[1]
    Path("theirs.csv").write_text(header + "Theirs;Rayleigh;6;blue;0,702\n")
    assert "these runs have no blue" in semcomm(command)[0]
    Path("theirs.csv").write_text("system,snr_db,value\nTheirs,6,0.7\n")
    assert "column called channel" in semcomm(command)[0]


def test_a_captures_main_metric_is_its_rate_unless_data_sets_are_beside_it():
    capture, pairs = (FIXTURES / "release-0.4" / name for name in ("mi-capture", "mi"))
    assert (report(capture).metrics, report(capture, pairs).metrics) == (["rate"], ["estimate"])
