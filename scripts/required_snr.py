"""The SNR at which each shaped constellation of experiment=constellations reaches a GMI of 0.8."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize

from semcomm.channels import ComplexAwgn
from semcomm.channels.constellation_rates import exact_rates
from semcomm.constellations.file import read_constellation
from semcomm.constellations.shapes import qam, unit_power
from semcomm.reports.input_figures import draw_inputs
from semcomm.reports.report import Report
from semcomm.reports.settings import ReportSettings
from semcomm.runs.sweep import runs_in
from semcomm.tasks.report import describe

NORMALISED_GMI = 0.8


def required_snr_db(points: np.ndarray) -> float:
    """For each complex symbol, on AWGN with equally likely points, by the scoring quadrature."""
    size, channel = len(points), ComplexAwgn(points.shape[1] // 2)

    def excess(snr_db: float) -> float:
        scaled = unit_power(points) * np.sqrt(channel.limits(snr_db)["power"])
        rates = exact_rates(channel, scaled, np.full(size, 1 / size))
        assert rates is not None
        return float(rates.gmi) / np.log(size) - NORMALISED_GMI

    shannon = 10 * np.log10(size ** (NORMALISED_GMI / channel.polarisations) - 1)
    return float(optimize.newton(excess, shannon + 0.8, x1=shannon + 1.2, tol=1e-4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path)
    sweep, rows = parser.parse_args().sweep, []
    runs = [run for run in runs_in(sweep) if "record" in run.path.name]
    for run in runs:
        points = read_constellation(run / "input_law.csv")[0].points
        square = qam(*points.shape)
        assert square is not None
        rows.append((run.record["swept"]["case"], required_snr_db(points), required_snr_db(square)))
    table = pd.DataFrame(rows, columns=["case", "value", "gray_qam"])
    table.to_csv(sweep / "required-snr.csv", index=False, float_format="%.4f")
    draw_inputs(Report(describe(runs), ReportSettings(width=7.16)), sweep / "records")
    print(table.to_markdown(index=False))


if __name__ == "__main__":
    main()
