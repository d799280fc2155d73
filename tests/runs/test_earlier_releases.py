"""Run folders as releases 0.1 to 0.5 wrote them. They must work in every later release."""

import json
import shutil
from pathlib import Path

import pytest

from semcomm import open_link
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import read_results
from semcomm.runs.version import describe, this_semcomm

FIXTURES = Path(__file__).parents[1] / "fixtures"
TEXT = "task=text budget=smoke data=files data.path=minutes.txt eval.snr_db=[3] eval.sentences=20"
TINY = "model.width=8 model.hidden=8 estimator.critic=mlp estimator.width=4 train.steps=20"
SMALL = "model.vocabulary=400 model.order=3"
COMMANDS = {
    "format-1": {
        "deepsc": f"{TEXT} {TINY}",
        "unfinished": f"{TEXT} {TINY}",
        "lm_jscc": f"{TEXT} model=lm_jscc {SMALL} symbols_per_word=3",
        "lm_ldpc": f"{TEXT} model=lm_ldpc {SMALL}",
        "sweep": "-m budget=smoke model=atoms estimator.width=4 snr_db=range(1)",
    },
} | {
    path.parent.name: json.loads(path.read_text())
    for path in sorted(FIXTURES.glob("*/commands.json"))
}
VERSIONS = {
    "format-1": "semcomm 0.1.0",
    "release-0.2": "semcomm 0.2.0",
    "release-0.3": "semcomm 0.3.0 (source 081c9906330f)",
    "release-0.4": "semcomm 0.4.0 (source 98f91e5b75e0)",
    "release-0.5": "semcomm 0.5.0 (source 042c8b2a7eb7)",
}
FOLDERS = [(release, name) for release, commands in COMMANDS.items() for name in commands]
UNFINISHED = [(release, name) for release, name in FOLDERS if name.endswith("unfinished")]
FINISHED = [folder for folder in FOLDERS if folder not in UNFINISHED]
LINKS = [
    (release, name) for release, name in FINISHED if "task=text" in COMMANDS[release][name].split()
]


@pytest.fixture(autouse=True)
def _copy(semcomm, release):
    shutil.copytree(FIXTURES / release, ".", dirs_exist_ok=True)


def values(folder, *metrics):
    results = read_results(Path(folder, "results.csv"))
    found = results.loc[results["metric"].isin(metrics), "value"].tolist()
    assert found
    return found


def stored(folder):
    """All but the tables and figures, which are drawn anew."""
    kinds = (".csv", ".yaml", ".safetensors", ".txt")
    files = [path for path in Path(folder).rglob("*") if path.suffix in kinds]
    return {path: path.read_bytes() for path in [*files, *Path(folder).rglob("run.json")]}


@pytest.mark.parametrize("release", COMMANDS)
def test_every_folder_is_covered(release):
    folders = {path.name for path in Path().iterdir() if path.is_dir()}
    assert folders - {"report", "__pycache__"} == set(COMMANDS[release])


@pytest.mark.parametrize(("release", "name"), FINISHED)
def test_a_finished_run_is_skipped_and_reported(semcomm, release, name):
    before, table = stored(name), Path(name, "table.md").read_text()
    Path(name, "table.md").unlink()
    code, _, err = semcomm(COMMANDS[release][name], f"out={name}")
    assert code == 0
    assert "already finished" in err
    assert "Running in" not in err
    assert stored(name) == before
    redrawn, origin = Path(name, "table.md").read_text().split("\nComputed by ")
    assert origin.startswith(VERSIONS[release])
    assert redrawn.partition("\n")[2] == table.partition("\n")[2].split("\nComputed by ")[0]


@pytest.mark.parametrize(("release", "name"), LINKS)
def test_a_link_scores_as_it_did_and_sends(semcomm, release, name):
    # From release 0.4 on, a run stores where its text was, and the fixtures have moved since.
    moved = ["data.path=minutes.txt"] * (release in ("release-0.4", "release-0.5"))
    command = f"task=evaluate run={name} eval.snr_db=3 eval.sentences=20 out=again"
    assert semcomm(command, *moved)[0] == 0
    scores = ("sentence_bleu1", "wer")
    assert values("again", *scores) == pytest.approx(values(name, *scores))
    line = Path("minutes.txt").read_text(encoding="utf-8").splitlines()[0]
    Path("line.txt").write_text(f"{line}\n", encoding="utf-8")
    code, out, err = semcomm(f"task=send run={name} input=line.txt snr_db=40 channel=awgn")
    assert f"{name} was computed by {VERSIONS[release]}" in err
    assert (code, len(out.splitlines())) == (0, 1)
    if name.startswith(("huffman", "lm_ldpc")):
        assert out.split()[1] == line.split()[1]


@pytest.mark.parametrize(("release", "name"), UNFINISHED)
def test_unfinished_training_resumes(semcomm, release, name):
    before = read_results(Path(name, "trace.csv")).dropna(subset="step")
    code, out, _ = semcomm(COMMANDS[release][name], f"out={name}")
    assert code == 0
    assert f"Computed by {VERSIONS[release]}, then {describe([this_semcomm()])}" in out
    assert "already finished" in semcomm(COMMANDS[release][name], f"out={name}")[2]
    after = read_results(Path(name, "trace.csv"))
    assert len(before.merge(after[["step", "metric"]])) == len(before)
    whole = name.removesuffix("-unfinished").replace("unfinished", "deepsc")
    metric = "sentence_bleu1" if "task=text" in COMMANDS[release][name] else "estimate"
    assert values(name, metric) == pytest.approx(values(whole, metric), abs=0.05)
    assert not list(Path(name).glob("resume*"))


@pytest.mark.parametrize(("release", "name"), [f for f in FOLDERS if f[1].endswith("sweep")])
def test_a_sweep_is_reported_and_extended(semcomm, release, name):
    assert semcomm(f"task=report run={name} out=copy")[0] == 0
    assert Path("copy/table.md").read_text().startswith(Path(name, "table.md").read_text())
    code, _, err = semcomm(COMMANDS[release][name].rpartition("=")[0] + f"=0,9 out={name}")
    assert (code, err.count("already finished"), err.count("Running in")) == (0, 1, 1)
    table = Path(name, "table.md").read_text()
    assert f"Computed by {VERSIONS[release]}: snr_db=0" in table
    assert f"Computed by {describe([this_semcomm()])}: snr_db=9" in table
    other = COMMANDS[release][name].rpartition("=")[0] + f"=1,2 model.count=7 out={name}"
    assert "model.count is 40 there, 7 here" in semcomm(other)[0]


@pytest.mark.parametrize("release", ["release-0.2"])
@pytest.mark.parametrize("change", ["train.learning_rate=0.5", "model.learning_rate=0.5"])
def test_a_renamed_key_still_tells_runs_apart(semcomm, release, change):
    code = semcomm(COMMANDS[release]["capacity-nit"], change, "out=capacity-nit")[0]
    assert f"different run ({change.partition('=')[0]} is" in code


@pytest.mark.parametrize("release", ["release-0.2"])
def test_a_key_that_is_new_since_counts_only_away_from_its_default(semcomm, release):
    command = f"{COMMANDS[release]['capacity-nit']} out=capacity-nit"
    assert "already finished" in semcomm(command, "eval.error_rate=0.001")[2]
    assert "eval.error_rate is not set there" in semcomm(command, "eval.error_rate=0.01")[0]


@pytest.mark.parametrize("release", ["release-0.2"])
def test_an_added_argument_makes_another_run(semcomm, release):
    command = f"{COMMANDS[release]['capacity-function']} out=capacity-function"
    assert "different run (channel.arguments" in semcomm(command, "+channel.arguments.level=1")[0]


@pytest.mark.parametrize("release", ["release-0.2"])
def test_stored_settings_stand_in_for_what_is_not_typed(semcomm, release):
    command = COMMANDS[release]["capacity-sweep"].replace("estimator.width=4", "")
    code, _, err = semcomm(f"{command},7 out=capacity-sweep")
    assert (code, err.count("already finished")) == (0, 2)
    added = RunFolder(Path("capacity-sweep/snr_db=7"))
    assert added.config["estimator"]["width"] == 4
    single = command.removeprefix("-m").replace("0,5", "7")
    assert "estimator.width is 4 there" in semcomm(single, f"out={added.path}")[0]
    code, _, err = semcomm("out=capacity-exact")
    assert (code, "already finished" in err) == (0, True)
    assert "keeps its stored settings: snr_db=3.0" in err


@pytest.mark.parametrize("release", ["release-0.2"])
@pytest.mark.parametrize(
    "typed", ["seed=1", "task=mi data.path=pairs.csv", "channel=awgn", "constraint.mean=1"]
)
def test_what_is_typed_must_agree_with_the_folder(semcomm, release, typed):
    assert "holds a different run" in semcomm(f"{typed} out=capacity-exact")[0]


@pytest.mark.parametrize("release", ["release-0.2"])
def test_a_key_that_has_been_removed_does_not_stop_a_folder(semcomm, release):
    for name in ("huffman_rs", "deepsc-unfinished"):
        path = Path(name, "config.yaml")
        path.write_text(path.read_text().replace("\nmodel:\n", "\nmodel:\n  removed: 3\n"))
        command = f"{COMMANDS[release][name]} out={name}"
        assert "unknown key model.removed" in semcomm(command, "model.removed=4")[0]
        assert semcomm(command)[0] == semcomm(command, "model.removed=3")[0] == 0
        assert open_link(name).send("The council signs.", 30).text


@pytest.mark.parametrize("release", ["release-0.2"])
def test_an_own_option_may_name_our_class_by_its_module(semcomm, release):
    option = Path("conf/channel/optical_peak.yaml")
    option.parent.mkdir(parents=True)
    text = "_target_: semcomm.channels.gaussian.Awgn\nsnr_sets: peak\nnonnegative: {}\n"
    command = f"{COMMANDS[release]['capacity-exact']} out=capacity-exact --config-dir"
    option.write_text(text.format("true"))
    assert "already finished" in semcomm(command, shutil.copytree("conf", "same"))[2]
    option.write_text(text.format("false"))
    assert "channel.nonnegative is True there" in semcomm(command, "conf")[0]
