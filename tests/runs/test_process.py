"""Devices, precision and CUDA graphs against stand-ins for a GPU, and the process's settings."""

import platform
import subprocess
import sys
from unittest.mock import MagicMock

import pytest
import torch
from torch.torch_version import TorchVersion

from semcomm.channels import Awgn
from semcomm.compute.adam import Adam
from semcomm.compute.products import fast_products, float32_products
from semcomm.compute.replay import Replay, can_replay
from semcomm.errors import UserError
from semcomm.randomness import Rng
from semcomm.runs.device import select_device

SCRIPT = """
import platform, resource, sys, torch
from semcomm.compute.adam import Adam
from semcomm.compute.products import fast_products
from semcomm.runs.device import library_call, tune_process

def flushed():
    return float((torch.full((2**20,), 1e-30) * 1e-10).view(torch.int32).eq(0).float().mean())

def keeps_memory():
    for _ in range(6):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        torch.ones(2**24)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 16

torch.set_num_threads(2)
held = []
for _ in range(2):  # before torch has started its threads, and after
    with library_call():
        with library_call():
            pass
        print(flushed(), keeps_memory())
    # glibc reuses gaps in its heap under any settings, so fill those that the call has left.
    held += [torch.empty(2**24) for _ in range(8)]
    print(flushed(), keeps_memory())
tune_process()
with library_call():
    pass
print(flushed(), keeps_memory())

weight = torch.ones(2, requires_grad=True)
Adam([([weight], 0.1)], (0.9, 0.99)).step([torch.ones(2)])
assert "torch._dynamo" not in sys.modules

products = torch.backends.cuda.matmul
with fast_products(torch.device("cpu")):
    assert products.fp32_precision == "tf32"
assert not products.allow_tf32
for owner, precision in [(torch.backends, "tf32"), (torch.backends, "ieee"), (products, "tf32")]:
    owner.fp32_precision = precision
    with fast_products(torch.device("cpu")):
        assert products.fp32_precision == precision
    assert products.fp32_precision == precision
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it watches glibc's allocator")
def test_a_call_is_tuned_on_every_thread_and_leaves_the_process_as_it_was():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == ["1.0 True", "0.0 False"] * 2 + ["1.0 True"]


def test_an_error_restores_the_precision():
    with pytest.raises(KeyError), fast_products(torch.device("cpu")):
        raise KeyError
    assert torch.backends.cuda.matmul.fp32_precision == "none"
    assert torch.backends.mkldnn.matmul.fp32_precision == "none"


def test_the_faster_products_of_a_cpu_keep_float32():
    a, b = torch.randn(2, 512, 512, generator=torch.Generator().manual_seed(0))
    with float32_products(torch.device("cpu")):
        product = a @ b
    assert (product - a.double() @ b.double()).abs().max() < 1e-3  # bfloat16 errs by 0.2


@pytest.mark.parametrize("driver_works", [False, True])
def test_only_a_gpu_that_the_driver_can_use_is_taken(monkeypatch, driver_works):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: driver_works)
    assert select_device("auto").type == ("cuda" if driver_works else "cpu")
    with pytest.raises(UserError, match=f"can use {int(driver_works)} GPUs"):
        select_device("cuda:1" if driver_works else "cuda")


@pytest.mark.parametrize(
    ("version", "registered"),
    [("2.11.0", 2), ("2.13.0+cu130", 2), ("2.14.0a0+4fdf77b", 0), ("2.14.1", 0), ("3.0.0", 0)],
)
def test_generators_are_registered_only_where_torch_needs_it(monkeypatch, version, registered):
    rng, cuda = Rng([0, 1]), MagicMock()
    rng.generators = [MagicMock(device=torch.device("cuda")) for _ in rng.generators]
    monkeypatch.setattr(torch, "cuda", cuda)
    monkeypatch.setattr(torch, "__version__", TorchVersion(version))
    replay, step = Replay([rng]), lambda x: (2 * x,)
    for _ in range(3):
        replay(step, torch.ones(2))
    graph = cuda.CUDAGraph.return_value
    assert (graph.register_generator_state.call_count, graph.replay.call_count) == (registered, 2)


def test_a_subclass_is_replayed_only_if_it_says_so_itself():
    class Quiet(Awgn):
        __module__ = "semcomm.channels"

    class Willing(Awgn):
        replayable = True

    assert can_replay(Awgn(), Willing(), None)
    assert not can_replay(Awgn(), Quiet())


def test_adam_steps_as_torchs_class_does_and_leaves_frozen_parameters():
    """It guards the call of torch's functional form, which torch may change."""
    first = torch.randn(3, 5, generator=torch.Generator().manual_seed(0))
    ours, theirs, frozen = first.clone().requires_grad_(), first.clone().requires_grad_(), first + 1
    adam = Adam([([frozen, ours], 0.1), ([frozen], 0.5)], (0.8, 0.95))
    reference = torch.optim.Adam([theirs], 0.1, (0.8, 0.95))
    for _ in range(10):
        adam.step(adam.gradients((ours * frozen).sin().sum()), divisor=torch.tensor(4.0))
        (theirs.grad,) = torch.autograd.grad((theirs * frozen).sin().sum() / 4, theirs)
        reference.step()
    torch.testing.assert_close(ours, theirs)
    assert torch.equal(frozen, first + 1)
