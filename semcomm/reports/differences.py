"""One system's score minus another's, with a 95 % interval and the closest pairing possible."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from semcomm.reports.report import SENTENCES, Report
from semcomm.reports.summary import t_95

BY_WORDS = ("wer",)  # a ratio of sums, in which a sentence weighs as much as it has words
MAX_SYSTEMS = 40  # under one condition. Past that, each is compared with the baseline alone
COLUMNS = ["condition", "channel", "snr_db", "metric", "unit", "system", "baseline"]


class SystemScores(NamedTuple):
    """Of one system, at one SNR."""

    by_seed: dict[int, float]
    stderr: float  # of one seed's value
    by_sentence: np.ndarray | None = None  # (seeds, sentences), from the split's first sentence on
    weights: np.ndarray | None = None  # (sentences,)


class Difference(NamedTuple):
    value: float
    interval: float  # half of its width
    pairing: str  # seed, sentence or unpaired
    pairs: int


def _of_mean(values: np.ndarray) -> tuple[float, float]:
    """The variance of the mean, and its degrees of freedom."""
    return (values.var(ddof=1) / len(values) if len(values) > 1 else np.nan), len(values) - 1


def _interval(*parts: tuple[float, float]) -> float:
    """For a sum of independent variances, with Welch and Satterthwaite's degrees of freedom."""
    total = sum(variance for variance, _ in parts)
    if not total > 0:
        return total
    spread = sum((variance / total) ** 2 / degrees for variance, degrees in parts)
    return float(t_95(1 / spread if spread else np.inf) * np.sqrt(total))


def _shared(
    one: SystemScores, other: SystemScores
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Both systems' values on the sentences that both were scored on, and weights of mean 1."""
    if one.by_sentence is None or other.by_sentence is None or one.weights is None:
        return None
    count = min(one.by_sentence.shape[1], other.by_sentence.shape[1])
    a, b = one.by_sentence[:, :count], other.by_sentence[:, :count]
    kept = np.isfinite(a).all(0) & np.isfinite(b).all(0)
    weights = one.weights[:count][kept]
    return (a[:, kept], b[:, kept], weights / weights.mean()) if kept.any() else None


def difference(one: SystemScores, other: SystemScores) -> Difference:
    """
    >>> one = SystemScores({0: 0.51, 1: 0.72, 2: 0.93}, 0.1)
    >>> other = SystemScores({0: 0.5, 1: 0.7, 2: 0.9}, 0.1)
    >>> "{:.3f} ± {:.3f} by {}".format(*difference(one, other))
    '0.020 ± 0.025 by seed'
    """
    means = [np.array(list(side.by_seed.values())) for side in (one, other)]
    if shared := _shared(one, other):
        *sides, weights = shared
        means = [(side * weights).mean(1) for side in sides]
    value, between_sentences = means[0].mean() - means[1].mean(), []
    if shared:
        between_sentences = [_of_mean(weights * (sides[0].mean(0) - sides[1].mean(0) - value))]
    if len(seeds := one.by_seed.keys() & other.by_seed.keys()) > 1:
        a, b = (
            dict(zip(s.by_seed, m, strict=True)) for s, m in zip((one, other), means, strict=True)
        )
        gains = np.array([a[seed] - b[seed] for seed in seeds])
        # Seeds that agree say nothing of how the difference varies between sentences.
        interval = np.fmax(_interval(_of_mean(gains)), _interval(*between_sentences))
        return Difference(gains.mean(), float(interval), "seed", len(seeds))
    between_seeds = [_of_mean(values) for values in means if len(values) > 1]
    if shared:
        interval = _interval(*between_sentences, *between_seeds)
        return Difference(value, interval, "sentence", len(weights))
    within = [(side.stderr**2, np.inf) for side in (one, other) if len(side.by_seed) == 1]
    return Difference(value, _interval(*within, *between_seeds), "unpaired", 0)


class Comparer:
    """Compares rows of `report.trials`, with the scores of their sentences where runs have them."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self._tables: dict[int, dict[str, pd.DataFrame]] = {}

    def _values(self, source: int, snr_db: float, column: str) -> np.ndarray | None:
        path = self.report.runs[source].folder / SENTENCES
        if source not in self._tables and path.is_file():
            wanted = {"snr_db", "sentence", "words", *self.report.metrics}
            table = pd.read_csv(path, usecols=wanted.__contains__).sort_values("sentence")
            self._tables[source] = {f"{snr:.6g}": rows for snr, rows in table.groupby("snr_db")}
        rows = self._tables.get(source, {}).get(f"{snr_db:.6g}")
        return None if rows is None or column not in rows else rows[column].to_numpy(float)

    def scores(self, rows: pd.DataFrame) -> SystemScores:
        """Of one system's rows for one number."""
        seeds, numbers = rows["seed"].to_numpy(int), rows["value"].to_numpy()
        snr_db, metric = rows["snr_db"].iloc[0], rows["metric"].iloc[0]
        by_seed = {seed: numbers[seeds == seed].mean() for seed in seeds.tolist()}
        found = [self._values(source, snr_db, metric) for source in rows["source"]]
        if len(there := [row for row in found if row is not None]) < len(found):
            return SystemScores(by_seed, rows["stderr"].max())
        count = min(map(len, there))
        table = np.stack([row[:count] for row in there])
        words = self._values(rows["source"].iloc[0], snr_db, "words")
        weights = words[:count] if words is not None and metric in BY_WORDS else np.ones(count)
        by_sentence = np.stack([table[seeds == seed].mean(0) for seed in by_seed])
        return SystemScores(by_seed, rows["stderr"].max(), by_sentence, weights)

    def between(self, rows: pd.DataFrame, baseline: pd.DataFrame) -> Difference:
        return difference(self.scores(rows), self.scores(baseline))


def differences(report: Report) -> pd.DataFrame:
    """For the report's metrics, each pair of systems under one condition and at one SNR."""
    comparer = Comparer(report)
    rows = report.trials[report.trials["metric"].isin(report.metrics)].dropna(subset="value")
    found = []
    for labels, group in rows.groupby(COLUMNS[:5], dropna=False, sort=False):
        if group["system"].nunique() < 2:
            continue
        scores = {name: comparer.scores(own) for name, own in group.groupby("system")}
        names = [name for name in report.baselines if name in scores]
        is_few = len(names) <= MAX_SYSTEMS
        for baseline, name in (
            combinations(names, 2) if is_few else ((names[0], n) for n in names[1:])
        ):
            found.append([*labels, name, baseline, *difference(scores[name], scores[baseline])])
    return pd.DataFrame(found, columns=[*COLUMNS, *Difference._fields])
