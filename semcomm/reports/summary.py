"""Rows pooled over seeds."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

MEASURES = ["seed", "step", "metric", "value", "stderr", "unit", "kind", "flag"]
POOLED = ["metric", "unit", "kind", "value", "error", "trials", "flag"]


def label_columns(frame: pd.DataFrame) -> list[str]:
    """The columns that say what a number is of."""
    return [name for name in frame.columns if name not in MEASURES + POOLED]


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


def _pool(rows: pd.DataFrame) -> pd.Series:
    values = rows["value"].dropna()
    flags = rows["flag"][rows["flag"] != ""].value_counts()
    notes = [f if count == len(rows) else f"{f} {count}/{len(rows)}" for f, count in flags.items()]
    if len(rows) == 1 and notes == ["failed"] and pd.notna(rows["step"].iloc[0]):
        notes = [f"failed at step {rows['step'].iloc[0]}"]
    error = values.std() if len(values) > 1 else rows["stderr"].max()
    return pd.Series([values.mean(), error, len(values), ", ".join(notes)], POOLED[3:])


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """`error` is the standard deviation between trials, or for one trial its standard error."""
    keys = [*label_columns(results), "metric", "unit", "kind"]
    # Sweeping `seed` with several `trials` repeats trials, which would shrink the spread.
    distinct = results.drop_duplicates([*keys, "seed"])
    return distinct.groupby(keys, dropna=False, sort=False).apply(_pool).reset_index()


def paired_gains(results: pd.DataFrame, metric: str = "sentence_bleu1") -> pd.DataFrame:
    """One estimator's score less another's on the same seeds; `error` is a 95 % t interval."""
    scores = results[(results["metric"] == metric) & (results["estimator"] != "")]
    keys = [name for name in label_columns(scores) if name != "estimator"]
    rows = []
    for labels, group in scores.groupby(keys, dropna=False, sort=False):
        by_seed = group.pivot_table("value", "seed", "estimator")
        for one, other in (("mine", "none"), ("classifier", "none"), ("classifier", "mine")):
            if {one, other} <= set(by_seed) and len(
                gain := (by_seed[one] - by_seed[other]).dropna()
            ) > 1:
                half_width = stdtrit(len(gain) - 1, 0.975) * gain.std() / np.sqrt(len(gain))
                pooled = [
                    f"{one} - {other}",
                    "",
                    "estimate",
                    gain.mean(),
                    half_width,
                    len(gain),
                    "",
                ]
                rows.append([*labels, *pooled])
    gains = pd.DataFrame(rows, columns=keys + POOLED)
    gains.attrs["note"] = f"Gain in {metric}, paired by seed; ± is a 95 % interval."
    return gains
