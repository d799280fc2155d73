"""Damage to a stored file is noticed and named, and a kill between two writes leaves none."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from semcomm.runs.checkpoints import Checkpoint
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import read_results

RELEASE = Path(__file__).parents[1] / "fixtures" / "release-0.2"
SEARCH = "budget=smoke train.steps=4 train.warm_up_steps=2 train.settle_steps=2 eval.samples=512"
TEXT = "task=text budget=smoke data=files train.steps=2 eval.sentences=8 eval.snr_db=9"
DERIVED = {"table.md", "table.tex"}


def zeroed(content):
    start = len(content) - len(content[len(content) // 2 :].lstrip(b"\0"))
    size = min(4096, len(content) // 4)
    return content[:start] + bytes(size) + content[start + size :]


DAMAGE = {
    "zeroed": zeroed,
    "cut": lambda content: content[: len(content) * 2 // 3].rstrip(b"\n"),
    "emptied": lambda content: b"",
    "missing": lambda content: None,
}
# Only a checksum shows these.
FINER = {
    "last line lost": lambda content: content[: content.rfind(b"\n", 0, -1) + 1].rstrip(b"}"),
    "one bit": lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
}


def assert_named(semcomm, command, path, kinds):
    whole = path.read_bytes()
    for kind, damage in kinds.items():
        path.unlink()
        if (content := damage(whole)) is not None:
            path.write_bytes(content)
        code, out, _ = semcomm(command)
        assert f"{path} is {'missing' if content is None else 'damaged'}" in str(code), kind
        assert not out
        path.write_bytes(whole)


def stored(folder):
    return [path for path in Path(folder).glob("[!.]*") if path.name not in DERIVED]


def numbers(folder):
    results = read_results(Path(folder, "results.csv"))
    return results[~results["unit"].isin(["s", "1/s"])].to_csv()


def without(kinds, name):
    return {kind: damage for kind, damage in kinds.items() if kind != name}


def test_every_file_of_a_finished_run(semcomm):
    command = f"{SEARCH} channel=awgn_peak out=run"
    assert semcomm(command)[0] == 0
    assert {"input_law.csv", "critic.safetensors", "run.json"} < {p.name for p in stored("run")}
    for path in stored("run"):
        assert_named(semcomm, command, path, DAMAGE | FINER)
        if path.suffix != ".safetensors":
            assert_named(semcomm, "task=report run=run", path, DAMAGE)
    table = Path("run/table.md").read_text()
    Path("run/table.md").write_text("")
    assert semcomm(command)[0] == 0
    assert Path("run/table.md").read_text() == table


def test_a_link_and_what_it_sent(semcomm, text_file):
    assert semcomm(f"{TEXT} data.path={text_file} model.width=8 out=link")[0] == 0
    Path("letter.txt").write_text("The council signs the report.\nZoë rejects a budget.\n")
    send = "task=send run=link input=letter.txt"
    for name in ("link.safetensors", "tables.safetensors", "config.yaml", "run.json"):
        assert_named(semcomm, send, Path("link", name), DAMAGE)
    assert semcomm(f"{send} out=sent")[0] == 0
    assert_named(semcomm, f"{send} out=sent", Path("sent/received.txt"), DAMAGE | FINER)


def test_a_sweep(semcomm):
    command = "-m estimator=exact snr_db=0,1 out=sweep"
    assert semcomm(command)[0] == 0
    whole = numbers("sweep")
    Path("sweep/results.csv").write_text("")
    assert semcomm(command)[0] == 0
    assert numbers("sweep") == whole
    for name in ("sweep.json", "snr_db=0/results.csv", "snr_db=0/config.yaml", "snr_db=0/run.json"):
        for again in (command, command.replace("0,1", "2,3"), "task=report run=sweep"):
            assert_named(semcomm, again, Path("sweep", name), DAMAGE)


def test_training_state(semcomm, monkeypatch):
    def interrupt(self):
        self.save()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "__call__", interrupt)
        assert semcomm(f"{SEARCH} out=run")[0] == 130
    assert_named(semcomm, f"{SEARCH} out=run", Path("run/config.yaml"), DAMAGE)
    kinds = without(DAMAGE, "missing") | FINER
    assert_named(semcomm, f"{SEARCH} out=run", Path("run/resume.pt"), kinds)
    Path("run/resume.pt").unlink()
    code, _, err = semcomm(f"{SEARCH} out=run")
    assert (code, "run/resume.pt is missing" in err) == (0, True)
    semcomm(f"{SEARCH} out=whole")
    assert numbers("run") == numbers("whole")


def test_folders_without_checksums(semcomm):
    shutil.copytree(RELEASE, ".", dirs_exist_ok=True)
    nit = "budget=smoke estimator.width=4 model.width=4 channel=awgn_peak snr_db=3 out=capacity-nit"
    for name in ("config.yaml", "run.json", "results.csv", "trace.csv", "input_law.csv"):
        assert_named(semcomm, nit, Path("capacity-nit", name), DAMAGE)
    law = Path("capacity-nit/input_law.csv")
    half = {"half": lambda content: content[: content.find(b"\n", len(content) // 2) + 1]}
    assert_named(semcomm, nit, law, half)
    resume = Path("capacity-nit-unfinished/resume.pt")
    assert_named(semcomm, f"{nit}-unfinished", resume, without(DAMAGE, "missing"))
    send = "task=send budget=smoke run=lm_jscc input=letter.txt snr_db=9 out=send"
    assert_named(semcomm, send, Path("send/received.txt"), DAMAGE)
    assert_named(semcomm, send, Path("lm_jscc/link.safetensors"), without(DAMAGE, "zeroed"))


def test_a_kill_after_any_write_leaves_no_damage(semcomm, monkeypatch):
    command, replace, copies = f"{SEARCH} checkpoint_seconds=0", Path.replace, []

    def replace_and_copy(scratch, path):
        replace(scratch, path)
        copies.append(shutil.copytree("whole", f"killed-{len(copies)}"))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_and_copy)
        assert semcomm(command, "out=whole")[0] == 0
    for copy in copies:
        RunFolder(Path(copy)).require_whole()
    for copy in copies[:3] + copies[7:9] + copies[-6:-2]:
        code, _, err = semcomm(SEARCH, f"out={copy}")
        assert (code, "missing" in err) == (0, False)
        assert numbers(copy) == numbers("whole")


@pytest.mark.parametrize("writes", [0, 2, 12, 13])
def test_a_full_disk_names_the_file_and_loses_nothing(semcomm, monkeypatch, writes):
    command, synced = f"{SEARCH} checkpoint_seconds=0", []
    semcomm(SEARCH, "out=whole")

    def fill(descriptor):
        synced.append(None)
        if len(synced) > writes:
            os.ftruncate(descriptor, 3)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill)
        assert "No space left on device: 'broken/" in semcomm(command, "out=broken")[0]
    assert semcomm(SEARCH, "out=broken")[0] == 0
    assert numbers("broken") == numbers("whole")
