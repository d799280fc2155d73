"""Text links: their scores against SNR and against the rate, their layers, and their training."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from semcomm.reports import captions
from semcomm.reports.differences import Comparer, Difference
from semcomm.reports.lines import plot_lines, reference_lines, system_lines
from semcomm.reports.names import capitalised, metric_name, phrase, snr_name
from semcomm.reports.report import Report
from semcomm.reports.run import is_of_layer
from semcomm.reports.styles import styles_of
from semcomm.reports.summary import with_ends
from semcomm.reports.systems import name_layers, name_systems

RATE = "symbols_per_word"


def _at_finite_snr(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[np.isfinite(rows["snr_db"])].dropna(subset="value")


def _by_prior(report: Report, rows: pd.DataFrame, text: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """A limit's rows and name for each prior, which is named where there are several."""
    is_one = len({run.settings.get("prior") for run in report.runs} - {None, ""}) < 2
    priors = report.setting(rows, "prior").map(lambda name: f"{text}, {phrase('prior', name)}")
    yield from rows.groupby((lambda _: text) if is_one else priors)


def _highest(rows: pd.DataFrame, x: str) -> pd.DataFrame:
    return rows.groupby(["title", "ylabel", x], as_index=False)["value"].max()


def _draw_scores(report: Report, stem: Path, metrics: list[str]) -> None:
    """A panel for each condition and metric."""
    summary = _at_finite_snr(report.summary.assign(title=report.summary["condition"]))
    names, scores, references = captions.rates(report)[0], [], []
    for metric in (metric for metric in metrics if (summary["metric"] == metric).any()):
        unit = summary.loc[summary["metric"] == metric, "unit"].iloc[0]
        rows = summary.assign(ylabel=metric_name(metric, unit))
        scores.append(report.with_outside(rows[rows["metric"] == metric]))
        floor, limits = (rows[rows["metric"] == m] for m in (f"{metric}_floor", f"limit_{metric}"))
        references.append(reference_lines(floor, None, "unrelated sentences", 1, is_grey=True))
        sent = rows[rows["metric"] == f"{metric}_sent"]
        references.append(reference_lines(sent, None, "on the sent text", 2, is_grey=True))
        for dash, (name, limit) in enumerate(_by_prior(report, limits, "Shannon limit")):
            references.append(reference_lines(_highest(limit, "snr_db"), "snr_db", name, dash))
    if scores:
        lines = system_lines(pd.concat(scores), "snr_db", report.styles).replace({"series": names})
        note = " ".join(captions.score_notes(report, lines, "Bands"))
        xlabel, width = snr_name("text"), report.settings.width
        plot_lines(stem, [lines, *references], xlabel, width, note, shares_y=True)


def draw_quality(report: Report, stem: Path) -> None:
    _draw_scores(report, stem, report.metrics)


def draw_throughput(report: Report, stem: Path) -> None:
    has_feedback = any(run.settings.get("phy.feedback") == "snr" for run in report.runs)
    if has_feedback or (report.summary["metric"] == "rounds").any():
        _draw_scores(report, stem, ["throughput"])


def _delivery_limits(report: Report, rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Shannon's limit where delivery is all or nothing, and otherwise the outage limit."""
    for _, panel in rows.groupby("title"):
        is_sharp = panel.loc[panel["metric"] == "limit_delivered", "value"].isin([0, 1]).all()
        for metric, text, dash in (
            (f"limit_{RATE}", "Shannon limit", 1)
            if is_sharp
            else ("limit_delivered", "outage limit", 2),
            ("limit_delivered_finite", "finite-length limit", 0),
        ):
            limits = _by_prior(report, panel[panel["metric"] == metric], text)
            for number, (name, own) in enumerate(limits):
                is_vertical = metric == f"limit_{RATE}"
                own = (
                    own.assign(tick=own["value"], value=np.nan)
                    if is_vertical
                    else _highest(own, "tick")
                )
                yield reference_lines(own, "tick", name, dash, is_grey=number % 2 == 1)


def draw_bandwidth(report: Report, stem: Path) -> None:
    """Scores against symbols per word, at the SNRs that the most systems were scored at."""
    if len({run.settings.get(RATE) for run in report.runs}) < 2:
        return
    (names, styles), keys = report.lines(RATE.__eq__), ["condition", "system", "snr_db"]
    rows = _at_finite_snr(report.summary)
    sent = rows.loc[rows["metric"] == RATE, [*keys, "value"]].rename(columns={"value": "sent"})
    rows = rows.merge(sent, on=keys)
    stated = pd.to_numeric(report.setting(rows, RATE), errors="coerce")
    rows["tick"] = stated.fillna(rows["sent"].round(1))
    rows["series"] = rows["source"].map(names.__getitem__)
    if not (rows.groupby(["condition", "series"])["tick"].nunique() > 1).any():
        return
    count = rows.groupby(["condition", "snr_db"])["series"].transform("nunique")
    rows = rows[count == count.groupby(rows["condition"]).transform("max")]
    title = rows["condition"] + rows["snr_db"].map(", Es/N0 = {:g} dB".format)
    rows = rows.assign(title=title, ylabel="share of whole sentences")
    lines, metric = system_lines(rows, "sent", styles, "series"), report.metrics[0]
    scores, errors = (lines[lines["metric"] == name] for name in (metric, "sentence_error"))
    whole = errors.assign(value=1 - errors["value"], low=1 - errors["high"], high=1 - errors["low"])
    tables = [scores.assign(ylabel=metric_name(metric)), whole, *_delivery_limits(report, rows)]
    note = f"{captions.band_note(report, scores, 'Bands')} {captions.sample_note(report)}".strip()
    plot_lines(stem, tables, "complex symbols per word", report.settings.width, note)


def draw_layers(report: Report, stem: Path) -> None:
    """What each physical layer costs each link, against the same link on the ideal layer."""
    layers, metric = name_layers(report.runs, report.settings.labels), report.metrics[0]
    if "" not in layers or not any(layers):
        return
    cases = {run.swept.get("case") for run in report.runs}
    labels = {key: text for key, text in report.settings.labels.items() if key not in cases}
    links, is_mixed = (
        name_systems(report.runs, labels, is_of_layer),
        len(set(report.conditions)) > 1,
    )
    rows = _at_finite_snr(report.trials[report.trials["metric"] == metric])
    rows = rows.assign(link=[links[source].name for source in rows["source"]])
    comparer, found = Comparer(report), []
    for (condition, *place), group in rows.groupby(["condition", "link", "snr_db"], sort=False):
        by_layer = dict(list(group.groupby(group["source"].map(layers.__getitem__), sort=False)))
        if (ideal := by_layer.pop("", None)) is not None:
            for layer, own in by_layer.items():
                title = capitalised(layer + f"; {condition}" * is_mixed)
                found.append((title, *place, *comparer.between(own, ideal)))
    costs = pd.DataFrame(found, columns=["title", "system", "snr_db", *Difference._fields])
    costs = system_lines(with_ends(costs), "snr_db", styles_of(dict(links)))
    costs["ylabel"] = f"Δ {metric_name(metric)}"
    zero = reference_lines(costs.assign(value=0.0), None, "the same link on the ideal layer")
    kinds = (k if k == "unpaired" else f"paired by {k}" for k in costs["pairing"].unique())
    note = f"Bands: 95 % intervals of the mean difference, {' or '.join(kinds)}."
    note = note if is_mixed else f"{report.conditions[0]}. {note}"
    xlabel, width = snr_name("text"), report.settings.width
    plot_lines(stem, [costs, zero], xlabel, width, note, shares_y=True, narrowest=1.7)


def _validates_early(report: Report) -> bool:
    """Steps 1, 2, 4, … need a logarithmic axis."""
    return any(run.settings.get("train.validate_early") == "True" for run in report.runs)


def draw_losses(report: Report, stem: Path) -> None:
    """Validation loss against the step, where several runs trained or a loss has terms."""
    has_terms = report.trace["metric"].str.startswith("loss_").any()
    traced = report.trace[report.trace["metric"] == "validation_loss"]
    if (has_terms or traced["source"].nunique() > 1) and traced["step"].nunique() > 1:
        rows = report.steps[report.steps["metric"].str.fullmatch("validation_loss|loss_.*")]
        rows = rows.assign(title=rows["condition"], ylabel=captions.axis_names(rows))
        lines, note = (
            system_lines(rows, "step", report.styles),
            captions.band_note(report, rows, "Bands"),
        )
        width, is_early = report.settings.width, _validates_early(report)
        plot_lines(stem, [lines], "training step", width, note, is_log_x=is_early)


def draw_information(report: Report, stem: Path) -> None:
    """A panel for each system with an estimator: its value, the true value, and the capacity."""
    if not (report.trace["metric"] == "estimate").any():
        return
    rows = report.steps.assign(title=report.steps["system"] + "; " + report.steps["condition"])
    rows["ylabel"] = "I(X;Y|H) per symbol (" + rows["unit"] + ")"
    estimates, truth, upper = (rows[rows["metric"] == m] for m in ("estimate", "achieved", "upper"))
    lines = system_lines(estimates, "step", report.styles)
    tables = [
        lines.assign(series="estimate: " + lines["system"]),
        reference_lines(truth, "step", "true value for this encoder"),
        reference_lines(upper, None, "channel capacity", 2, is_grey=True),
    ]
    note = captions.band_note(report, estimates, "Bands", "samples")
    width, is_early = report.settings.width, _validates_early(report)
    plot_lines(stem, tables, "training step", width, note, shares_y=True, is_log_x=is_early)
