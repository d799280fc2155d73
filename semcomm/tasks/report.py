"""task=report: tables and figures from the files of runs. It makes no run of its own.

A stored config becomes a `Run` here, because only the classes know their defaults.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from semcomm import parts
from semcomm.arguments import plain_defaults
from semcomm.errors import UserError
from semcomm.files import fingerprint, fingerprint_bytes
from semcomm.reports.run import File, Flat, Run, text_of
from semcomm.resolver import EVERY_TASK, Settings
from semcomm.runs.folder import RunFolder
from semcomm.runs.migrations import is_ours, upgrade_settings
from semcomm.runs.records import Record
from semcomm.runs.user_code import WORKING_FOLDER, targets_in
from semcomm.schema import Config
from semcomm.tasks.base import Task
from semcomm.text.harq import Harq

# Runs that differ in these keys are one system; in the second set, unless a sweep varies them.
ALWAYS_POOLED = {"seed", "run", "snr_db", "eval.snr_db", "eval.similarity"}
ALWAYS_POOLED |= {"eval.metrics", "eval.code"}
POOLED = ALWAYS_POOLED | EVERY_TASK - {"unit"} | {"trials", "input"}
POOLED |= {"eval.sentences", "eval.examples"}
# A hash in run.json, the setting that represents it, and the group that names the file.
INPUTS = {
    "corpus_hash": ("corpus", "data"),
    "label_hash": ("labels", "data"),
    "data_hash": ("data", "data"),
    "channel_hash": ("channel.file", "channel"),
    "points_hash": ("model.file", "model"),
    "input_hash": ("input", "input"),
}


class ReportTask(Task):
    uses: ClassVar = {"run"}


def _defaults(prefix: str, target: Callable) -> Settings:
    return {prefix + key: value for key, value in plain_defaults(target).items()}


def _flat(stored: Settings) -> tuple[Settings, Settings]:
    """Settings and defaults by dotted key. A key that is newer than the run has its default."""
    task: Any = parts.locate("task", parts.option_file("task", stored["task"])["_target_"])
    names, defaults = stored["names"], _defaults("", Config) | _defaults("harq.", Harq)
    found = {key: value for key, value in stored.items() if not isinstance(value, dict)}
    for top, keys in stored.items():
        if not isinstance(keys, dict) or top == "names":
            continue
        target, keys = keys.get("_target_"), dict(keys)
        found[top] = names.get(top)
        if top in task.sections:
            defaults |= _defaults(f"{top}.", task.sections[top])
        elif target and is_ours(keys):
            keys = {k: v for k, v in keys.items() if not parts.is_path(f"{top}.{k}")}
            keys["_target_"] = defaults[f"{top}._target_"] = target.rpartition(".")[2]
            with suppress(UserError):  # a class of an earlier release may be gone
                defaults |= _defaults(f"{top}.", parts.locate(top, target))
        elif target and names[top] in parts.options(top):  # a user's class, under a name of ours
            found[top] = target.replace(":", ".").rpartition(".")[2]
        found |= parts.dotted(keys, f"{top}.")
    found = defaults | found
    defaults["symbols_per_word"] = rate = found.pop("model.symbols_per_word", None)
    found["symbols_per_word"] = found["symbols_per_word"] or rate
    return {key: value for key, value in found.items() if value not in (None, {})}, defaults


def _link_of(folder: RunFolder, record: Record, stored: Settings) -> Record:
    """What a scored link was trained with. Before format 3 only its own folder records it."""
    if "link" in record:
        return record
    path = Path(stored["run"]).expanduser()
    for link in (RunFolder(base / path) for base in (Path(), *folder.path.absolute().parents)):
        files = [file for n in ("tables", "link") if (file := link / f"{n}.safetensors").is_file()]
        if files and fingerprint(files) == record["hashes"]["link_hash"]:
            return link_facts(link)
    return {}


def link_facts(link: RunFolder) -> Record:
    """For the record of a run that opens this link, whose folder may be gone by a later report."""
    if "link" in link.record:  # a scoring of the link, whose kept sentences are scored again
        return {key: link.record[key] for key in ("link", "link_corpus_hash")}
    return {"link": link.stored_config, "link_corpus_hash": link.record["hashes"]["corpus_hash"]}


def _file_name(stored: Settings, group: str) -> str:
    keys = stored[group] if isinstance(stored[group], dict) else {"path": stored[group]}
    name, path = stored["names"].get(group), keys.get("path") or keys.get("x_path")
    is_named = "url" in keys or not path  # a published corpus, wherever its copy lies
    return str(name or group) if is_named else Path(str(path)).name


def _training(own: Settings, link: Settings) -> Settings:
    """How a scored link was trained; of its channel and layer, what differs from the scoring's."""
    trained = {key: value for key, value in link.items() if key.startswith("train.")}
    for group in ("channel", "phy") if trained else ():
        keys = [key for key in link | own if key.partition(".")[0] == group]
        differing = [key for key in keys if link.get(key) != own.get(key)]
        trained |= {f"trained.{key}": link.get(key, "none") for key in differing}
    return trained


def _code(stored: Settings, record: Record) -> Flat:
    """For each group that runs on the user's files, a checksum of them."""
    found, listed = {}, record.get("user_files", {})
    files = [(name.partition(": ")[0], file["checksum"]) for name, file in listed.items()]
    for group, keys in stored.items():
        targets = set(targets_in(keys)) if isinstance(keys, dict) else set()
        if any(target in targets for target, _ in files):
            own = sorted({str(c) for target, c in files if target in {*targets, WORKING_FOLDER}})
            found[f"{group}.code"] = fingerprint_bytes("".join(own).encode())[:6]
    return found


def _describe(folder: RunFolder, varied: set[str]) -> Run:
    record, stored = folder.record, folder.stored_config
    settings, defaults = _flat(stored)
    settings |= _code(stored, record)
    hashes, link_seed = record["hashes"], None
    if "label_hash" in hashes:
        settings.setdefault("eval.classifier", "naive Bayes")
    files = {
        key: File(hashes[name], _file_name(stored, group))
        for name, (key, group) in INPUTS.items()
        if name in hashes
    }
    if stored["run"] and (facts := _link_of(folder, record, stored)):
        link = upgrade_settings(facts["link"])
        trained, of_training = _flat(link)
        settings, defaults = settings | _training(settings, trained), of_training | defaults
        link_seed, corpus = link["seed"] if link["train"] else None, facts.get("link_corpus_hash")
        if corpus not in (None, hashes.get("corpus_hash")):
            files["trained.corpus"] = File(corpus, _file_name(link, "data"))
    elif stored["run"]:
        settings["link"] = hashes["link_hash"][:6]
    left_out = POOLED - (varied - ALWAYS_POOLED)
    left_out |= set() if settings.get("eval.similarity") else {"eval.similarity_model"}
    if "corpus" in files:  # its checksum replaces all of its keys
        left_out |= {key for key in settings if key.partition(".")[0] == "data"}
    has_sweep = stored["sweep"] is not None
    return Run(
        folder,
        "text" if stored["task"] == "evaluate" else stored["task"],
        {
            key: text_of(value)
            for key, value in settings.items()
            if key not in left_out and value is not None
        },
        {key: text_of(value) for key, value in defaults.items()},
        files,
        record["swept"],
        folder.path.resolve().parent if has_sweep else folder.path.resolve(),
        link_seed,
        record.get("sentences_scored", 0),
        (
            *["similarity"] * bool(settings.get("eval.similarity")),
            *record.get("chosen_metrics", ()),
        ),
    )


def describe(folders: list[RunFolder]) -> list[Run]:
    """The runs that have begun, as a report sees them."""
    begun = [folder for folder in folders if folder.is_claimed]
    varied = {key for folder in begun for key in folder.record["swept"]}
    return [_describe(folder, varied) for folder in begun]
