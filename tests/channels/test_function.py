import numpy as np
import pytest
import torch

from semcomm.channels import FunctionChannel
from semcomm.errors import UserError
from semcomm.randomness import Rng

X = torch.linspace(-2, 2, 9).view(1, 9, 1)


def refuses_large(x):
    if (x > 1.7).any():
        raise OverflowError("too hot")
    return x


def root(x):
    return np.where(x < -1.7, np.nan, x)


def drops_a_row(x):
    return x[1:]


def forgets_to_return(x):
    pass


@pytest.mark.parametrize(
    ("function", "names"),
    [
        (refuses_large, ["OverflowError", "too hot", "x = [2]"]),
        (root, ["NaN", "x = [-2]"]),
        (drops_a_row, ["shape (8, 1)", "shape (9, 1)"]),
        (forgets_to_return, ["not an array of numbers", "shape (9, 1)"]),
    ],
)
def test_a_fault_names_the_function_and_the_input(function, names):
    with pytest.raises(UserError) as raised:
        FunctionChannel(function).sample(X, Rng(0))
    assert all(name in str(raised.value) for name in [function.__name__, *names]), raised.value


@pytest.mark.parametrize(
    "function",
    [lambda x: x + np.random.randn(*x.shape), lambda x, rng: x + rng.normal(size=x.shape)],
)
def test_one_seed_gives_one_output(function):
    first, again, other = (FunctionChannel(function).sample(X, Rng(seed)) for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_flat_boolean_and_complex_outputs():
    assert FunctionChannel(lambda x: x[:, 0] > 0).sample(X, Rng(0)).sum() == 4
    assert torch.equal(FunctionChannel(lambda x: 1j * x).sample(X, Rng(0))[..., 1:].float(), X)
