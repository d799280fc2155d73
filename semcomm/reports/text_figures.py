"""Quality against SNR, and mutual information during training."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from semcomm.reports.drawing import describe, panels, series_style
from semcomm.reports.summary import varying

QUALITY = {
    "sentence_bleu1": "sentence BLEU-1",
    "bleu4": "corpus BLEU-4",
    "similarity": "sentence similarity",
}
Z_95 = 1.96
MAX_ROWS = 14


def _series_names(rows: pd.DataFrame, besides: tuple[str, ...]) -> list[str]:
    keys = list(dict.fromkeys(["model", "estimator", *varying(rows, besides)]))
    if not rows["estimator"].isin(["", "none"]).all():
        return [describe(row, keys) for _, row in rows.iterrows()]
    return [
        describe(row, [key for key in keys if key != "estimator"]) for _, row in rows.iterrows()
    ]


def draw_quality(summary: pd.DataFrame, stem: Path) -> None:
    """A row for each channel. Bands are 95 % intervals, or over several seeds ± 1.96 sd."""
    rows = summary[summary["task"].isin(["text", "evaluate"]) & np.isfinite(summary["snr_db"])]
    metrics = [metric for metric in QUALITY if (rows["metric"] == metric).any()]
    if not metrics:
        return
    rows = rows.assign(series=_series_names(rows, ("snr_db", "channel"))).sort_values(
        "snr_db", kind="stable"
    )
    rates = rows[rows["metric"] == "symbols_per_word"].groupby("series", sort=False)["value"].mean()
    channels = rows.groupby("channel", sort=False)
    shape = (channels.ngroups, len(metrics))
    with panels(stem, *shape, (4.2, 3.1)) as grid:
        for line_of_axes, (channel, found) in zip(grid, channels, strict=True):
            for axes, metric in zip(line_of_axes, metrics, strict=True):
                for name, line in found[found["metric"] == metric].groupby("series", sort=False):
                    style = series_style(list(rates.index).index(name))
                    x, y = line["snr_db"], line["value"].astype(float)
                    band = Z_95 * line["error"].astype(float)
                    axes.plot(x, y, label=f"{name} ({rates[name]:.1f} symbols a word)", **style)
                    axes.fill_between(x, y - band, y + band, color=style["color"], alpha=0.2, lw=0)
                floor = found.loc[found["metric"] == f"{metric}_floor", "value"]
                if len(floor):
                    axes.axhline(floor.mean(), color="grey", linestyle=":", label="random pairs")
                axes.set(title=str(channel), xlabel="Es/N0 (dB)", ylabel=QUALITY[metric])
                axes.set_ylim(-0.02, 1.02)


def _draw_limit(axes: Axes, rows: pd.DataFrame) -> None:
    """Shannon's limit where delivery is all or nothing, and otherwise the outage limit."""
    share = rows[rows["metric"] == "limit_delivered"].groupby("rate")["value"].mean()
    if share.isin([0, 1]).all():
        for fewest in rows.loc[rows["metric"] == "limit_symbols_per_word", "value"].head(1):
            axes.axvline(fewest, color="black", linestyle=":", label="Shannon limit, lossless")
    else:
        axes.plot(share, "k--", label="outage limit, lossless")


def draw_bandwidth(summary: pd.DataFrame, stem: Path) -> None:
    """Quality against symbols per word, at each SNR that all systems were scored at."""
    if "symbols_per_word" not in summary or summary["symbols_per_word"].nunique() < 2:
        return
    rows = summary[summary["snr_db"].notna()]
    rows = rows.assign(
        series=_series_names(rows, ("snr_db", "channel", "symbols_per_word")),
        rate=pd.to_numeric(rows["symbols_per_word"], errors="coerce"),
        delivered=1 - rows["value"],
    ).sort_values("rate", kind="stable")
    names = list(rows["series"].unique())
    shared = rows[rows.groupby("snr_db")["series"].transform("nunique") == len(names)]
    settings = shared.groupby(["channel", "snr_db"], sort=False)
    if not 0 < settings.ngroups <= MAX_ROWS:
        return
    with panels(stem, settings.ngroups, 2, (4.2, 3.1)) as grid:
        for (left, right), ((channel, snr_db), found) in zip(grid, settings, strict=True):
            for axes, metric, column, text in (
                (left, "sentence_bleu1", "value", "sentence BLEU-1"),
                (right, "sentence_error", "delivered", "share of sentences without error"),
            ):
                for name, line in found[found["metric"] == metric].groupby("series", sort=False):
                    style, band = (
                        series_style(names.index(name)),
                        Z_95 * line["error"].astype(float),
                    )
                    axes.errorbar(line["rate"], line[column], band, label=name, **style)
                _draw_limit(axes, found)
                axes.set(title=f"{channel}, Es/N0 = {snr_db:g} dB", ylim=(-0.02, 1.02))
                axes.set(xlabel="complex symbols per word", ylabel=text)


def draw_information(trace: pd.DataFrame, stem: Path) -> None:
    """A panel for each estimator: its value, the encoder's true value, and the capacity."""
    rows = trace[(trace["task"] == "text") & ~trace["estimator"].isin(["", "none"])]
    if rows.empty:
        return
    systems = rows.assign(series=_series_names(rows, ())).groupby("series", sort=False)
    lines = {"estimate": "estimate", "achieved": "true value for this encoder"}
    with panels(stem, 1, systems.ngroups, (4.2, 3.1)) as grid:
        for axes, (name, found) in zip(grid.flat, systems, strict=True):
            for number, (metric, text) in enumerate(lines.items()):
                colour = series_style(number)["color"]
                for _, line in found[found["metric"] == metric].groupby("seed"):
                    x, y, band = line["step"].astype(float), line["value"], Z_95 * line["stderr"]
                    axes.plot(x, y, color=colour, label=text)
                    axes.fill_between(x, y - band, y + band, color=colour, alpha=0.2, lw=0)
            for capacity in found.loc[found["metric"] == "upper", "value"].unique():
                axes.axhline(capacity, color="black", linestyle="--", label="channel capacity")
            unit = found.loc[found["metric"] == "estimate", "unit"].iloc[0]
            axes.set(
                title=str(name), xlabel="training step", ylabel=f"I(X;Y|H) per symbol ({unit})"
            )
        for axes in grid.flat[1:]:
            axes.sharey(grid.flat[0])
        grid.flat[0].autoscale()
