"""What the figures hold, read from their axes."""

from pathlib import Path

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from PIL import Image
from scipy import stats

from semcomm.reports import fonts


def line(axes, label):
    (found,) = (line for line in axes.lines if line.get_label() == label)
    return found


def test_a_band_is_the_interval_of_the_mean_and_says_so(semcomm, stored, drawn):
    means = [0.5, 0.52, 0.57]
    for seed, mean in enumerate(means):
        stored(f"runs/{seed}", {1: [mean, mean], 4.5: [0.7, 0.7], 17: [0.9, 0.9]}, seed=seed)
    assert semcomm("task=report run=runs out=all")[0] == 0
    (axes,), (legend,) = drawn["bleu"].axes, drawn["bleu"].legends
    edge = [y for x, y in axes.collections[0].get_paths()[0].vertices if x == 1]
    expected = stats.ttest_1samp(means, 0).confidence_interval()
    assert (min(edge), max(edge)) == pytest.approx(tuple(expected))
    assert "95 % intervals of the mean, over 3 seeds" in legend.get_title().get_text()
    assert list(axes.get_xticks()) == [1, 4.5, 17]


def test_layers_and_rates_get_their_figures_with_the_links_own_style(semcomm, stored, drawn):
    stored("runs/a", {6: [0.8, 0.9, 1.0]}, model="lm_ldpc")
    stored("runs/b", {6: [0.7, 0.9, 0.8]}, model="lm_ldpc", phy="pilots")
    stored("runs/c", {6: [0.3, 0.4, 0.5]}, model="lm_ldpc", symbols_per_word=4, rate=4)
    assert semcomm("task=report run=runs out=all")[0] == 0
    quality = line(drawn["bleu"].axes[0], "LM + LDPC, 8 symbols per word")
    cost = line(drawn["layers"].axes[0], "LM + LDPC, 8 symbols per word")
    rates = line(drawn["bandwidth"].axes[0], "LM + LDPC")
    assert cost.get_xydata() == pytest.approx(np.array([[6, -0.1]]))
    assert rates.get_xydata() == pytest.approx(np.array([[4, 0.4], [8, 0.9]]))
    assert quality.get_color() == cost.get_color() == rates.get_color()


def test_a_figure_has_the_width_asked_for_and_holds_a_long_label(semcomm, stored):
    stored("run", {3: [0.4, 0.6]})
    label = "report.labels.run=_" + "a very long name " * 8
    assert semcomm("task=report run=run report.width=3", label)[0] == 0
    image = Image.open("run/bleu.png")
    assert image.width / image.info["dpi"][0] == pytest.approx(3, abs=0.01)
    pixels = np.asarray(image.convert("L"))
    assert pixels[:, [0, -1]].min() == 255  # nothing is cut off at the sides


def test_estimators_of_one_data_set_stand_side_by_side(semcomm, drawn):
    old = Path(__file__).parents[1] / "fixtures" / "release-0.2"
    assert semcomm("task=report out=both", f"run=[{old / 'mi'},{old / 'mi-ksg'}]")[0] == 0
    (axes,) = drawn["estimates"].axes
    assert line(axes, "MINE").get_ydata() == pytest.approx([0.627373922])
    assert (axes.get_title(), len(axes.lines)) == ("pairs.csv", 2)


def write_font(path, signs):
    """A font in which each of these characters is a triangle."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0)), pen.lineTo((450, 800)), pen.lineTo((900, 0)), pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(dict.fromkeys(map(ord, signs), "triangle"))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": path.stem, "styleName": "Regular", "psName": path.stem})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("is_installed", [True, False])
def test_a_label_gets_a_font_that_has_it_or_one_line_that_none_does(
    semcomm, stored, monkeypatch, tmp_path, is_installed
):
    files = [
        write_font(tmp_path / "Hanzi.ttf", "模型"),
        write_font(tmp_path / "Hangul.ttf", "모델"),
    ]
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files[: 1 + is_installed])
    fonts._fonts_for.cache_clear()
    stored("run", {3: [0.4, 0.6]})
    label = "report.labels.run=" + "模型 모델" * 12
    code, _, err = semcomm("task=report run=run report.metric=[sentence_bleu1]", label)
    assert (code, err.count("\n")) == (0, 0 if is_installed else 1)
    assert is_installed or "no installed font has 델모" in err
    pdf = Path("run/bleu.pdf").read_bytes()
    assert (b"Hanzi" in pdf, b"Hangul" in pdf) == (True, is_installed)
    assert np.asarray(Image.open("run/bleu.png").convert("L"))[:, [0, -1]].min() == 255
