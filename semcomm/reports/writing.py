"""A report's files, and its text for a terminal."""

from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from semcomm.files import write_text
from semcomm.reports import captions, score_tables
from semcomm.reports.differences import differences
from semcomm.reports.latex import as_latex
from semcomm.reports.report import Report
from semcomm.reports.summary import label_columns
from semcomm.reports.tables import escape, render
from semcomm.runs.results import write_results

# For each kind of task, the name of each figure and what draws it, if the runs allow it.
# They are imported on use: matplotlib is slow to import, and `task=send` draws nothing.
FIGURES = {
    "capacity": {
        "capacity": "rate_figures:draw_rates",
        "inputs": "input_figures:draw_inputs",
        "spectrum": "input_figures:draw_spectra",
    },
    "region": {"region": "region_figure:draw_regions"},
    "mi": {"estimates": "rate_figures:draw_rates"},
    "text": {
        "bleu": "text_figures:draw_quality",
        "throughput": "text_figures:draw_throughput",
        "layers": "text_figures:draw_layers",
        "bandwidth": "text_figures:draw_bandwidth",
        "training": "text_figures:draw_losses",
        "information": "text_figures:draw_information",
    },
}
COMPARISONS = ("differences.csv", "differences.tex", "systems.csv")
NAMES = ["system", "condition"]


def _remove_earlier(report: Report, target: Path, is_own: bool) -> None:
    """An earlier report's files would be mistaken for this one's."""
    stems = {stem for figures in FIGURES.values() for stem in figures}
    names = [*COMPARISONS, *(stem + suffix for stem in stems for suffix in (".png", ".pdf"))]
    names += ["table.tex", *["trace.csv"] * (not is_own)]
    names += [f"table-{metric}.tex" for metric in report.summary["metric"].unique()]
    for name in names:
        (target / name).unlink(missing_ok=True)


def _write_rows(report: Report, target: Path) -> None:
    """A sweep keeps every job's rows. Runs of several commands are written as they were counted."""
    is_one = len({run.source for run in report.runs}) == 1
    results, trace = (report.results, report.trace) if is_one else (report.counted, report.traced)
    for name, rows in (("results.csv", results), ("trace.csv", trace)):
        left_out = ["source", *NAMES * (is_one and report.kind != "text")]
        left_out += ["link_seed"] * bool((rows["link_seed"] == rows["seed"]).all())
        if len(rows):
            write_results(target / name, rows.drop(columns=left_out))


def _without_redundant_case(frame: pd.DataFrame) -> pd.DataFrame:
    """An experiment's `case` is shown only where no other column tells its lines apart."""
    if "case" not in frame or frame.empty:
        return frame
    others = [name for name in label_columns(frame) if name != "case"]
    is_needed = frame.groupby(others, dropna=False)["case"].nunique().max() > 1
    return frame if is_needed else frame.drop(columns="case")


def _every_metric(report: Report) -> pd.DataFrame:
    """A link goes by its name, and other systems by their keys."""
    summary = report.summary
    if report.kind not in ("text", "send"):
        return _without_redundant_case(summary.drop(columns=NAMES))
    kept = ("data", "channel", "constraint", "system", "snr_db")
    others = [name for name in label_columns(summary) if name not in kept]
    rows = summary.assign(channel=summary["condition"]).drop(columns=others)
    return rows[[*kept, *rows.columns.difference(kept, sort=False)]]


def _settings(report: Report) -> pd.DataFrame:
    """Every setting in which the systems differ, of which their names give only a few."""
    rows = [{"system": n} | run.system for n, run in zip(report.systems, report.runs, strict=True)]
    table = pd.DataFrame(rows).fillna("").drop_duplicates()
    return table.loc[:, table.nunique() > 1]


def write_report(report: Report, target: Path, origins: str) -> str:
    """Write the tables and figures, and return the tables for a terminal."""
    is_own = report.runs[0].folder.path.resolve() == target.resolve()
    _remove_earlier(report, target, is_own)
    if not is_own:
        _write_rows(report, target)
    width, found = report.settings.width, differences(report)
    scores = [score_tables.scores(report, metric) for metric in report.metrics]
    gains = [
        table for metric in report.metrics for table in score_tables.gains(report, found, metric)
    ]
    for number, (metric, tables) in enumerate(zip(report.metrics, scores, strict=True)):
        if tables:
            name = f"table-{metric}.tex" if number else "table.tex"
            write_text(target / name, as_latex(tables, width))
    if gains:
        write_results(target / "differences.csv", found)
        write_text(target / "differences.tex", as_latex(gains, width))
    is_several = len(set(report.systems)) > 1
    if is_several:
        write_results(target / "systems.csv", _settings(report))

    summary, texts = _every_metric(report), {}
    is_brief = is_several and report.kind == "text"  # every metric of every link would fill pages
    compared = [table for tables in scores for table in tables] * is_brief + gains
    notes = [captions.repeat_note(report), captions.outside_note(report)]
    for style in ("markdown", "terminal"):
        parts = [score_tables.as_text(table, style) for table in compared]
        shown = summary[summary["flag"] != ""] if is_brief and style == "terminal" else summary
        if len(shown):
            parts.insert(len(parts) * is_brief, render(shown, style, report.has_shared_samples))
        parts += [f"{escape(note, style)}\n" for note in notes if note]
        texts[style] = "\n".join(parts) + origins
    write_text(target / "table.md", texts["markdown"])
    for stem, draw in FIGURES.get(report.kind, {}).items():
        resolve_name(f"semcomm.reports.{draw}")(report, target / stem)
    return texts["terminal"] + "\ntable.md has every metric.\n" * is_brief
