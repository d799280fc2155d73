"""`run=published`: the published links' scores for each sentence, which ship with the package.

The archive holds their run folders, without the sentences themselves and without any path.
"""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from semcomm.errors import require
from semcomm.reports.run import Flat, Run
from semcomm.runs.damage import checksum
from semcomm.runs.folder import RunFolder
from semcomm.runs.migrations import Settings
from semcomm.runs.records import write_record
from semcomm.runs.results import read_results
from semcomm.tasks.report import describe

PUBLISHED = "published"
ARCHIVE = Path(__file__).parents[1] / "published.zip"
SCORES = ("results.csv", "sentences.csv")
SIMILARITY = "eval.similarity"
RATE_TOLERANCE = 0.03  # a link may miss its stated rate by 2 %, and the scored sentences vary


def _without_paths(settings: Settings) -> Settings:
    run, data = settings["run"] and Path(settings["run"]).name, settings["data"] | {"path": None}
    return settings | {"out": None, "run": run, "data": data}


def pack(folders: list[RunFolder], archive: Path = ARCHIVE) -> None:
    """Finished runs of task=evaluate become the archive."""
    with TemporaryDirectory() as scratch, zipfile.ZipFile(archive, "w", zipfile.ZIP_LZMA) as packed:
        config, record = Path(scratch, "config.yaml"), Path(scratch, "run.json")
        for folder in folders:
            settings = yaml.safe_dump(_without_paths(folder.stored_config), sort_keys=False)
            config.write_text(settings, encoding="utf-8")
            files = [config, *(folder / name for name in SCORES)]
            facts = {"link": _without_paths(folder.record["link"])}
            facts["checksums"] = {file.name: [checksum(file)] for file in files}
            write_record(record, folder.record | facts)
            name = folder.record["swept"].get("run", folder.path.name).rpartition("/")[2]
            for file in (*files, record):
                packed.write(file, f"{name}/{file.name}")


@contextmanager
def unpacked() -> Iterator[list[Run]]:
    """The published runs, whose files last as long as the context."""
    with TemporaryDirectory() as scratch, zipfile.ZipFile(ARCHIVE) as packed:
        packed.extractall(top := Path(scratch, PUBLISHED))
        names = dict.fromkeys(name.partition("/")[0] for name in packed.namelist())
        # The user's runs alone choose the metrics that are shown.
        yield [replace(run, metrics=()) for run in describe([RunFolder(top / n) for n in names])]


def _under(run: Run, group: str) -> Flat:
    return {key: text for key, text in run.settings.items() if key.partition(".")[0] == group}


def _require_same(run: Run, own: Flat, published: Flat) -> None:
    for key in published | own:
        require(
            own.get(key) == published.get(key),
            f"run: {run.folder.path} has {key}={own.get(key, 'none')}, and the published links "
            f"have {key}={published.get(key, 'none')}, so they can't be compared. Score it on "
            "their terms with task=evaluate, or run the baselines on yours",
        )


def _terms(run: Run) -> Flat:
    """All but the corpus, the channel and the rate."""
    chosen = {"eval.split": "test", "harq.rounds": "1"}
    return {key: run.settings.get(key, usual) for key, usual in chosen.items()} | _under(run, "phy")


def _require_same_rate(run: Run, published: list[Run]) -> None:
    """A link that states no rate is held to the one that it was measured at."""
    rate = max(float(other.settings.get("symbols_per_word", 0)) for other in published)
    rows = read_results(run.folder / "results.csv")
    measured = rows.loc[rows["metric"] == "symbols_per_word", "value"].mean()
    own = float(run.settings.get("symbols_per_word", measured))
    require(
        abs(own / rate - 1) <= RATE_TOLERANCE,
        f"run: {run.folder.path} sends {own:.3g} symbols a word, and the published links {rate:g}, "
        f"so they can't be compared. Set symbols_per_word={rate:g}, or run the baselines at yours",
    )


def _snrs(run: Run) -> list[float]:
    return sorted(read_results(run.folder / "results.csv")["snr_db"].dropna().unique().tolist())


def _baselines(run: Run, published: list[Run]) -> list[Run]:
    first, path = published[0], run.folder.path
    require(run.kind == "text", f"run: {PUBLISHED} holds text links, and {path} is no such run")
    require(
        run.files["corpus"].checksum == first.files["corpus"].checksum,
        f"run: {path} was scored on other text than the published links, which have "
        f"data={first.files['corpus'].name} at its defaults. Score it on that with task=evaluate, "
        "or run the baselines on your text",
    )
    _require_same(run, _terms(run), _terms(first))
    channel = _under(run, "channel")
    alike = [other for other in published if other.settings["channel"] == channel["channel"]]
    _require_same(run, channel, _under([*alike, first][0], "channel"))
    _require_same_rate(run, alike)
    snrs = _snrs(alike[0])
    require(
        set(snrs) & set(_snrs(run)),
        f"run: {path} shares no SNR with the published links; score it with "
        f"'eval.snr_db=[{','.join(f'{snr:g}' for snr in snrs)}]'",
    )
    return alike


def _without_similarity(run: Run) -> Run:
    kept = {key: text for key, text in run.settings.items() if not key.startswith(SIMILARITY)}
    return replace(run, settings=kept)


def baselines_of(runs: list[Run], published: list[Run]) -> list[Run]:
    """The published runs on these runs' channels. Refuses a run on other terms."""
    finished = [run for run in runs if run.folder.is_finished]
    found = {other.folder.path: other for run in finished for other in _baselines(run, published)}
    if not runs:
        return published
    # The model that measures similarity is a condition, but only for runs that measure it.
    has_similarity = any(SIMILARITY in run.settings for run in runs)
    return [run if has_similarity else _without_similarity(run) for run in found.values()]
