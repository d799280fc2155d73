"""A public call gives the same numbers in any state of its caller, and leaves that state."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import numpy as np
import pytest
import torch

import semcomm
from semcomm.randomness import seeded_globals
from semcomm.runs.device import library_call

SHORT = {"steps": 3, "warm_up_steps": 2, "settle_steps": 2, "batch_size": 32}
X, NOISE = np.random.default_rng(0).normal(size=(2, 300))
SYMBOLS = np.random.default_rng(1).choice([-1.0, 1.0], 600)
RECEIVED = SYMBOLS + np.random.default_rng(2).normal(size=600)


@contextmanager
def float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


MODES = {
    "no_grad": torch.no_grad,
    "inference_mode": torch.inference_mode,
    "float64": float64,
    "meta": lambda: torch.device("meta"),
    "autocast": lambda: torch.autocast("cpu"),
    "errstate": lambda: np.errstate(all="raise"),
}


def state():
    generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
    modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled(), np.geterr()
    defaults = torch.get_default_dtype(), torch.get_default_device()
    return generators, random.getstate(), np.random.get_state()[2], modes, defaults


def capacity(channel, seed=0):
    keys = {"model": "nit", "estimator": "mine", "evaluation": {"samples": 256}, "device": "cpu"}
    return semcomm.channel_capacity(channel, power=2, seed=seed, train=SHORT, **keys).value


CALLS = {
    "capacity": lambda: capacity(semcomm.Mimo([[1.0, 0.5], [0.2, 0.8]])),
    "mi": lambda: semcomm.mutual_information(X, X + NOISE, estimator="ksg").value,
    "rate": lambda: semcomm.information_rate(SYMBOLS, RECEIVED).value,
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_ignores_and_keeps_the_callers_modes(name):
    found = set()
    for mode in (nullcontext, *MODES.values()):
        with mode():
            before = state()
            found.add(CALLS[name]())
            assert state() == before
    assert len(found) == 1


@pytest.mark.parametrize("mode", MODES)
def test_autograd_works_within_a_call(mode):
    with MODES[mode](), library_call():
        weight = torch.ones(2, 2, requires_grad=True)
        (gradient,) = torch.autograd.grad(total := (weight @ weight).sum(), weight)
    assert (total.dtype, gradient.tolist()) == (torch.float32, [[4, 4], [4, 4]])


def test_threads_get_the_numbers_of_a_serial_run():
    def simulator(x):
        time.sleep(0.001)  # lets the other thread run between the seeding and the draw
        return x + np.random.normal(size=x.shape)

    def draw(seed):
        with seeded_globals(seed):
            return simulator(np.zeros(1))[0]

    for work in (
        draw,
        lambda seed: capacity(semcomm.FunctionChannel(simulator, memory=False), seed),
    ):
        before, serial = state(), [work(seed) for seed in (0, 1)]
        with ThreadPoolExecutor(2) as pool:
            assert list(pool.map(work, (0, 1))) == serial
        assert state() == before
