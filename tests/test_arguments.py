"""Python refuses what the command line refuses, and resolves defaults as it does."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
import pytest

import semcomm
from semcomm import UserError, parts
from semcomm.arguments import Range, arguments_of, checked, parameters
from semcomm.channels import Channel
from semcomm.cli.compose import plan_jobs
from semcomm.jobs.running import run_job
from semcomm.reports import writing
from semcomm.resolver import Group, Keys
from semcomm.resolver.request import PARTS


@dataclass(frozen=True)
class Schedule(parts.Checked):
    steps: Annotated[int, Range(1, 100)] = 10
    shape: Literal["flat", "cosine"] = "flat"
    path: str | None = None


class Amplifier(parts.Part):
    def __init__(self, gain: Annotated[float, Range(0, 9)] = 1.0, coherence: int | str = "all"):
        self.gain, self.coherence = gain, coherence

    def defaults(self, task):
        return {"train": None} if self.gain == 0 else {"train.steps": 50}


class LabKeys(Keys):
    task = "lab"
    groups: ClassVar = {"channel": Group(Channel, "rician"), "model": Group(Amplifier)}
    sections: ClassVar = {"train": Schedule}


def classes():
    files = [parts.option_file(group, name) for group in PARTS for name in parts.options(group)]
    tasks = [parts.option_file("task", name) for name in parts.options("task")]
    found = [parts.locate("", keys["_target_"]) for keys in files if keys]
    found += [s for keys in tasks for s in parts.locate("", keys["_target_"]).sections.values()]
    return list(dict.fromkeys(found))


@pytest.mark.parametrize("kind", classes(), ids=lambda kind: kind.__name__)
def test_every_part_and_section_refuses_numbers_out_of_range(kind):
    assert issubclass(kind, parts.Checked)
    listed = parameters(kind)
    needed = {name: None for name, p in listed.items() if p.default is p.empty}
    needed |= {"channel": semcomm.Rician()} if "channel" in needed else {}
    for name, p in listed.items():
        for limits in getattr(p.annotation, "__metadata__", ()):
            if isinstance(limits, Range):
                with pytest.raises(UserError, match=name):
                    kind(**needed | {name: limits.low - 1})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: semcomm.GilbertElliott(flips=(2, 50)), "flips is 2"),
        (lambda: semcomm.GilbertElliott(flips=np.array([0.1, 5])), "flips is 5"),
        (lambda: semcomm.Smile(-1), "Smile: tau is -1"),
        (lambda: semcomm.Smile(width=2.5), "width=2.5: it must be a whole number"),
        (lambda: semcomm.Awgn(nonnegative="no"), "true or false"),
        (lambda: semcomm.Ideal("awgn"), "instance of Channel"),
        (lambda: Amplifier(gain=True), "must be a number"),
        (lambda: Amplifier(gain=float("nan")), "must be a number"),
        (lambda: Amplifier(coherence=2.5), "a whole number, or text"),
        (lambda: Schedule(shape="steep"), "choose flat, cosine"),
        (lambda: Schedule(steps=None), "whole number"),
    ],
)
def test_a_wrong_argument_is_named(make, message):
    with pytest.raises(UserError, match=message):
        make()


def test_arguments_are_converted():
    found = arguments_of(Schedule(np.int64(3), path=Path("a"))) | vars(Amplifier(2, 1e3))
    types = {name: type(found[name]) for name in ("steps", "path", "gain", "coherence")}
    assert types == {"steps": int, "path": str, "gain": float, "coherence": int}


def test_a_function_checks_its_arguments():
    @checked
    def count(trials: parts.Trials = 1):
        return range(trials)

    assert len(count(2.0)) == 2
    with pytest.raises(UserError, match="count: trials is 0"):
        count(trials=0)


def test_a_call_beats_a_parts_preference_which_beats_the_default():
    assert LabKeys.choose()["train"].steps == 10
    assert LabKeys.choose(model=Amplifier())["train"].steps == 50
    assert LabKeys.choose(model=Amplifier(), train={"steps": 7})["train"].steps == 7
    assert LabKeys.choose(model=Amplifier(), train=Schedule())["train"].steps == 10
    assert LabKeys.choose(model=Amplifier(0))["train"] is None
    assert (LabKeys.choose()["channel"].k, LabKeys.choose(**{"channel.k": 3})["channel"].k) == (
        1,
        3,
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"train": {"stepz": 3}}, "did you mean train.steps"),
        ({"model": Amplifier(0), "train": {"stepz": 3}}, "did you mean train.steps"),
        ({"model": Amplifier(0), "train": {"steps": 3}}, "no use for train.steps=3"),
        ({"model": Amplifier(), "model.gain": 3}, "give it to its constructor"),
        ({"train": {"steps": 0}}, "train.steps is 0"),
        ({"train": 5}, "a dict of keys"),
        ({"channel": Amplifier()}, "doesn't fit"),
        ({"channel": "awgm"}, "no option"),
    ],
)
def test_a_call_is_refused_as_a_command_is(given, message):
    with pytest.raises(UserError, match=message):
        LabKeys.choose(**given)


def test_the_public_calls_refuse_an_unknown_key():
    for call in (
        lambda train: semcomm.channel_capacity("awgn_complex", model="qam", train=train),
        lambda train: semcomm.train_link("deepsc", train=train),
    ):
        with pytest.raises(UserError, match=r"unknown key train\.stepz"):
            call({"stepz": 3})


def test_a_job_from_python_is_the_commands(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "FIGURES", {})
    out = tmp_path / "run"
    folder = run_job({"channel": semcomm.Rician(k=4), "estimator": "exact", "out": out})
    (job,) = plan_jobs(["channel=rician", "channel.k=4", "estimator=exact", f"out={out}"]).jobs
    assert folder.is_finished
    assert folder.config == job.settings
    with pytest.raises(UserError, match=r"config\.yaml can't hold"):
        run_job({"channel": semcomm.FunctionChannel(lambda x: x), "constraint": {"peak": 1}})
