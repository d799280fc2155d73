"""What a CPU can show of behaviour on a GPU: placement, no waiting, and steps fit for replay."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from semcomm.cli import launchers
from semcomm.compute.replay import Replay
from semcomm.randomness import Rng

SEARCH = "budget=smoke train.steps=4 train.warm_up_steps=2 train.settle_steps=2 eval.samples=512"
TEXT = "task=text budget=smoke data=files train.steps=3 eval.sentences=8 eval.snr_db=9"
NEURAL = ["mine", "smile", "infonce", "nwj", "tuba", "js", "classifier", "dine", "chi2"]
WAITS = {"_local_scalar_dense", "nonzero", "masked_select", "lift_fresh", "_linalg_check_errors"}


class Waits(TorchDispatchMode):
    """Operations that copy to or from the host."""

    def __init__(self):
        super().__init__()
        self.found = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name = operation.overloadpacket.__name__
        masks = name.startswith("index") and isinstance(args[1], list)
        if name in WAITS or (
            masks and any(i is not None and i.dtype == torch.bool for i in args[1])
        ):
            self.found.add(name)
        return operation(*args, **kwargs or {})


def addresses(state):
    if isinstance(state, dict):
        return [a for key, part in state.items() if "rng" not in str(key) for a in addresses(part)]
    return [state.data_ptr()] if isinstance(state, torch.Tensor) else []


@pytest.fixture
def watched_steps(monkeypatch):
    """Any tensor that a step makes without naming its device lands on `meta`, and fails."""
    steps = []

    def watch(self, step, *arguments):
        state = getattr(step, "__self__", None)
        parts = state.parts() if state else {}
        before = addresses({name: part.state_dict() for name, part in parts.items()})
        with torch.device("meta"), Waits() as waits:
            results = step(*arguments)
        assert not waits.found
        assert addresses({name: part.state_dict() for name, part in parts.items()}) == before
        assert not any(result.requires_grad or result.is_meta for result in results)
        steps.append(step)
        return results

    def start(self, streams, wanted=True):
        assert wanted, "a part of the package doesn't set `replayable`"

    monkeypatch.setattr(Replay, "__init__", start)
    monkeypatch.setattr(Replay, "__call__", watch)
    return steps


@pytest.mark.parametrize(
    "command",
    [
        *(f"{SEARCH} estimator={name}" for name in [*NEURAL, "dine_lstm", "likelihood"]),
        *(f"{SEARCH} channel={name}" for name in ("rician", "mimo", "rayleigh_noncoherent")),
        f"{SEARCH} channel=ma1 channel.feedback=true",
        f"{SEARCH} channel=poisson constraint.mean=2 constraint.peak=5 model=atoms",
        f"{SEARCH} channel=measured channel.path=pairs.npz channel.steps=5 model.steps=2",
        f"{SEARCH} channel=measured channel.path=pairs.npz channel.steps=5 channel.model=gan",
        "task=mi estimator=mine data.path=pairs.npz train.steps=3",
        *(f"{TEXT} model={name}" for name in ("deepsc", "bilstm_jscc", "lm_jscc")),
        f"{TEXT} estimator=mine channel.coherence=symbol",
    ],
)
def test_training_steps_stay_on_their_device(semcomm, watched_steps, text_file, command):
    x = np.random.default_rng(0).normal(size=(2, 500))
    np.savez("pairs.npz", x=x[0], y=x.sum(0))
    corpus = [f"data.path={text_file}"] if command.startswith(TEXT) else []
    assert semcomm(command, "device=cpu", *corpus)[0] == 0
    assert watched_steps


def test_the_watch_notices_a_wait_and_a_stray_tensor(watched_steps):
    with pytest.raises(AssertionError):
        Replay([Rng(0)])(lambda x: (x * x.sum().item(),), torch.ones(2))
    with pytest.raises(RuntimeError, match="device"):
        Replay([Rng(0)])(lambda x: (x + torch.ones(2),), torch.ones(2))


def test_a_stream_saved_on_another_kind_of_device_opens():
    first, second = Rng(0), Rng(1)
    for rng in (first, second):
        rng.load_state_dict([torch.arange(16, dtype=torch.uint8)])  # the size of CUDA's state
    assert torch.equal(first.normal(3), second.normal(3))


def test_joblib_jobs_each_hold_their_own_gpu(monkeypatch, tmp_path):
    monkeypatch.setattr(launchers, "usable_gpus", lambda: 2)
    with launchers.worker_device("auto", tmp_path) as first:
        with launchers.worker_device("auto", tmp_path) as second:
            assert (first, second) == ("cuda:0", "cuda:1")
        with launchers.worker_device("auto", tmp_path) as third:
            assert third == "cuda:1"
