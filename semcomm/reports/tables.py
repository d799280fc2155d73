"""A summary as text: a line for each setting, and a column for each metric."""

import re
from collections.abc import Iterable

import pandas as pd
from tabulate import tabulate

from semcomm.reports.summary import ENDS, label_columns

TERMINAL_WIDTH = 120
DIGITS = {"1/s": 0, "bytes": 0, "count": 1, "s": 1, "dB": 2, "symbols": 2}
WHOLE = ("operations_per_word",)
FORMATS = {"terminal": "simple", "markdown": "pipe"}
# Metrics that the files show and a terminal doesn't.
DETAILS = (
    r"input_.*|.*seconds?(_per_trial)?|bleu[123]|sentence_bleu[234]|validation_loss|(limit|loss|mode)_.*"
    r"|dispersion|source_.*|.*near_duplicate.*|.*_floor|measured_snr_db|calibration_error"
)
INTERVAL = "95 % interval"
ERROR_NOTE = "± is the standard deviation between trials, or for one trial its standard error."
FLOOR_NOTE = " It is never less than that standard error."


def label(value: object) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:g}"
    return str(value)


def _number(value: float, row: pd.Series, style: str) -> str:
    is_count = row["unit"] == "count" and value % 1 == 0 and not row["error"] > 0
    is_whole = row["metric"] in WHOLE or (is_count and style == "terminal")
    return f"{value:.{0 if is_whole else DIGITS.get(row['unit'], 4)}f}".replace("inf", "∞")


def _cell(row: pd.Series, with_kind: bool, style: str) -> str:
    parts = []
    if pd.notna(row["value"]):
        value, error = (_number(row[k], row, style) for k in ("value", "error"))
        is_interval = row["metric"] == INTERVAL
        parts.append(f"{value} to {error}" if is_interval else value)
        parts += [f"± {error}"] * bool(row["error"] > 0 and not is_interval)
        parts += [f"({row['kind']})"] * with_kind
    return " ".join(parts + [f"[{row['flag']}]"] * bool(row["flag"]))


def _for_terminal(summary: pd.DataFrame) -> pd.DataFrame:
    """Without the details, and with an interval in one row, whose `error` is its upper end."""
    rows = summary[~summary["metric"].str.fullmatch(DETAILS) | (summary["flag"] != "")].copy()
    is_low, is_high = (rows["metric"] == name for name in ENDS)
    if is_low.any() and is_low.sum() == is_high.sum():
        rows.loc[is_low, "error"] = rows.loc[is_high, "value"].to_numpy()
        rows.loc[is_low, ["metric", "kind"]] = INTERVAL, ""
        return rows[~is_high]
    return rows


def _columns(summary: pd.DataFrame, keys: list[str], style: str) -> tuple[dict, dict]:
    """Label columns and metric columns, each as heading -> cells."""
    line = summary.groupby(keys or (lambda _: 0), dropna=False, sort=False).ngroup()
    lines = summary.groupby(line)
    labels = {key: lines[key].first().map(label).tolist() for key in keys}
    if summary["trials"].max() > 1:
        labels["trials"] = lines["trials"].max().astype(int).map(str).tolist()
    metrics = {}
    for (metric, unit), rows in summary.groupby(["metric", "unit"], sort=False):
        kinds = rows["kind"].unique()
        detail = [unit] * bool(unit) + list(filter(None, kinds)) * (len(kinds) == 1)
        cells = {line[index]: _cell(row, len(kinds) > 1, style) for index, row in rows.iterrows()}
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


def _blocks(labels: dict[str, list[str]], metrics: dict[str, list[str]], style: str) -> list[str]:
    """A terminal gets as many as its width needs."""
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
    return parts


def render(summary: pd.DataFrame, style: str, is_shared: bool = False) -> str:
    """`style` is terminal or markdown, and `is_shared` is as for `summarise`."""
    errors = summary[summary["error"] > 0]
    note = ERROR_NOTE * bool(len(errors)) + FLOOR_NOTE * (is_shared and any(errors["trials"] > 1))
    summary = _for_terminal(summary) if style == "terminal" else summary
    keys = [name for name in label_columns(summary) if summary[name].nunique(dropna=False) > 1]
    # A constraint that follows from the channel and the SNR would only widen the table.
    per_setting = summary.groupby(["channel", "snr_db"], dropna=False)["constraint"].nunique()
    follows = summary["snr_db"].notna().all() and per_setting.max() == 1
    hidden = ["constraint"] if follows and "constraint" in keys else []
    shared = {name: label(summary[name].iloc[0]) for name in label_columns(summary)}
    caption = "  ".join(
        f"{name}={text}" for name, text in shared.items() if text and name not in keys
    )
    if style == "terminal" and not keys:  # one setting reads best with a line for each metric
        lines = [
            [r["metric"], _cell(r, False, style), r["unit"], r["kind"]]
            for _, r in summary.iterrows()
        ]
        parts = [block(["metric", "value", "unit", "kind"], lines, style)]
        caption += f"  trials={summary['trials'].max()}" * any(summary["trials"] > 1)
    else:
        shown = [key for key in keys if key not in hidden]
        parts = _blocks(*_columns(summary, shown, style), style)
    return "\n\n".join(filter(None, [escape(caption, style), *parts, note])) + "\n"
