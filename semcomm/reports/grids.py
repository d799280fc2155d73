"""Tables of systems by SNR for one metric, and their form for a terminal or Markdown."""

import math
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from semcomm.reports import captions
from semcomm.reports.names import capitalised, metric_name, snr_name
from semcomm.reports.report import Report
from semcomm.reports.tables import DIGITS, TERMINAL_WIDTH, block, escape

TRUE_RATE_FOR = ("estimate", "achieved")  # metrics that have the capacity beneath them
HEADING_WIDTH = 30
PAIRINGS = {
    "seed": "paired by seed (Student's t)",
    "sentence": "paired by sentence. With one seed, that leaves out how trainings differ",
    "unpaired": "not paired: the runs share no two seeds, and have no such score for each sentence",
}


class Cell(NamedTuple):
    value: str = ""
    interval: str = ""
    flag: str = ""


class Grid(NamedTuple):
    title: str
    axis: str  # what the columns are values of; empty for a metric without an SNR
    columns: list[str]
    sections: dict[str, dict[str, list[Cell]]]  # condition -> system -> a cell for each column
    notes: list[str]


def _cell(value: float, interval: float, flag: str, form: str) -> Cell:
    if math.isnan(value):
        return Cell(flag=flag)
    return Cell(f"{value:{form}}", f"{interval:{form.lstrip('+')}}" * (interval > 0), flag)


def _grids(rows: pd.DataFrame, report: Report, title: str, sign: str = "") -> Iterator[Grid]:
    """One for the rows with an SNR, and one for those without."""
    digits = DIGITS.get(rows["unit"].iloc[0], 3 if report.kind == "text" and not sign else 4)
    form = f"{sign},.{0 if rows['value'].abs().max() >= 1e4 else digits}f"
    for has_snr, found in rows.groupby(rows["snr_db"].notna(), sort=False):
        snrs = sorted(found["snr_db"].fillna(0).unique())
        sections: dict[str, dict[str, list[Cell]]] = {}
        for row in found.itertuples():
            line = sections.setdefault(row.condition, {}).setdefault(
                row.system, [Cell()] * len(snrs)
            )
            place = snrs.index(row.snr_db) if has_snr else 0
            line[place] = _cell(row.value, row.interval, row.flag, form)
        columns = ["∞" if math.isinf(snr) else f"{snr:g}" for snr in snrs]
        axis = snr_name(report.kind) if has_snr else ""
        yield Grid(capitalised(title), axis, columns if has_snr else ["Value"], sections, [])


def true_capacity(summary: pd.DataFrame) -> pd.DataFrame:
    """Midway between the solver's bounds, in rows like the summary's."""
    bounds = summary[summary["metric"].isin(["lower", "upper"])]
    groups = bounds.groupby(["condition", "snr_db"], dropna=False, sort=False)
    both = bounds.assign(value=groups["value"].transform("mean"))
    both = both[groups["metric"].transform("nunique") == 2]
    both = both.drop_duplicates(["condition", "snr_db"])
    names = np.where(both["kind"] == "estimate", "Capacity of the fitted channel", "True capacity")
    return both.assign(system=names, interval=0.0)


def scores(report: Report, metric: str) -> list[Grid]:
    own = report.summary[report.summary["metric"] == metric]
    own = own[own["value"].notna() | own["snr_db"].notna()]
    if own.empty:
        return []
    names, rate = captions.rates(report)
    parts = [own.assign(system=own["system"].replace(names))]
    for condition, found in own.dropna(subset="snr_db").groupby("condition", sort=False):
        outside = report.outside_rows(found)
        parts.append(outside[outside["snr_db"].isin(own["snr_db"])].assign(condition=condition))
    if report.kind == "capacity" and metric in TRUE_RATE_FOR:
        parts.append(true_capacity(report.summary))
    notes = [captions.interval_note(own, report.kind, "±"), rate, captions.sample_note(report)]
    notes = list(filter(None, [*notes, captions.failure_note(report)]))
    rows = pd.concat([part for part in parts if len(part)])
    title = metric_name(metric, own["unit"].iloc[0])
    return [grid._replace(notes=notes) for grid in _grids(rows, report, title)]


def gains(report: Report, differences: pd.DataFrame, metric: str) -> list[Grid]:
    """Each system less the baseline, which is the first of a condition's systems by default."""
    rows = differences[differences["metric"] == metric]
    if rows.empty:
        return []
    rank = rows["baseline"].map(report.baselines.index)
    rows = rows[rank == rank.groupby(rows["condition"]).transform("min")]
    kinds = list(rows["pairing"].unique())
    rows = rows.assign(
        condition=rows["condition"] + ": less " + rows["baseline"],
        flag=rows["pairing"].where(rows["pairing"] != kinds[0], ""),
    )
    notes = [f"±: 95 % intervals, {PAIRINGS[kinds[0]]}."]
    notes += [f"Those marked {kind} are {PAIRINGS[kind]}." for kind in kinds[1:]]
    notes *= bool((rows["interval"] > 0).any())
    title = f"difference in {metric_name(metric, rows['unit'].iloc[0])}"
    return [grid._replace(notes=notes) for grid in _grids(rows, report, title, "+")]


def _text(cell: Cell) -> str:
    return (
        cell.value
        + f"±{cell.interval.removeprefix('0')}" * bool(cell.interval)
        + f" [{cell.flag}]" * bool(cell.flag)
    )


def as_text(grid: Grid, style: str) -> str:
    """`style` is terminal or markdown. A terminal gets as many blocks as its width needs."""
    parts = [escape(grid.title + f" at {grid.axis}" * bool(grid.axis), style)]
    for condition, lines in grid.sections.items():
        texts = {name: list(map(_text, cells)) for name, cells in lines.items()}
        filled = [n for n in range(len(grid.columns)) if any(line[n] for line in texts.values())]
        widest = max(len(text) for line in texts.values() for text in line) + 2
        longest = max(*map(len, texts), HEADING_WIDTH)
        heading, room = textwrap.fill(condition, longest), (TERMINAL_WIDTH - longest - 2) // widest
        blocks = math.ceil(len(filled) / max(1, room)) if style == "terminal" else 1
        step = math.ceil(len(filled) / blocks)
        for places in (filled[start : start + step] for start in range(0, len(filled), step)):
            rows = ([name, *(line[n] for n in places)] for name, line in texts.items())
            parts.append(block([heading, *(grid.columns[n] for n in places)], rows, style))
    return (
        "\n\n".join([*parts, "\n".join(escape(note, style) for note in grid.notes)]).strip() + "\n"
    )
