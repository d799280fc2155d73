"""Tables and figures, made from result files alone."""

from pathlib import Path

from semcomm.files import write_text
from semcomm.reports import capacity_figures, text_figures
from semcomm.reports.summary import paired_gains, summarise, without_redundant_case
from semcomm.reports.tables import render
from semcomm.runs.results import write_results
from semcomm.runs.sweep import gather, origins, runs_in


def write_report(source: Path, target: Path) -> str:
    """Write the tables and figures of a run or sweep folder; return the table for a terminal."""
    runs = runs_in(source)
    results, trace = gather(runs, "results.csv"), gather(runs, "trace.csv")
    unfinished = [run.path.name for run in runs if run.record.get("status", "running") == "running"]
    note = f"\nNot finished: {'; '.join(unfinished)}\n" if unfinished else ""
    if results.empty:
        return note
    target.mkdir(parents=True, exist_ok=True)
    if runs[0].path != target:
        write_results(target / "results.csv", results)
        if not trace.empty:
            write_results(target / "trace.csv", trace)

    results, trace = map(without_redundant_case, (results, trace))
    summary, computed_by = summarise(results), origins(runs)
    tables = [table for table in (summary, paired_gains(results)) if not table.empty]
    for name, style in (("table.md", "markdown"), ("table.tex", "latex")):
        remark = computed_by if style == "markdown" else computed_by.replace("\nC", "% C")
        write_text(target / name, "\n".join(render(table, style) for table in tables) + remark)
    capacity_figures.draw_rates(summary, target / "capacity")
    capacity_figures.draw_inputs(runs, target / "inputs")
    capacity_figures.draw_spectra(runs, target / "spectrum")
    text_figures.draw_quality(summary, target / "bleu")
    text_figures.draw_bandwidth(summary, target / "bandwidth")
    text_figures.draw_information(trace, target / "information")
    return "\n".join(render(table, "terminal") for table in tables) + computed_by + note
