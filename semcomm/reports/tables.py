"""A summary as text: a line for each setting, and a column for each metric."""

import re
from collections.abc import Iterable

import pandas as pd
from tabulate import tabulate

from semcomm.reports.summary import label_columns, varying

TERMINAL_WIDTH = 120
DIGITS = {"1/s": 0, "bytes": 0, "count": 1, "s": 1, "dB": 2, "symbols": 2}
WHOLE = ("operations_per_word",)
FORMATS = {"terminal": "simple", "markdown": "pipe"}
# Metrics that the files show and a terminal doesn't.
DETAILS = (
    r"input_.*|.*seconds?(_per_trial)?|bleu[123]|sentence_bleu[234]|validation_loss|limit_.*"
    r"|dispersion|source_.*|.*near_duplicate.*|.*_floor|measured_snr_db|calibration_error"
)
ERROR_NOTE = "± is the standard deviation between trials, or for one trial its standard error."


def label(value: object) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:g}"
    return str(value)


def _cell(row: pd.Series, with_kind: bool) -> str:
    parts = []
    if pd.notna(row["value"]):
        digits = 0 if row["metric"] in WHOLE else DIGITS.get(row["unit"], 4)
        parts.append(f"{row['value']:.{digits}f}")
        if row["error"] > 0:
            parts.append(f"± {row['error']:.{digits}f}")
        if with_kind:
            parts.append(f"({row['kind']})")
    return " ".join(parts + [f"[{row['flag']}]"] * bool(row["flag"]))


def _columns(summary: pd.DataFrame, keys: list[str]) -> tuple[dict, dict]:
    """Label columns and metric columns, each as heading -> cells."""
    line = summary.groupby(keys or (lambda _: 0), dropna=False, sort=False).ngroup()
    lines = summary.groupby(line)
    labels = {key: lines[key].first().map(label).tolist() for key in keys}
    if summary["trials"].max() > 1:
        labels["trials"] = lines["trials"].max().astype(int).map(str).tolist()
    metrics = {}
    for (metric, unit), rows in summary.groupby(["metric", "unit"], sort=False):
        kinds = rows["kind"].unique()
        detail = [unit] * bool(unit) + list(kinds) * (len(kinds) == 1)
        cells = {line[index]: _cell(row, len(kinds) > 1) for index, row in rows.iterrows()}
        heading = f"{metric}\n({', '.join(detail)})" if detail else str(metric)
        metrics[heading] = [cells.get(number, "") for number in range(lines.ngroups)]
    return labels, metrics


def _width(columns: dict[str, list[str]]) -> int:
    return sum(4 + max(map(len, name.split("\n") + cells)) for name, cells in columns.items())


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*|<$&]|(?<!\w)_|\](?=\()", r"\\\g<0>", text)


def escape(text: str, style: str) -> str:
    return text if style == "terminal" else _markdown(text.replace("\n", " "))


def block(headings: list[str], rows: Iterable[Iterable[str]], style: str) -> str:
    cells = [[escape(cell, style) for cell in row] for row in rows]
    headings = [escape(heading, style) for heading in headings]
    return tabulate(cells, headings, FORMATS[style], disable_numparse=True)


def render(summary: pd.DataFrame, style: str) -> str:
    """`style` is terminal or markdown. A terminal gets as many blocks as its width needs."""
    if style == "terminal":
        summary = summary[~summary["metric"].str.fullmatch(DETAILS) | (summary["flag"] != "")]
    keys = varying(summary)
    # A constraint that follows from the channel and the SNR would only widen the table.
    per_setting = summary.groupby(["channel", "snr_db"], dropna=False)["constraint"].nunique()
    follows = summary["snr_db"].notna().all() and per_setting.max() == 1
    hidden = ["constraint"] if follows and "constraint" in keys else []
    shared = {name: label(summary[name].iloc[0]) for name in label_columns(summary)}
    caption = "  ".join(
        f"{name}={text}" for name, text in shared.items() if text and name not in keys
    )
    note = ERROR_NOTE if (summary["error"] > 0).any() else ""
    labels, metrics = _columns(summary, [key for key in keys if key not in hidden])
    blocks: list[dict[str, list[str]]] = [{}]
    for heading, cells in metrics.items():
        too_wide = _width(labels | blocks[-1] | {heading: cells}) > TERMINAL_WIDTH
        is_apart = not any(any(map(all, zip(cells, c, strict=True))) for c in blocks[-1].values())
        if style == "terminal" and blocks[-1] and (too_wide or is_apart):
            blocks.append({})
        blocks[-1][heading] = cells

    parts = []
    for shown in blocks:
        filled = [any(row) for row in zip(*shown.values(), strict=True)]
        columns = {
            heading: [cell for cell, keep in zip(cells, filled, strict=True) if keep]
            for heading, cells in (labels | shown).items()
        }
        parts.append(block(list(columns), zip(*columns.values(), strict=True), style))
    return "\n\n".join(filter(None, [escape(caption, style), *parts, note])) + "\n"
