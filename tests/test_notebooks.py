"""The notebooks' cells, in order and at a small size."""

import json
import math
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import semcomm

NOTEBOOKS = Path(__file__).parents[1] / "docs" / "notebooks"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def cells(name, **sizes):
        scope = {}
        for cell in json.loads((NOTEBOOKS / f"{name}.ipynb").read_text(encoding="utf-8"))["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), scope)
            if "parameters" in cell["metadata"].get("tags", []):
                assert sizes.keys() <= scope.keys()
                scope |= sizes
        return scope

    yield cells
    plt.close("all")


def test_an_amplifier_carries_what_its_largest_output_allows(run):
    scope = run("simulator", max_rows=30_000, peaks=[1, 3])
    for peak, result in zip(scope["peaks"], scope["results"], strict=True):
        level = 3 * math.tanh(peak / 3) / 0.5
        truth = semcomm.channel_capacity("awgn", peak=level, estimator="exact", unit="bits").value
        assert result.value == pytest.approx(truth, abs=0.06)


def test_a_raw_capture_has_a_narrow_rate(run):
    result = run("capture", symbols=3000)["result"]
    assert result["samples_per_symbol"] == pytest.approx(2.857, abs=1e-3)
    assert 3.3 < result.low < result.high < result.low + 0.2


def test_shaping_gains_on_the_square(run):
    results = run("shaping", order=16, snr_db=9, steps=100)["results"]
    assert results["none"]["gmi"] < results["probabilistic"]["gmi"]


def test_text_links_are_drawn_together(run, text_file):
    scope = run("text", data=str(text_file), budget="smoke")
    assert len(scope["axes"].containers) == 3
