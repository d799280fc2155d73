"""Rows pooled over seeds, each with its band."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from semcomm.estimate import Estimate, Flag, pooled
from semcomm.reports.names import metric_range
from semcomm.reports.settings import Band

RUN = ["condition", "system", "snr_db"]
NUMBER = [*RUN, "metric", "unit"]  # the columns that identify a number, apart from its seed
MEASURES = ["seed", "link_seed", "step", "metric", "value", "stderr", "unit", "kind", "flag"]
MEASURES += ["source"]  # the run's place in the report
POOLED = ["error", "interval", "low", "high", "trials", "is_open", "has_bias"]
ENDS = ["interval_low", "interval_high"]


def label_columns(frame: pd.DataFrame) -> list[str]:
    """The columns that say what a number is of."""
    return [name for name in frame.columns if name not in (*MEASURES, *POOLED)]


def t_95(degrees: np.ndarray | float) -> np.ndarray:
    """Student's t for a two-sided 95 % interval.

    >>> t_95(np.array([2, np.inf])).round(3)
    array([4.303, 1.96 ])
    """
    return stdtrit(degrees, 0.975)


def with_ends(rows: pd.DataFrame) -> pd.DataFrame:
    """`low` and `high`, at ± `interval`."""
    return rows.assign(low=rows["value"] - rows["interval"], high=rows["value"] + rows["interval"])


def distinct(rows: pd.DataFrame, priorities: list[int], steps: bool = False) -> pd.DataFrame:
    """A number computed twice counts once: from the run of highest priority, and then the first."""
    keys = [*NUMBER, "seed", "link_seed", *["step"] * steps]
    priority = rows["source"].map(priorities.__getitem__).where(rows["value"].notna(), -1)
    order = priority.sort_values(ascending=False, kind="stable").index
    return rows.loc[order].drop_duplicates(keys).sort_index()


def by_trial(rows: pd.DataFrame) -> pd.DataFrame:
    """Where a link was trained with several seeds, those are its trials, however it was scored."""
    has_several = rows.groupby(NUMBER, dropna=False)["link_seed"].transform("nunique") > 1
    return rows.assign(seed=rows["link_seed"].where(has_several, rows["seed"]))


def flags_in(texts: Iterable[str]) -> list[str]:
    """The flags that these cells name, worst first.

    >>> flags_in(["unconverged 1/3", "", "failed at step 4, unconverged"])
    ['failed', 'unconverged']
    """
    words = set(re.findall(r"\w+", " ".join(texts)))
    return [flag for flag in get_args(Flag) if flag in words]


def _flags(rows: pd.DataFrame) -> str:
    counts = {flag: int((rows["flag"] == flag).sum()) for flag in flags_in(rows["flag"])}
    if len(rows) == 1 and "failed" in counts and pd.notna(rows["step"].iloc[0]):
        return f"failed at step {rows['step'].iloc[0]}"
    return ", ".join(f + f" {n}/{len(rows)}" * (n < len(rows)) for f, n in counts.items())


def _as_estimate(row: pd.Series) -> Estimate:
    """A trial's row. What its interval adds to two standard errors is its allowance for bias."""
    plain = Estimate(row["value"], np.nan_to_num(row["stderr"]), above=0)
    low, high = row[ENDS]
    is_capped = row["kind"] == "lower_bound" or high < plain.high - 1e-6
    above = math.inf if row["kind"] == "lower_bound" else max(0, high - plain.high)
    ceiling = high if is_capped else math.inf
    return replace(plain, below=max(0, plain.low - low), above=above, ceiling=ceiling)


def _truth_intervals(rows: pd.DataFrame, group: pd.Series, is_shared: bool) -> dict[int, Estimate]:
    """By group, for the metric that the runs' `interval_low` and `interval_high` follow."""
    keys, is_end = [*RUN, "seed", "link_seed"], rows["metric"].isin(ENDS)
    ends = rows[is_end].set_index([*keys, "metric"])["value"].unstack().reindex(columns=ENDS)
    is_above = rows["metric"].shift(-1) == ENDS[0]
    # Release 0.4 wrote two more rates between an estimate and its interval.
    above = rows["metric"].where(is_above).replace(["achieved", "upper_estimate"], "estimate")
    is_own = rows["metric"] == above.groupby(rows["source"]).transform("first")
    own = rows[is_own].dropna(subset="value")
    own = own.assign(group=group).merge(ends.reset_index(), "left", keys)
    return {
        number: pooled([_as_estimate(row) for _, row in trials.iterrows()], is_shared)
        for number, trials in own.groupby("group")
        if trials[ENDS].notna().all(axis=None)
    }


def _with_truth_interval(summary: pd.DataFrame, place: int, found: Estimate, band: Band) -> None:
    """Put a pooled interval in its metric's row, and in the rows of its two ends."""
    row = summary.loc[place]
    is_same_run = (summary[RUN].eq(row[RUN]) | (summary[RUN].isna() & row[RUN].isna())).all(axis=1)
    for name, end in zip(ENDS, (found.low, found.high), strict=True):
        summary.loc[is_same_run & (summary["metric"] == name), ["value", "error"]] = end, np.nan
    summary.loc[place, "is_open"] = row["kind"] == "lower_bound"
    if band == "interval":  # a few seeds need Student's t
        high = min(found.ceiling, np.fmax(found.high, row["high"] + found.above))
        low = max(0, np.fmin(found.low, row["low"] - found.below))
        summary.loc[place, ["low", "high", "has_bias"]] = low, high, True


def summarise(
    rows: pd.DataFrame, steps: bool = False, band: Band = "interval", is_shared: bool = False
) -> pd.DataFrame:
    """A row for each number, and with `steps` for each step too.

    `is_shared` says that the trials were scored on the same sentences or samples, whose sampling
    error then doesn't average out. The further columns are:

    - `error`: the standard deviation s between trials, or for one trial its standard error.
    - `interval`: half of the mean's 95 % interval. It is t(n − 1) s / √n, or 1.96 times the
      sampling error if that is more.
    - `low` and `high`: the ends of the `band`, within the metric's range.
    - `has_bias`: whether that band is the runs' own interval, which allows for bias too.
    - `is_open`: whether the value is only a lower bound, in any trial.
    """
    group = rows.groupby([*NUMBER, *["step"] * steps], dropna=False, sort=False).ngroup()
    trials = rows.groupby([group, rows["seed"]], dropna=False)["value"].mean().groupby(level=0)
    value, count, stderr = trials.mean(), trials.count(), rows.groupby(group)["stderr"].mean()
    spread, root = trials.std(), np.sqrt(count.clip(lower=1))
    sampling = stderr if is_shared else stderr / root
    interval = np.fmax(t_95((count - 1).clip(lower=1)) * spread / root, t_95(np.inf) * sampling)
    halves = {"interval": interval, "stderr": np.fmax(spread / root, sampling), "std": spread}
    half = halves.get(band, np.nan)
    low, high = (trials.min(), trials.max()) if band == "range" else (value - half, value + half)
    first = rows[~group.duplicated()].reset_index(drop=True)
    ranges = np.reshape(list(map(metric_range, first["metric"], first["unit"])), (-1, 2))
    flagged = group.isin(group[rows["flag"] != ""])
    flags = {number: _flags(found) for number, found in rows[flagged].groupby(group[flagged])}
    kinds = rows["kind"].where(rows["value"].notna()).groupby(group)
    is_bound = (rows["kind"] == "lower_bound").groupby(group).any()
    kind = kinds.first().fillna(first["kind"]).mask(kinds.nunique() > 1, "estimate")
    summary = first.drop(columns=["seed", "link_seed", "stderr", *["step"] * (not steps)]).assign(
        value=value,
        kind=kind.mask(is_bound, "lower_bound"),
        error=np.fmax(spread, stderr) if is_shared else spread.where(count > 1, stderr),
        interval=interval,
        low=np.maximum(low, np.minimum(value, ranges[:, 0])),
        high=np.minimum(high, np.where(value > ranges[:, 1], np.inf, ranges[:, 1])),
        trials=count,
        flag=[flags.get(number, "") for number in count.index],
        is_open=False,
        has_bias=False,
    )
    if not steps and rows["metric"].isin(ENDS).any():
        for place, found in _truth_intervals(rows, group, is_shared).items():
            _with_truth_interval(summary, place, found, band)
    return summary
