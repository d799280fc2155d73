"""What a reader must be told beside the numbers: what an interval is, and what is unequal."""

from collections import Counter

import pandas as pd

from semcomm.reports.names import metric_name
from semcomm.reports.report import Report

SAME_RATE = 0.03  # links may miss a stated rate by 2 %
BANDS = {
    "interval": "95 % intervals of the mean,",
    "stderr": "standard errors of the mean,",
    "std": "standard deviations",
    "range": "the lowest and the highest value",
}


def axis_names(rows: pd.DataFrame) -> list[str]:
    return list(map(metric_name, rows["metric"], rows["unit"]))


def band_note(report: Report, rows: pd.DataFrame, subject: str, samples: str = "") -> str:
    """`subject` is what shows the band, such as "Bands", and `samples` what a seed is scored on."""
    rows, band = rows[rows["high"] > rows["low"]], report.settings.band
    if rows.empty:
        return ""
    samples = samples or ("sentences" if report.kind == "text" else "samples")
    several, sources = rows.loc[rows["trials"] > 1, "trials"].astype(int), []
    if len(several):
        span = " to ".join(map(str, sorted({several.min(), several.max()})))
        sources.append(f"over {span} seeds" + " (Student's t)" * (band == "interval"))
    if len(several) < len(rows):
        sources.append(f"over the {samples} of one seed")
    has_floor = len(several) and band in ("interval", "stderr")
    more = f", and no narrower than the {samples}' own error" if has_floor else ""
    bias = " They allow for bias too." if rows["has_bias"].any() else ""
    return f"{subject}: {BANDS[band]} {' or '.join(sources)}{more}.{bias}"


def score_notes(report: Report, rows: pd.DataFrame, subject: str) -> list[str]:
    """All that goes under a table or a figure of scores."""
    failed = report.counted[report.counted["flag"] == "failed"]
    named = dict.fromkeys(f"{row.system} (seed {row.seed})" for row in failed.itertuples())
    failures = f"Failed, and so left out: {'; '.join(named)}." if named else ""
    notes = [band_note(report, rows, subject), rates(report)[1], sample_note(report), failures]
    return list(filter(None, notes))


def rates(report: Report) -> tuple[dict[str, str], str]:
    """Names with their symbols per word where those aren't the usual, and a note of the usual."""
    rows = report.summary[report.summary["metric"] == "symbols_per_word"]
    if rows.empty:
        return {}, ""
    spans = rows.groupby("system", sort=False)["value"].agg(["min", "max"])
    counts = {top: ((spans / top - 1).abs() <= SAME_RATE).all(axis=1).sum() for top in spans["max"]}
    usual = max(counts, key=counts.__getitem__)
    is_usual = ((spans / usual - 1).abs() <= SAME_RATE).all(axis=1)
    names = {}
    for name, low, high in spans[~is_usual].itertuples():
        span = f"{low:.1f} to {high:.1f}" if high / low - 1 > SAME_RATE else f"{high:.1f}"
        names[name] = name if "symbols per word" in name else f"{name} ({span} symbols per word)"
    if not is_usual.any():
        return names, ""
    note = f"{spans.loc[is_usual, 'max'].median():.1f} symbols per word"
    return names, note + (", unless stated." if names else ".")


def sample_note(report: Report) -> str:
    """Which systems were scored on fewer or more sentences than the rest."""
    scored = report.counted[report.counted["metric"] == "sentence_bleu1"].dropna(subset="value")
    sizes = {(report.systems[n], report.runs[n].sentences): None for n in scored["source"].unique()}
    counts = Counter(size for _, size in sizes)
    if len(counts) < 2 or len({run.settings.get("corpus") for run in report.runs}) > 1:
        return ""
    (usual, _), *others = counts.most_common()
    named = [f"{n:,} for {'; '.join(s for s, size in sizes if size == n)}" for n, _ in others]
    return f"Scored on the first {usual:,} sentences, but {', and '.join(named)}."


def repeat_note(report: Report) -> str:
    repeats = sorted(set(report.results["source"]) - set(report.counted["source"]))
    paths = "; ".join(str(report.runs[number].folder.path) for number in repeats)
    return f"Not counted, as another run has the same system and seed: {paths}" if repeats else ""


def outside_note(report: Report) -> str:
    """A misspelt channel or metric would otherwise go unnoticed."""
    there = set(zip(*(report.summary[k].str.lower() for k in ("channel", "metric")), strict=True))
    given = dict.fromkeys(zip(report.outside["channel"], report.outside["metric"], strict=True))
    left = [f"{metric} on {channel}" for channel, metric in given if (channel, metric) not in there]
    return f"Outside curves that match no run: {'; '.join(left)}" if left else ""
