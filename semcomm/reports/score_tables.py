"""Tables of systems by SNR for one metric, and their form for a terminal or Markdown."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from semcomm.reports import captions
from semcomm.reports.names import capitalised, metric_name, snr_name
from semcomm.reports.report import Report
from semcomm.reports.summary import with_ends
from semcomm.reports.tables import DIGITS, TERMINAL_WIDTH, block, escape

BESIDE_CAPACITY = ("estimate", "achieved")  # metrics that are shown with the capacity
HEADING_WIDTH = 30
OPEN_NOTE = "≥: a lower bound, since nothing shows that no better model exists."
PAIRINGS = {
    "seed": "paired by seed (Student's t)",
    "sentence": "paired by sentence. With one seed, that leaves out how trainings differ",
    "unpaired": "not paired: the runs share no two seeds, and have no such score for each sentence",
}


class Cell(NamedTuple):
    value: str = ""
    below: str = ""  # from the value to each end of its band
    above: str = ""
    flag: str = ""


class ScoreTable(NamedTuple):
    title: str
    axis: str  # what the columns are values of; empty for a metric without an SNR
    columns: list[str]
    sections: dict[str, dict[str, list[Cell]]]  # condition -> system -> a cell for each column
    notes: list[str]

    @property
    def cells(self) -> list[Cell]:
        return [c for lines in self.sections.values() for line in lines.values() for c in line]


def _cell(row: Any, sign: str, digits: int) -> Cell:
    if math.isnan(row.value):
        return Cell(flag=row.flag)
    value = "≥" * (getattr(row, "is_open", False) is True) + f"{row.value:{sign},.{digits}f}"
    if not row.high > row.low:
        return Cell(value, flag=row.flag)
    sides = row.value - row.low, row.high - row.value
    if math.isclose(*sides, abs_tol=0.5 * 10**-digits):
        sides = max(sides), max(sides)
    below, above = (f"{side:,.{digits}f}".replace("inf", "∞") for side in sides)
    return Cell(value, below, above, row.flag)


def _tables(
    rows: pd.DataFrame, report: Report, title: str, notes: list[str], sign: str = ""
) -> Iterator[ScoreTable]:
    """One for the rows with an SNR, and one for those without."""
    digits = DIGITS.get(rows["unit"].iloc[0], 3 if report.kind == "text" and not sign else 4)
    digits = 0 if rows["value"].abs().max() >= 1e4 else digits
    for has_snr, found in rows.groupby(rows["snr_db"].notna(), sort=False):
        snrs = sorted(found["snr_db"].fillna(0).unique())
        sections: dict[str, dict[str, list[Cell]]] = {}
        for row in found.itertuples():
            lines = sections.setdefault(row.condition, {})
            place = snrs.index(row.snr_db) if has_snr else 0
            lines.setdefault(row.system, [Cell()] * len(snrs))[place] = _cell(row, sign, digits)
        columns = ["∞" if math.isinf(snr) else f"{snr:g}" for snr in snrs] if has_snr else ["Value"]
        axis = snr_name(report.kind) if has_snr else ""
        yield ScoreTable(capitalised(title), axis, columns, sections, notes)


def true_capacity(summary: pd.DataFrame) -> pd.DataFrame:
    """Midway between the solver's bounds, in rows like the summary's."""
    bounds = summary[summary["metric"].isin(["lower", "upper"])]
    groups = bounds.groupby(["condition", "snr_db"], dropna=False, sort=False)
    both = bounds.assign(value=groups["value"].transform("mean"))
    both = both[groups["metric"].transform("nunique") == 2]
    both = both.drop_duplicates(["condition", "snr_db"])
    names = np.where(both["kind"] == "estimate", "Capacity of the fitted channel", "True capacity")
    return both.assign(system=names, low=np.nan, high=np.nan)


def scores(report: Report, metric: str) -> list[ScoreTable]:
    own = report.summary[report.summary["metric"] == metric]
    own = own[own["value"].notna() | own["snr_db"].notna()]
    if own.empty:
        return []
    rows = report.with_outside(own.assign(system=own["system"].replace(captions.rates(report)[0])))
    rows = rows[rows["snr_db"].isin(own["snr_db"])]
    has_capacity = report.kind == "capacity" and metric in BESIDE_CAPACITY
    if has_capacity and len(capacity := true_capacity(report.summary)):
        rows = pd.concat([rows, capacity])
    notes = captions.score_notes(report, own, "±") + [OPEN_NOTE] * bool(own["is_open"].any())
    return list(_tables(rows, report, metric_name(metric, own["unit"].iloc[0]), notes))


def gains(report: Report, differences: pd.DataFrame, metric: str) -> list[ScoreTable]:
    """Each system minus the baseline, which is the first of a condition's systems by default."""
    rows = differences[differences["metric"] == metric]
    if rows.empty:
        return []
    rank = rows["baseline"].map(report.baselines.index)
    rows = rows[rank == rank.groupby(rows["condition"]).transform("min")]
    kinds = list(rows["pairing"].unique())
    rows = rows.assign(
        condition=rows["condition"] + ": minus " + rows["baseline"],
        flag=rows["pairing"].where(rows["pairing"] != kinds[0], ""),
    )
    notes = [f"±: 95 % intervals, {PAIRINGS[kinds[0]]}."]
    notes += [f"Those marked {kind} are {PAIRINGS[kind]}." for kind in kinds[1:]]
    notes *= bool((rows["interval"] > 0).any())
    if report.summary.loc[report.summary["metric"] == metric, "is_open"].any():
        notes.append("Some values are only lower bounds, so the truths may differ by more or less.")
    title = f"difference in {metric_name(metric, rows['unit'].iloc[0])}"
    return list(_tables(with_ends(rows), report, title, notes, "+"))


def _text(cell: Cell) -> str:
    below, above = (side.replace("0.", ".", side.startswith("0.")) for side in cell[1:3])
    band = f"±{below}" if below == above else f" +{above}/-{below}"
    return cell.value + band * bool(below) + f" [{cell.flag}]" * bool(cell.flag)


def as_text(table: ScoreTable, style: str) -> str:
    """`style` is terminal or markdown. A terminal gets as many blocks as its width needs."""
    parts = [escape(table.title + f" at {table.axis}" * bool(table.axis), style)]
    sections = table.sections
    if not table.axis and len(sections) > 1:  # one block, and not one for each value
        sections = {
            "": {f"{name}; {c}": sections[c][name] for c in sections for name in sections[c]}
        }
    for condition, lines in sections.items():
        texts = {name: list(map(_text, cells)) for name, cells in lines.items()}
        filled = [n for n in range(len(table.columns)) if any(line[n] for line in texts.values())]
        widest = max(len(text) for line in texts.values() for text in line) + 2
        longest = max(*map(len, texts), HEADING_WIDTH)
        heading, room = textwrap.fill(condition, longest), (TERMINAL_WIDTH - longest - 2) // widest
        blocks = math.ceil(len(filled) / max(1, room)) if style == "terminal" else 1
        step = math.ceil(len(filled) / blocks)
        for places in (filled[start : start + step] for start in range(0, len(filled), step)):
            rows = ([name, *(line[n] for n in places)] for name, line in texts.items())
            parts.append(block([heading, *(table.columns[n] for n in places)], rows, style))
    return (
        "\n\n".join([*parts, "\n".join(escape(note, style) for note in table.notes)]).strip() + "\n"
    )
