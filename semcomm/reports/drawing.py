"""What all figures share: a given width, literal text, one legend, and PNG and PDF output."""

import math
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semcomm.files import replacing
from semcomm.reports.styles import Style

STYLE: Any = {
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    "font.size": 7.5,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.title_fontsize": 7,
    "legend.handlelength": 3.6,
    "legend.columnspacing": 1,
    "legend.labelspacing": 0.3,
    "legend.borderpad": 0,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.markersize": 3.5,
    "lines.markeredgewidth": 0.6,
    "lines.linewidth": 1.1,
    "pdf.fonttype": 42,
}
DPI = 200
# In inches: a character of the legend, its sample of a line, and a tick's character.
CHARACTER, HANDLE, TICK_CHARACTER = 0.052, 0.53, 0.07
MAX_PANELS, MAX_LINES = 48, 40
# Limits and true values are black or grey, and have no marker.
REFERENCE_DASHES = ("-", (0, (1, 1.5)), (0, (5, 2)), (0, (5, 1.5, 1, 1.5)))


def reference(number: int = 0, is_grey: bool = False) -> Style:
    dash = REFERENCE_DASHES[number % len(REFERENCE_DASHES)]
    return {"color": "0.55" if is_grey else "black", "linestyle": dash, "linewidth": 0.8}


def named(text: str) -> str:
    """matplotlib leaves out of a legend what starts with an underscore."""
    return f" {text}" if text.startswith("_") else text


def _inches(axes: Axes) -> float:
    grid = axes.get_gridspec()
    return axes.figure.bbox.width / axes.figure.dpi / (grid.ncols if grid else 1)


def set_title(axes: Axes, text: str) -> None:
    axes.set_title(textwrap.fill(text, int((_inches(axes) - 0.5) / (1.2 * CHARACTER))))


def ticks_on(axes: Axes, values: Iterable[float]) -> None:
    """A tick at each value of the data, but for those whose labels would touch."""
    ticks = np.unique(np.asarray(list(values), float))
    places = np.log(ticks) if axes.get_xscale() == "log" else ticks
    inches = (places - places[0]) / (np.ptp(places) or 1) * (_inches(axes) - 0.7)
    if len(ticks) > 2 and np.allclose(np.diff(inches), inches[1]):  # keep an even grid even
        widest = TICK_CHARACTER * (max(len(f"{tick:g}") for tick in ticks) + 0.5)
        stride = math.ceil(widest / inches[1])
        ticks, inches = (found[::-stride][::-1] for found in (ticks, inches))
    kept, end = [], -math.inf
    for tick, place in zip(ticks, inches, strict=True):
        half = TICK_CHARACTER * (len(f"{tick:g}") + 0.5) / 2
        if place - half >= end:
            kept.append(tick)
            end = place + half
    axes.set_xticks(kept, [f"{tick:g}".replace("-", "−") for tick in kept])
    axes.set_xticks([], minor=True)


def draw_line(axes: Axes, rows: pd.DataFrame, x: str, label: str, style: Style) -> None:
    """`value` against the column `x`, in a band of ± `interval`; a lone point gets a bar."""
    rows = rows.sort_values(x)
    at, value, interval = (rows[name].to_numpy(float) for name in (x, "value", "interval"))
    axes.plot(at, value, label=named(label), markevery=1 + len(at) // 16, **style)
    low, high = value - interval, value + interval
    if len(at) == 1:
        axes.vlines(at, low, high, style["color"], linewidth=0.8)
    elif (interval > 0).any():
        axes.fill_between(at, low, high, color=style["color"], alpha=0.18, linewidth=0)


def _add_legend(figure: Figure, note: str) -> float:
    """Beneath the panels, with the note. It returns the inches that both take."""
    width = figure.get_figwidth() - 0.1
    entries = {
        textwrap.fill(text, int((width - HANDLE) / CHARACTER)): handle
        for axes in figure.axes
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    # Lines with markers are systems, and come before the limits.
    texts = sorted(entries, key=lambda t: getattr(entries[t], "get_marker", str)() == "None")
    lengths = [max(map(len, text.split("\n"))) for text in texts]

    def fits(count: int) -> bool:
        columns = np.array_split(lengths, count)
        return sum(HANDLE + CHARACTER * column.max() for column in columns) <= width

    across = max(filter(fits, range(1, min(len(texts), 6) + 1)), default=1)
    note = textwrap.fill(note, int(width / (1.02 * CHARACTER)))
    if not (texts or note):
        return 0
    legend = figure.legend(
        [entries[text] for text in texts],
        texts,
        loc="outside lower center",
        ncols=across,
        frameon=False,
        title=note or None,
    )
    return legend.get_window_extent().height / figure.dpi + 0.1


@contextmanager
def panels(
    stem: Path, count: int, width: float, note: str = "", across: int = 0, narrowest: float = 2.2
) -> Iterator[list[Axes]]:
    """`count` axes, row by row, in a figure of `width` inches, saved with one legend beneath.

    A row has `across` panels if they fit, and otherwise as many as are `narrowest` inches wide.
    """
    room = max(1, int(width / narrowest))
    across = across if 0 < across <= room else math.ceil(count / math.ceil(count / room))
    rows = math.ceil(count / across)
    height = rows * float(np.clip(0.62 * width / across + 0.3, 1.6, 2.9 if rows == 1 else 2.1))
    with matplotlib.rc_context(STYLE):
        figure = Figure((width, height), DPI, layout="constrained")
        yield [figure.add_subplot(rows, across, number + 1) for number in range(count)]
        figure.set_figheight(height + _add_legend(figure, note))
        for suffix in (".png", ".pdf"):
            with replacing(stem.with_suffix(suffix)) as scratch:
                figure.savefig(scratch, dpi=DPI)
            figure.set_layout_engine("none")  # the PDF keeps the layout, which is slow to find
