"""What all figures share: a given width, literal text, one legend, and PNG and PDF output."""

import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from semcomm.files import replacing
from semcomm.reports.fonts import columns, use_installed_fonts, wrapped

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
MAX_PANELS = 48


def _inches(axes: Axes) -> float:
    grid = axes.get_gridspec()
    return axes.figure.bbox.width / axes.figure.dpi / (grid.ncols if grid else 1)


def set_title(axes: Axes, text: str) -> None:
    axes.set_title(wrapped(text, (_inches(axes) - 0.5) / (1.2 * CHARACTER)))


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


def _is_system(handle: Any) -> bool:
    is_line = isinstance(handle, Line2D)
    return not is_line or "None" not in (handle.get_marker(), handle.get_linestyle())


def _add_legend(figure: Figure, note: str) -> None:
    """Beneath the panels, with the note."""
    width = figure.get_figwidth() - 0.1
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(wrapped(text, (width - HANDLE) / CHARACTER), handle)
    # Systems, which have a line and a marker, come before limits and remarks.
    texts = sorted(entries, key=lambda text: not _is_system(entries[text]))
    lengths = [max(map(columns, text.split("\n"))) for text in texts]

    def fits(count: int) -> bool:
        parts = np.array_split(lengths, count)
        return sum(HANDLE + CHARACTER * part.max() for part in parts) <= width

    across = max(filter(fits, range(1, min(len(texts), 6) + 1)), default=1)
    note = wrapped(note, width / (1.02 * CHARACTER))
    if texts or note:
        handles = [entries[text] for text in texts]
        figure.legend(
            handles,
            texts,
            loc="outside lower center",
            ncols=across,
            frameon=False,
            title=note or None,
        )


@contextmanager
def styled() -> Iterator[None]:
    """Our matplotlib settings. `use_installed_fonts` reports missing characters in one line."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def new_panels(
    count: int, width: float, across: int = 0, narrowest: float = 2.2
) -> tuple[Figure, list[Axes]]:
    """`count` axes, row by row, in a figure of `width` inches.

    A row has `across` panels if they fit, and otherwise as many as are `narrowest` inches wide.
    """
    room = max(1, int(width / narrowest))
    across = across if 0 < across <= room else math.ceil(count / math.ceil(count / room))
    rows = math.ceil(count / across)
    height = rows * float(np.clip(0.62 * width / across + 0.3, 1.6, 2.9 if rows == 1 else 2.1))
    figure = Figure((width, height), DPI, layout="constrained")
    return figure, [figure.add_subplot(rows, across, number + 1) for number in range(count)]


def finish(figure: Figure, note: str = "") -> None:
    """Add one legend for all panels and make room for it, and find fonts for the labels."""
    _add_legend(figure, note)
    if not all(file.lower().endswith(".ttf") for file in use_installed_fonts(figure)):
        matplotlib.rcParams["pdf.fonttype"] = 3  # type 42 can embed TrueType outlines only
    for legend in figure.legends:
        inches = legend.get_window_extent().height / figure.dpi + 0.1
        figure.set_figheight(figure.get_figheight() + inches)


@contextmanager
def panels(
    stem: Path, count: int, width: float, note: str = "", across: int = 0, narrowest: float = 2.2
) -> Iterator[list[Axes]]:
    """The axes of `new_panels`, which are saved afterwards as PNG and PDF."""
    with styled():
        figure, grid = new_panels(count, width, across, narrowest)
        yield grid
        finish(figure, note)
        for suffix in (".png", ".pdf"):
            with replacing(stem.with_suffix(suffix)) as scratch:
                figure.savefig(scratch, dpi=DPI)
            figure.set_layout_engine("none")  # the PDF keeps the layout, which is slow to find
