"""All that tables and figures are made from: the runs' rows, named and pooled."""

from collections.abc import Callable
from functools import cached_property

import pandas as pd

from semcomm.errors import require
from semcomm.reports.outside import read_curves
from semcomm.reports.run import Run, require_comparable, with_files_named, with_seeds_merged
from semcomm.reports.settings import ReportSettings
from semcomm.reports.styles import Style, styles_of
from semcomm.reports.summary import by_trial, distinct, summarise
from semcomm.reports.systems import (
    aliases,
    distinguishing,
    name_conditions,
    name_systems,
    require_known,
)
from semcomm.runs.results import COLUMNS, read_results, to_frame

SENTENCES = "sentences.csv"
MAIN_METRICS = (
    "sentence_bleu1",
    "accuracy",
    "rate",
    "estimate",
    "lower",
)  # the first that the runs have
LABELS = ("data", "channel", "constraint", "model", "estimator")


class Report:
    """`results` and `trace` have the runs' rows, with these further columns:

    each swept key, and any other setting that it takes to tell the runs apart; `system` and
    `condition`, which are readable names; `link_seed`; and `source`, an index into `runs`.
    """

    def __init__(self, runs: list[Run], settings: ReportSettings) -> None:
        runs = with_files_named(runs)
        require_comparable(runs)
        self.runs, self.settings, self.kind = with_seeds_merged(runs), settings, runs[0].kind
        self.has_shared_samples = self.kind not in ("capacity", "region")  # each seed has its own
        self.conditions = name_conditions(self.runs)
        self.outside = read_curves(settings.curves)
        self.systems, self.styles = self.lines()
        # Of repeated runs, the one with more sentences counts, and then one that allows pairing.
        self._priorities = [2 * run.sentences + (run.folder / SENTENCES).is_file() for run in runs]
        self._rows = [self._read(run, "results.csv") for run in runs]
        self.results = self._gathered(self._rows)
        self.trace = self._gathered([self._read(run, "trace.csv") for run in runs])
        self.counted = distinct(self.results, self._priorities)
        self.trials = by_trial(self.counted)
        self.summary = self._summarised(self.trials)

    def _summarised(self, rows: pd.DataFrame, steps: bool = False) -> pd.DataFrame:
        return summarise(rows, steps, self.settings.band, self.has_shared_samples)

    def lines(
        self, without: Callable[[str], bool] = lambda key: False
    ) -> tuple[list[str], dict[str, Style]]:
        """Each run's name, and each name's style, where the settings `without` are on an axis."""
        systems = name_systems(self.runs, self.settings.labels, without)
        outside = {name: frozenset([name]) for name in self.outside["system"]}
        for name in outside.keys() & {system.name for system in systems}:
            require(False, f"report.curves: a run is called {name} too; rename one of them")
        styles = styles_of(dict(reversed(systems)) | outside)
        for name in outside:
            styles[name] |= {"color": "black", "markerfacecolor": "white", "linewidth": 0.8}
        return [system.name for system in systems], styles

    @staticmethod
    def _read(run: Run, name: str) -> pd.DataFrame:
        return read_results(run.folder / name) if (run.folder / name).is_file() else to_frame([])

    @cached_property
    def _columns(self) -> list[dict[str, str]]:
        swept = list(dict.fromkeys(k for run in self.runs for k in run.swept if k not in COLUMNS))
        settable = {key for run in self.runs for key in run.settings}

        def cell(run: Run, key: str) -> str:
            is_unused = key in settable and key not in run.settings
            return "" if is_unused else run.swept.get(key, run.settings.get(key, ""))

        given = [
            (
                *(cell(run, key) for key in swept),
                *rows.reindex([0])[list(LABELS)].fillna("").iloc[0],
            )
            for run, rows in zip(self.runs, self._rows, strict=True)
        ]
        more = distinguishing([run.settings for run in self.runs], given, set())
        keys = list(dict.fromkeys([*swept, *(key for found in more for key in found)]))
        return [{key: cell(run, key) for key in keys} for run in self.runs]

    def _gathered(self, frames: list[pd.DataFrame]) -> pd.DataFrame:
        named = [
            frame.assign(
                **self._columns[number],
                system=self.systems[number],
                condition=self.conditions[number],
                link_seed=frame["seed"] if run.link_seed is None else run.link_seed,
                source=number,
            )
            for number, (run, frame) in enumerate(zip(self.runs, frames, strict=True))
        ]
        filled = [frame for frame in named if len(frame)] or named
        return pd.concat(filled, ignore_index=True).astype({"link_seed": "Int64"})

    def setting(self, rows: pd.DataFrame, key: str) -> pd.Series:
        """As text, for each row; empty where its run lacks the key."""
        return rows["source"].map(lambda number: self.runs[number].settings.get(key, ""))

    @cached_property
    def traced(self) -> pd.DataFrame:
        return distinct(self.trace, self._priorities, steps=True)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """The trace, pooled as `summary` is."""
        return self._summarised(self.traced, steps=True)

    @cached_property
    def metrics(self) -> list[str]:
        """Those chosen, or else the task's main one, and those that the runs were asked for."""
        there = list(self.summary["metric"].unique())
        main = [*(metric for metric in MAIN_METRICS if metric in there), *there][0]
        has_rate = (self.counted["metric"] == "rate").groupby(self.counted["source"]).any()
        if main == "rate" and not has_rate.all() and "estimate" in there:
            main = "estimate"  # captures beside data sets, which have no rate
        asked = [main, *(metric for run in self.runs for metric in run.metrics)]
        usual = [metric for metric in dict.fromkeys(asked) if metric in there]
        return [metric for metric in self.settings.metric if metric in there] or usual

    @cached_property
    def baselines(self) -> list[str]:
        """All systems, those that `report.baseline` names first."""
        automatic = [system.name for system in name_systems(self.runs, {})]
        ranks: dict[str, int] = {}
        for run, name, other in zip(self.runs, self.systems, automatic, strict=True):
            calls = [name, other, *aliases(run)]
            rank = calls.index(wanted) if (wanted := self.settings.baseline) in calls else 99
            ranks[name] = min(rank, ranks.get(name, rank))
        return sorted(ranks, key=ranks.__getitem__)

    def with_outside(self, rows: pd.DataFrame) -> pd.DataFrame:
        """One metric's rows, and then for each condition the outside points of its channel."""
        firsts = rows.dropna(subset="snr_db").drop_duplicates("condition")
        keys = {name: firsts[name].str.lower() for name in ("channel", "metric")}
        shared = firsts.filter(["condition", "unit", "title", "ylabel"]).assign(**keys)
        points = shared.merge(self.outside).assign(flag="", is_open=False, has_bias=False)
        return pd.concat([rows, points], ignore_index=True) if len(points) else rows

    def require_all_found(self) -> None:
        """Refuse `report` keys that name what these runs don't have."""
        there = list(self.summary["metric"].unique())
        choices, outside = f"choose from {', '.join(there)}", self.outside["metric"]
        for metric in self.settings.metric:
            require(metric in there, f"report.metric: these runs have no {metric}; {choices}")
        require(
            outside.empty or outside.isin(map(str.lower, there)).any(),
            f"report.curves: these runs have no {' or '.join(outside.unique())}; {choices}",
        )
        channels = list(self.summary["channel"].str.lower().unique())
        require(
            self.outside.empty or self.outside["channel"].isin(channels).any(),
            f"report.curves has no point for the channel of these runs, {' or '.join(channels)}",
        )
        names = [system.name for system in name_systems(self.runs, {})]
        for name in self.settings.labels:
            require_known("report.labels", name, self.runs, names)
        if self.settings.baseline:
            require_known(
                "report.baseline", self.settings.baseline, self.runs, names + self.systems
            )
