"""What a reader must be told beside the numbers: what an interval is, and what is unequal."""

from collections import Counter

import pandas as pd

from semcomm.reports.report import Report

SAME_RATE = 0.03  # links may miss a stated rate by 2 %


def interval_note(rows: pd.DataFrame, kind: str, subject: str) -> str:
    """`subject` is what shows the intervals, such as "Bands"."""
    counts = rows.loc[rows["interval"] > 0, "trials"]
    if counts.empty:
        return ""
    several, sources = counts[counts > 1], []
    if len(several):
        span = " to ".join(map(str, sorted({several.min(), several.max()})))
        sources.append(f"over {span} seeds (Student's t)")
    if len(several) < len(counts):
        sources.append(f"over the {'sentences' if kind == 'text' else 'samples'} of one seed")
    return f"{subject}: 95 % intervals of the mean, {' or '.join(sources)}."


def rates(report: Report) -> tuple[dict[str, str], str]:
    """Names with their symbols a word where that isn't the usual rate, and a note of that rate."""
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
        names[name] = name if "symbols a word" in name else f"{name} ({span} symbols a word)"
    if not is_usual.any():
        return names, ""
    note = f"{spans.loc[is_usual, 'max'].median():.1f} symbols a word"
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


def failure_note(report: Report) -> str:
    failed = report.counted[report.counted["flag"] == "failed"]
    named = dict.fromkeys(f"{row.system} (seed {row.seed})" for row in failed.itertuples())
    return f"Failed, and so left out: {'; '.join(named)}." if named else ""


def repeat_note(report: Report) -> str:
    idle = sorted(set(report.results["source"]) - set(report.counted["source"]))
    paths = "; ".join(str(report.runs[number].folder.path) for number in idle)
    return f"Not counted, as another run has the same system and seed: {paths}" if idle else ""


def outside_note(report: Report) -> str:
    """A misspelt channel or metric would otherwise go unnoticed."""
    there = set(zip(report.summary["channel"].str.lower(), report.summary["metric"], strict=True))
    given = dict.fromkeys(zip(report.outside["channel"], report.outside["metric"], strict=True))
    left = [f"{metric} on {channel}" for channel, metric in given if (channel, metric) not in there]
    return f"Outside curves that no run stands beside: {'; '.join(left)}" if left else ""
