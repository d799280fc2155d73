from pathlib import Path

import pytest

from semcomm import errors
from semcomm.runs.results import read_results


def test_without_the_extra_it_says_what_to_install(semcomm, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    assert "pip install '.[tensorboard]'" in semcomm("tensorboard=true")[0]


def test_events_hold_the_trace(semcomm):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    assert semcomm("budget=smoke tensorboard=true out=run")[0] == 0
    scalars = events.EventAccumulator("run/tensorboard").Reload().Scalars("training_value/seed 0")
    trace = read_results(Path("run/trace.csv"))
    assert [event.step for event in scalars] == trace["step"].tolist()
    assert [event.value for event in scalars] == pytest.approx(trace["value"].tolist())
