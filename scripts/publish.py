"""Copy an experiment's results to docs/results, and write the results pages from their CSVs."""

import argparse
import shutil
import sys
from pathlib import Path

from results_pages import RESULTS, write_pages

from semcomm.cli.catalogue import Catalogue
from semcomm.errors import UserError, explain
from semcomm.runs.sweep import require_current


def publish(experiment: str, folder: Path) -> None:
    """Only what this very code computed is published."""
    require_current(folder)
    for source, target in Catalogue().experiment(experiment).publish.items():
        shutil.copyfile(folder / source, RESULTS / target)
    write_pages()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment")
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    try:
        publish(given.experiment, given.folder)
    except (UserError, OSError) as error:
        sys.exit(f"semcomm: {explain(error)}")


if __name__ == "__main__":
    main()
