"""What all figures share: colour-blind-safe styles, literal text, and PNG and PDF output."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from semcomm.files import replacing
from semcomm.reports.tables import label

# Okabe and Ito's palette, then three of Paul Tol's.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
COLOURS += ["#332288", "#882255", "#999933"]
MARKERS = "osD^vP<X>*h"
STYLE: Any = {
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.fontsize": 8,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.markersize": 4,
    "lines.linewidth": 1.3,
    "pdf.fonttype": 42,
}
GROUP_COLUMNS = ("task", "data", "channel", "model", "estimator")


def series_style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def describe(row: pd.Series, keys: list[str]) -> str:
    """A group's option by its name alone, and any other setting as key=value."""
    named = [(key, label(row[key])) for key in keys if label(row[key])]
    return ", ".join(text if key in GROUP_COLUMNS else f"{key}={text}" for key, text in named)


@contextmanager
def panels(stem: Path, rows: int, columns: int, size: tuple[float, float]) -> Iterator[np.ndarray]:
    """A grid of axes, each `size` inches, saved with one legend beneath it."""
    with matplotlib.rc_context(STYLE):
        width = max(6.0, columns * size[0])
        figure = Figure((width, rows * size[1] + 0.7), layout="constrained")
        yield np.asarray(figure.subplots(rows, columns, squeeze=False))
        entries = {
            text: handle
            for axes in figure.axes
            for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        if entries:
            across = max(1, int(width / (0.45 + 0.058 * max(map(len, entries)))))
            figure.legend(
                entries.values(), entries, loc="outside lower center", ncols=across, frameon=False
            )
        for suffix in (".png", ".pdf"):
            with replacing(stem.with_suffix(suffix)) as scratch:
                figure.savefig(scratch, dpi=130)
            figure.set_layout_engine("none")  # the PDF keeps the layout, which is slow to find
