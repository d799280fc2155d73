"""A folder or a sweep answers only for its own settings, inputs and user's code."""

import os
import shutil
from pathlib import Path

import pytest

from semcomm import open_link
from semcomm.cli import jobs
from semcomm.errors import UserError, exit_as_failure
from semcomm.runs import version
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import read_results
from semcomm.runs.sweep import require_current

SHORT = "budget=smoke train.steps=2 train.warm_up_steps=2 train.settle_steps=2 eval.samples=512"
FUNCTION = f"{SHORT} channel=function model=atoms eval.upper_estimate=false constraint.peak=2"
LAB = f"{FUNCTION} channel.target=lab.sim.link"
EXACT = "estimator=exact channel=mimo"
TEXT = "task=text budget=smoke data=files train.steps=2 eval.sentences=8 eval.snr_db=9"
PROJECT = {
    "lab/__init__.py": "",
    "lab/near.py": "GAIN = 1\n",
    "lab/offset.txt": "0\n",
    "helper.py": "import deeper\n",
    "deeper.py": "",
    "lazy.py": "",
    "by_name.py": "",
    "unused.py": "",
    "cached.txt": "1\n",
    "a.txt": "1\n",
    "b.txt": "2\n",
    "other.py": """
import unused
open("b.txt").close()
link = lambda x, rng: x + rng.normal(size=x.shape)
""",
    "lab/sim.py": """
import functools, importlib, pathlib, sys
import numpy as np
import helper
from . import near

OFFSET = float((pathlib.Path(__file__).parent / "offset.txt").read_text())

@functools.cache
def gain():
    return np.loadtxt("cached.txt")

def link(x, rng, table="a.txt", saturation=9.0):
    import lazy
    importlib.import_module("by" + "_name")
    with open("log.txt", "a") as log:
        log.write("called\\n")
    open("log.txt").close()
    if saturation == 0:
        sys.exit(0)
    return (gain() * np.loadtxt(table) * x).clip(-saturation, saturation) + rng.normal(size=x.shape)
""",
}
INPUTS = {"lab/sim.py", "lab/__init__.py", "lab/near.py", "lab/offset.txt", "helper.py"}
INPUTS |= {"deeper.py", "lazy.py", "by_name.py", "cached.txt", "a.txt"}


@pytest.fixture
def project(semcomm):
    Path("project/lab").mkdir(parents=True)
    os.chdir("project")
    for name, content in PROJECT.items():
        Path(name).write_text(content)


def files_of(folder):
    listed = RunFolder(Path(folder)).record["user_files"].values()
    return {os.path.relpath(file["path"]) for file in listed}


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def test_an_added_or_removed_argument_makes_another_run(semcomm, project):
    added = "+channel.arguments.saturation=0.3"
    assert semcomm(LAB, "out=plain")[0] == semcomm(LAB, added, "out=added")[0] == 0
    before = snapshot(".")
    assert "different run (channel.arguments is {} there" in semcomm(LAB, added, "out=plain")[0]
    assert "different run (channel.arguments" in semcomm(LAB, "out=added")[0]
    assert snapshot(".") == before
    assert "already finished" in semcomm(LAB, added, "out=added", "checkpoint_seconds=1")[2]


def test_every_file_that_the_simulator_ran_on_counts(semcomm, project, forget_modules):
    assert semcomm(LAB, "out=run")[0] == 0
    assert files_of("run") == INPUTS
    forget_modules()
    shutil.copytree(".", "../copy")
    os.chdir("../copy")
    Path("unused.py").write_text("edited = True\n")
    for name in INPUTS:
        Path(name).write_text(PROJECT[name] + "\n")
        assert f"{Path(name).resolve()} has changed" in semcomm(LAB, "out=run")[0]
        Path(name).write_text(PROJECT[name])
    assert "already finished" in semcomm(LAB, "out=run")[2]
    shutil.rmtree("../project")
    assert "already finished" in semcomm(LAB, "out=run")[2]
    Path("cached.txt").unlink()
    assert "cached.txt has changed" in semcomm(LAB, "out=run")[0]


def test_a_jobs_files_do_not_depend_on_the_jobs_before_it(semcomm, project):
    assert semcomm(FUNCTION, "channel.target=other.link", "out=other")[0] == 0
    assert files_of("other") == {"other.py", "unused.py", "b.txt"}
    assert semcomm(LAB, "-m", "+channel.arguments.table=b.txt,a.txt", "out=sweep")[0] == 0
    assert files_of("sweep/channel.arguments.table=a.txt") == INPUTS
    assert files_of("sweep/channel.arguments.table=b.txt") == INPUTS - {"a.txt"} | {"b.txt"}


def test_a_sweep_takes_new_values_and_nothing_else(semcomm):
    sweep = f"-m {EXACT} out=sweep channel.matrix=[[1,0],[0,2]]"
    assert semcomm(sweep, "snr_db=0,1")[0] == 0
    before = snapshot("sweep")
    for change in ("channel.matrix=[[1,0],[0,3]]", "seed=1", "unit=bits"):
        key = change.partition("=")[0]
        assert f"different run ({key} is" in semcomm(sweep, "snr_db=2,3", change)[0]
    assert snapshot("sweep") == before
    assert semcomm(sweep, "snr_db=2,3")[0] == 0
    assert set(read_results(Path("sweep/results.csv"))["snr_db"]) == {0, 1, 2, 3}


def test_a_sweep_over_groups_lists_or_cases_grows(semcomm):
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/lines.yaml").write_text(
        "# @package _global_\ncases:\n  a: channel=awgn snr_db=0,1\n  b: channel=mimo snr_db=2,3\n"
    )
    for number, (first, second) in enumerate(
        [
            ("channel=awgn,mimo", "channel=rayleigh,rician"),
            (f"{EXACT} channel.matrix=[[1]],[[2]]", f"{EXACT} channel.matrix=[[3]],[[1,2]]"),
            ("-cd conf experiment=lines case=a", "-cd conf experiment=lines case=b"),
        ]
    ):
        sweep = f"-m estimator=exact out=sweep{number}"
        assert semcomm(f"{sweep} {first}")[0] == 0
        assert "different run (seed" in semcomm(f"{sweep} {second} seed=1")[0]
        assert semcomm(f"{sweep} {second}")[0] == 0


def test_a_sweep_refuses_new_values_once_its_inputs_or_code_have_changed(semcomm, project):
    Path("m.csv").write_text("0.9,0.1\n0.1,0.9\n")
    for command, name, content in [
        ("-m channel=matrix channel.path=m.csv out=matrix", "m.csv", "0.8,0.2\n0.1,0.9\n"),
        (f"-m {LAB} out=function", "deeper.py", "edited = True\n"),
    ]:
        assert semcomm(command, "seed=range(1)")[0] == 0
        Path(name).write_text(content)
        assert "has changed" in semcomm(command, "seed=1,2")[0]


def test_jobs_that_still_wait_bind_their_sweep(semcomm, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "run_sweep_job", lambda job: None)
        semcomm(f"-m {EXACT} snr_db=0,1 out=sweep")
    assert "different run (seed" in semcomm(f"-m {EXACT} snr_db=2,3 seed=1 out=sweep")[0]
    assert semcomm(f"-m {EXACT} snr_db=0,1 out=sweep")[0] == 0


def test_data_that_changes_in_mid_sweep_gives_no_table(semcomm, project, monkeypatch):
    def edit_first(job, run=jobs.run_sweep_job):
        Path("a.txt").write_text(f"{job.config.seed + 10}\n")
        run(job)

    monkeypatch.setattr(jobs, "run_sweep_job", edit_first)
    assert "a.txt changed while the jobs" in semcomm(f"-m {LAB} seed=0,1 out=sweep")[0]
    assert not Path("sweep/table.md").exists()


def test_what_a_simulators_own_program_writes_is_no_input(semcomm):
    Path("wrapper.py").write_text(
        "import os\n"
        "def link(x, rng):\n"
        "    os.system(f'echo {rng.normal()} > reply.txt')\n"
        "    return x + float(open('reply.txt').read()) + rng.normal(size=x.shape)\n"
    )
    assert semcomm(f"-m {FUNCTION} channel.target=wrapper.link seed=0,1 out=sweep")[0] == 0
    assert files_of("sweep/seed=1") == {"wrapper.py"}


def test_a_job_that_exits_fails_and_the_sweep_goes_on(semcomm, project):
    code, _, err = semcomm(f"-m {LAB} +channel.arguments.saturation=0,1 out=sweep")
    assert "1 of 2 jobs failed: channel.arguments.saturation=0" in code
    assert "sys.exit(0)" in err
    assert read_results(Path("sweep/results.csv")).query("metric == 'estimate'")["value"].count()
    assert "sys.exit(0)" in semcomm(LAB, "+channel.arguments.saturation=0")[0]
    Path("script.py").write_text("raise SystemExit\n")
    assert "script.py called sys.exit" in semcomm("channel._target_=script.Link")[0]


def test_a_requeued_job_still_exits():
    environment = pytest.importorskip("submitit.core.job_environment")
    handler = environment.SignalHandler(None, None, None)
    with pytest.raises(SystemExit), exit_as_failure():
        handler._exit()


def test_a_links_class_and_weights_count(semcomm, text_file, forget_modules, capfd):
    source = "from semcomm.text.models import DeepSC\n\nclass Mine(DeepSC):\n    pass\n"
    Path("own.py").write_text(source)
    train = f"{TEXT} data.path={text_file} model._target_=own.Mine model.width=8 estimator=none"
    evaluate = "task=evaluate run=link eval.sentences=8 eval.snr_db=9"
    assert semcomm(train, "out=link")[0] == 0
    code, _, err = semcomm(evaluate, "out=scored")
    assert (code, "has changed" in err) == (0, False)

    Path("own.py").write_text(source + "    edited = True\n")
    forget_modules()
    assert "own.py has changed" in semcomm(train, "out=link")[0]
    assert "own.py has changed" in semcomm(evaluate, "out=scored")[0]
    assert "own.py has changed since link was trained" in semcomm(evaluate)[2]
    open_link("link")
    assert "own.py has changed since link was trained" in capfd.readouterr().err

    Path("own.py").write_text(source)
    forget_modules()
    shutil.rmtree("link")
    assert semcomm(train, "seed=1", "out=link")[0] == 0
    assert "link_hash" in semcomm(evaluate, "out=scored")[0]


def test_only_what_todays_code_computed_is_current(semcomm, monkeypatch):
    sweep = f"-m {EXACT} snr_db=0,1 out=sweep"
    assert "Computed by" not in semcomm(sweep)[1]
    require_current(Path("sweep"))
    source = version.this_semcomm()["source"]
    with monkeypatch.context() as patch:
        patch.setattr(version, "fingerprint", lambda paths: "edited")
        version.this_semcomm.cache_clear()
        code, out, err = semcomm(sweep)
        with pytest.raises(UserError, match=r"another version: .*delete sweep and run it again"):
            require_current(Path("sweep"))
    version.this_semcomm.cache_clear()
    assert (code, err.count("already finished")) == (0, 2)
    assert f"(source {source})" in out
    shutil.rmtree("sweep/snr_db=1")
    with pytest.raises(UserError, match="isn't finished"):
        require_current(Path("sweep"))
