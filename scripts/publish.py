"""Copy a target's results to the results folder, note their provenance, and rewrite the pages."""

import argparse
import shutil
import sys
from pathlib import Path

import pandas as pd
from results_pages import PUBLISHED, RESULTS, write_pages
from timed import cpu_seconds

from semcomm.cli.catalogue import Catalogue
from semcomm.errors import UserError, explain, require
from semcomm.jobs.published import ARCHIVE, pack
from semcomm.runs.sweep import require_current, runs_in
from semcomm.runs.version import this_semcomm

PROVENANCE = "provenance.csv"
# What the targets that are scripts write, and its published name. An experiment lists its own.
OF_SCRIPTS = {
    "bench": {"speed.csv": "speed.csv"},
    "captures": {"captures.csv": "captures.csv", "captures.png": "captures.png"},
    "mi-convergence": {f"convergence.{end}": f"mi-convergence.{end}" for end in ("csv", "png")},
    "trust": {"scoreboard.csv": "trust.csv"},
}
SHIPPED = "bleu-snr"  # the target whose runs are `run=published`


def current_files(target: str, folder: Path) -> dict[str, str]:
    """Only what this very code computed is published."""
    if target not in OF_SCRIPTS:
        require_current(folder)
        return Catalogue().experiment(target).publish
    table = folder / next(iter(OF_SCRIPTS[target]))
    require(
        set(pd.read_csv(table, dtype=str)["computed_by"]) == {this_semcomm()["source"]},
        f"{table} has rows from another version of the source: delete it, and run again",
    )
    return OF_SCRIPTS[target]


def note_provenance(results: Path, names: list[str], target: str, seconds: float) -> None:
    table = pd.read_csv(results / PROVENANCE, dtype=str, index_col="file")
    for name in (name for name in names if name.endswith(".csv")):
        table.loc[name] = target, this_semcomm()["source"], f"{seconds / 60:.1f}"
    table.sort_index().to_csv(results / PROVENANCE)


def publish(target: str, folder: Path, inputs: list[Path], results: Path = RESULTS) -> None:
    """Any other folder starts as a copy of the manual's, so that every page can be written."""
    files = current_files(target, folder)
    if not results.exists():
        shutil.copytree(PUBLISHED, results)
    for source, name in files.items():
        shutil.copyfile(folder / source, results / name)
    if target == SHIPPED:
        pack(runs_in(folder), ARCHIVE if results == PUBLISHED else results / ARCHIVE.name)
    note_provenance(results, list(files.values()), target, sum(map(cpu_seconds, [folder, *inputs])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("folder", type=Path)
    parser.add_argument("inputs", type=Path, nargs="*", help="folders whose CPU time counts too")
    given = parser.parse_args()
    try:
        publish(given.target, given.folder, given.inputs)
        write_pages()
    except (UserError, OSError) as error:
        sys.exit(f"semcomm: {explain(error)}")


if __name__ == "__main__":
    main()
