"""Rows pooled over seeds."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

OF = ["condition", "system", "snr_db", "metric", "unit", "kind"]  # what a number is of
MEASURES = ["seed", "link_seed", "step", "metric", "value", "stderr", "unit", "kind", "flag"]
MEASURES += ["source"]  # the run's place in the report
POOLED = ["metric", "unit", "kind", "value", "error", "trials", "flag"]


def label_columns(frame: pd.DataFrame) -> list[str]:
    """The columns that say what a number is of."""
    return [name for name in frame.columns if name not in (*MEASURES, *POOLED, "interval")]


def without_redundant_case(frame: pd.DataFrame) -> pd.DataFrame:
    """An experiment's `case` is shown only where no other column tells its lines apart."""
    if "case" not in frame or frame.empty:
        return frame
    others = [name for name in label_columns(frame) if name != "case"]
    is_needed = frame.groupby(others, dropna=False)["case"].nunique().max() > 1
    return frame if is_needed else frame.drop(columns="case")


def varying(frame: pd.DataFrame, besides: tuple[str, ...] = ()) -> list[str]:
    names = [name for name in label_columns(frame) if name not in besides]
    return [name for name in names if frame[name].nunique(dropna=False) > 1]


def t_95(degrees: np.ndarray | float) -> np.ndarray:
    """Student's t for a two-sided 95 % interval.

    >>> t_95(np.array([2, np.inf])).round(3)
    array([4.303, 1.96 ])
    """
    return stdtrit(degrees, 0.975)


def distinct(rows: pd.DataFrame, merits: list[int], steps: bool = False) -> pd.DataFrame:
    """A number computed twice counts once: from the run of most merit, and then the first."""
    keys = [*OF, "seed", "link_seed", *["step"] * steps]
    merit = rows["source"].map(merits.__getitem__).where(rows["value"].notna(), -1)
    order = merit.sort_values(ascending=False, kind="stable").index
    return rows.loc[order].drop_duplicates(keys).sort_index()


def by_trial(rows: pd.DataFrame) -> pd.DataFrame:
    """Where a link was trained with several seeds, those are its trials, however it was scored."""
    has_several = rows.groupby(OF, dropna=False)["link_seed"].transform("nunique") > 1
    return rows.assign(seed=rows["link_seed"].where(has_several, rows["seed"]))


def _flags(rows: pd.DataFrame) -> str:
    flags = rows["flag"][rows["flag"] != ""].value_counts()
    notes = [f if count == len(rows) else f"{f} {count}/{len(rows)}" for f, count in flags.items()]
    if len(rows) == 1 and notes == ["failed"] and pd.notna(rows["step"].iloc[0]):
        return f"failed at step {rows['step'].iloc[0]}"
    return ", ".join(map(str, notes))


def summarise(rows: pd.DataFrame, steps: bool = False) -> pd.DataFrame:
    """A row for each number, and with `steps` for each step too.

    `error` is the standard deviation between trials, or for one trial its standard error.
    `interval` is half of the mean's 95 % interval: t(n − 1) s / √n, or 1.96 standard errors.
    """
    group = rows.groupby([*OF, *["step"] * steps], dropna=False, sort=False).ngroup()
    trials = rows.groupby([group, rows["seed"]], dropna=False)["value"].mean().groupby(level=0)
    count, stderr = trials.count(), rows.groupby(group)["stderr"].max()
    error = trials.std().where(count > 1, stderr)
    degrees = np.where(count > 1, count - 1, np.inf)
    flagged = group.isin(group[rows["flag"] != ""])
    flags = {number: _flags(found) for number, found in rows[flagged].groupby(group[flagged])}
    first = rows[~group.duplicated()].reset_index(drop=True)
    return first.drop(columns=["seed", "link_seed", "stderr", *["step"] * (not steps)]).assign(
        value=trials.mean(),
        error=error,
        interval=t_95(degrees) * error / np.sqrt(count.clip(lower=1)),
        trials=count,
        flag=[flags.get(number, "") for number in count.index],
    )
