import dataclasses
import inspect

import pytest
from hydra.utils import get_class

from semcomm.capacity.search import SearchSettings
from semcomm.cli.compose import plan_jobs
from semcomm.cli.help import options
from semcomm.text.training import TrainingSettings


def config(*overrides):
    return plan_jobs(list(overrides)).jobs[0].config


@pytest.mark.parametrize(
    "choice",
    [f"{group}={name}" for group in ("estimator", "model", "data") for name in options(group)],
)
def test_library_defaults_are_the_command_lines(choice):
    settings = dict(config(choice)[choice.partition("=")[0]])
    if settings:
        defaults = {
            name: parameter.default
            for base in reversed(get_class(settings.pop("_target_")).__mro__[:-1])
            for name, parameter in inspect.signature(base.__init__).parameters.items()
            if parameter.default is not parameter.empty
        }
        assert settings == {name: defaults[name] for name in settings}


def test_training_defaults_are_the_command_lines():
    capacity, text = config("task=capacity"), config("task=text", "estimator=mine")
    assert {**capacity.train, "samples": capacity.eval.samples} == dataclasses.asdict(
        SearchSettings()
    )
    stated = {**text.train, "snr_db": tuple(text.train.snr_db)}
    assert stated == dataclasses.asdict(TrainingSettings())


def test_the_papers_budget():
    capacity, text = config("budget=paper", "estimator=smile"), config("budget=paper", "task=text")
    assert (capacity.train.batch_size, capacity.train.clip, capacity.estimator.tau) == (
        256,
        0.2,
        0.2,
    )
    assert (
        capacity.train.learning_rate
        == capacity.model.learning_rate
        == text.train.learning_rate
        == 1e-4
    )
    assert (text.train.batch_size, text.names.data) == (256, "europarl")


def test_a_typed_value_narrows_a_preset():
    plan = plan_jobs(["experiment=table1", "snr_db=7"])
    assert [job.config.snr_db for job in plan.jobs] == [7] * 5
    assert plan.keys == ["estimator", "snr_db"]


@pytest.mark.parametrize("name", options("experiment"))
def test_every_experiment_composes(name):
    assert plan_jobs([f"experiment={name}", "budget=smoke", "seed=0"]).jobs
