"""Which runs a report is of, and where it may be written."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from semcomm.errors import UserError, require
from semcomm.jobs.published import PUBLISHED, baselines_of, unpacked
from semcomm.reports.outside import read_curves
from semcomm.reports.report import Report
from semcomm.reports.run import Run
from semcomm.reports.settings import ReportSettings
from semcomm.reports.writing import write_report
from semcomm.runs.folder import RunFolder, require_unused
from semcomm.runs.records import write_record
from semcomm.runs.search import find_runs, is_run_or_sweep
from semcomm.runs.sweep import origins, require_reportable, runs_in
from semcomm.tasks.report import describe

MARK = "report.json"  # of a folder that holds a report alone, which a later one may replace


def require_readable(settings: ReportSettings) -> None:
    """Before hours of computing."""
    read_curves(settings.curves)


def _report(
    folders: list[RunFolder], settings: ReportSettings, published: list[Run] | None = None
) -> Report | None:
    require_reportable(folders)
    runs = describe(folders)
    runs += baselines_of(runs, published) if published else []
    report = Report(runs, settings) if runs else None
    return report if report and len(report.results) else None


def _write(report: Report | None, folders: list[RunFolder], target: Path) -> str:
    left = [run.path.name for run in folders if run.record.get("status", "running") == "running"]
    note = f"\nNot finished: {'; '.join(left)}\n" if left else ""
    tables = write_report(report, target, origins(folders)) if report else ""
    return f"{tables}{note}\nResults are in {target}"


def report_in_place(path: Path, settings: ReportSettings) -> str:
    """After a run or sweep, which a `report` key that names nothing must not make fail."""
    folders = runs_in(path)
    report = _report(folders, settings)
    try:
        if report:
            report.require_all_found()
    except UserError as error:
        print(f"Warning: {error}", file=sys.stderr)
    return _write(report, folders, path)


def report_on_request(
    sources: Sequence[str], settings: ReportSettings, out: Path, is_out_given: bool
) -> str:
    """task=report. One run or sweep is redrawn in its own folder, unless `out` is another."""
    is_own = Path(PUBLISHED).is_dir() and any(Path(PUBLISHED).rglob("run.json"))
    paths = [source for source in sources if source != PUBLISHED or is_own]
    folders, first = find_runs(paths), Path(sources[0]).expanduser()
    is_one = len(sources) == 1 and is_run_or_sweep(first)
    is_in_place = is_one and (not is_out_given or out.resolve() == first.resolve())
    if not is_in_place:
        require(
            not is_run_or_sweep(out),
            f"out: {out} already holds a run or sweep, whose results stay; choose another folder",
        )
        if not (out / MARK).is_file():
            require_unused(out)
    with ExitStack() as stack:
        published = stack.enter_context(unpacked()) if len(paths) < len(sources) else []
        report = _report(folders, settings, published)
        require(report, f"run: nothing in {', '.join(sources)} has any results yet")
        assert report
        report.require_all_found()
        if not is_in_place:
            out.mkdir(parents=True, exist_ok=True)
            names = [str(folder.path) for folder in folders] + [PUBLISHED] * bool(published)
            write_record(out / MARK, {"runs": names})
        return _write(report, folders, first if is_in_place else out)
