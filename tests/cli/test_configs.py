from pathlib import Path

import pytest
import yaml

from semcomm import parts
from semcomm.cli.catalogue import Catalogue
from semcomm.cli.compose import plan_jobs
from semcomm.resolver.request import PARTS

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture(scope="module")
def preset_command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conf")
    (folder / "experiment").mkdir()
    (folder / "experiment" / "preset.yaml").write_text(
        "# @package _global_\ndefaults: [override /task: text]\n"
        "model: {width: 64, heads: 4}\ntrain: {steps: 300}\n"
        "hydra: {sweeper: {params: {channel: 'rayleigh,awgn', symbols_per_word: 4}}}\n"
        "cases: {learned: model=deepsc, coded: 'model=huffman_rs symbols_per_word=5,8'}\n"
    )
    return ["--config-dir", str(folder), "experiment=preset"]


def config(*overrides):
    return plan_jobs(list(overrides)).jobs[0].config


@pytest.mark.parametrize("group", PARTS)
def test_no_options_file_repeats_a_default(group):
    for name in parts.options(group):
        keys = parts.option_file(group, name)
        if keys:
            arguments = parts.parameters(parts.locate(group, keys.pop("_target_")))
            assert all(arguments[key].default != value for key, value in keys.items()), name


@pytest.mark.parametrize("budget", parts.options("budget"))
def test_a_budget_names_real_options_and_keys(budget):
    for choice, overrides in Catalogue().option("budget", budget).items():
        group, name = choice.split("=")
        target = parts.locate(group, parts.option_file(group, name)["_target_"])
        owners = target.sections if group == "task" else {group: target}
        for owner, _, key in (text.partition(".") for text in overrides):
            if key:
                assert key in parts.parameters(owners[owner]), choice
            elif owner in PARTS:
                assert overrides[owner] in parts.options(owner), choice
            else:
                assert target.takes(owner), choice


def test_the_papers_budget():
    capacity, text = config("budget=paper", "estimator=smile"), config("budget=paper", "task=text")
    assert (capacity.train.batch_size, capacity.train.clip) == (256, 0.2)
    assert capacity.estimator.tau == 0.2
    assert capacity.train.learning_rate == capacity.model.learning_rate == 1e-4
    assert (text.train.batch_size, text.train.learning_rate) == (256, 1e-4)
    assert text.names.data == "europarl"


def test_typed_keys_beat_a_preset_which_beats_a_budget_which_beats_a_part(preset_command):
    assert config("task=text", "model=lm_jscc").train.steps == 3000
    assert config("task=text", "model=lm_jscc", "budget=smoke").train.steps == 60
    preset = config(*preset_command, "budget=smoke", "model.heads=8")
    assert (preset.train.steps, preset.model.width) == (300, 64)
    assert (preset.train.batch_size, preset.model.heads) == (32, 8)


def test_a_part_has_other_defaults_in_another_task():
    assert config("estimator=classifier").estimator.critic == "mlp"
    assert config("task=text").estimator.critic == "conv"
    assert config("task=text", "estimator.critic=mlp").estimator.critic == "mlp"


def test_a_typed_value_narrows_a_preset_and_its_cases(preset_command):
    plan = plan_jobs(["experiment=table1", "snr_db=7"])
    assert [job.config.snr_db for job in plan.jobs] == [7] * 5
    assert plan.keys == ["estimator", "snr_db"]
    line = [*preset_command, "case=coded", "channel=awgn"]
    assert [job.config.symbols_per_word for job in plan_jobs(line).jobs] == [5, 8]
    assert len(plan_jobs([*line, "symbols_per_word=6"]).jobs) == 1


def test_a_config_is_frozen():
    with pytest.raises(Exception, match="read-only"):
        config().train.steps = 3


def test_cfg_job_shows_what_runs(semcomm):
    command = (
        "budget=smoke channel=function channel.target=semcomm.examples.simulators.gaussian "
        "channel.input_dim=2 constraint.power=2 train.steps=2 out=run"
    )
    shown = yaml.safe_load(semcomm(command, "--cfg", "job")[1])
    assert not Path("run").exists()
    assert semcomm(command)[0] == 0
    stored = yaml.safe_load(Path("run/config.yaml").read_text())
    assert shown["names"]["model"] == "nit"
    assert shown == {key: stored[key] for key in shown}
    assert all(stored[key] is None for key in stored.keys() - shown.keys())


def test_cfg_job_lists_the_keys_of_an_incomplete_command(semcomm):
    code, out, _ = semcomm("channel=function --cfg job")
    assert (code, yaml.safe_load(out)["channel"]["input_dim"]) == (0, 1)


def test_a_users_own_experiment_budget_and_class(semcomm):
    files = {
        "lab_channel.py": "from semcomm.channels import Awgn\n"
        "class Mine(Awgn):\n    def __init__(self, gain=2.0, **rest): "
        "super().__init__(snr_sets='peak', **rest)\n",
        "conf/channel/mine.yaml": "_target_: lab_channel.Mine\n",
        "conf/budget/tiny.yaml": "task=capacity: {train.steps: 2, train.batch_size: 8}\n",
        "conf/experiment/mine.yaml": "# @package _global_\n"
        "defaults: [override /channel: mine, override /estimator: nwj]\ntrain: {steps: 7}\n"
        "hydra: {mode: MULTIRUN, sweeper: {params: {channel.gain: '1,3'}}}\n",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    jobs = plan_jobs(["--config-dir", "conf", "experiment=mine", "budget=tiny"]).jobs
    assert [job.config.channel.gain for job in jobs] == [1, 3]
    first = jobs[0].config
    assert (first.train.steps, first.train.batch_size, first.names.estimator) == (7, 8, "nwj")
    assert jobs[0].make_task().build("channel").snr_sets == "peak"


def test_a_users_file_wins_over_ours_of_the_same_name(semcomm):
    files = {
        "conf/config.yaml": "their_project: 1\n",
        "conf/model/per_word.yaml": "_target_: own_links.PerWord\n",
        "conf/experiment/radio.yaml": "# @package _global_\n"
        "defaults: [override /task: text, override /model: per_word]\nseed: 5\n",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    (job,) = plan_jobs(["--config-dir", "conf", "experiment=radio"]).jobs
    assert (job.config.model["_target_"], job.config.seed) == ("own_links.PerWord", 5)


@pytest.mark.parametrize("name", parts.options("experiment"))
def test_every_experiment_composes(name, monkeypatch):
    fixtures = Path(__file__).parents[1] / "fixtures" / "release-0.2"
    pairs = fixtures / "pairs.csv"
    monkeypatch.chdir(fixtures)  # where its links find their corpus
    experiment = Catalogue().experiment(name)
    on_pilots = [case for case, line in experiment.cases.items() if "channel.path" in line]
    others = [case for case in experiment.cases if case not in on_pilots]
    lines = [[]]
    if on_pilots:
        lines = [[f"case={','.join(on_pilots)}", f"channel.path={pairs}"]]
        lines.append([f"case={','.join(others)}"])
    elif experiment.settings.get("task") == "mi":
        lines = [[f"data.path={pairs}"]]
    elif "task=evaluate" in f"task={experiment.settings.get('task')} {experiment.cases}":
        lines = [[f"run={fixtures / 'lm_jscc'}"]]
    for line in lines:
        assert plan_jobs([f"experiment={name}", "seed=0", *line]).jobs
