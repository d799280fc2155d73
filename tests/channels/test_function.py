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


def whole_slots(x):
    return x.reshape(1008, 1)


def test_a_block_is_the_only_length_sent_and_its_filling_is_counted():
    channel = FunctionChannel(lambda x: 2 * x.reshape(4, 1), block=4)
    assert torch.equal(
        channel.sample(X.expand(2, -1, -1), Rng([0, 1])).float(), 2 * X.expand(2, -1, -1)
    )
    assert channel.rows_drawn == 2 * 12


def test_a_function_of_one_length_is_told_of_block():
    with pytest.raises(UserError, match=r"set channel\.block"):
        FunctionChannel(whole_slots).sample(X, Rng(0))


def test_workers_give_the_numbers_of_a_serial_run():
    def simulator(x):  # a local function reaches the workers by value
        return x + np.random.randn(4, 1) + torch.randn(4, 1).numpy()

    serial, parallel = (
        FunctionChannel(simulator, block=4, workers=workers).sample(X, Rng(0)) for workers in (1, 2)
    )
    assert torch.equal(serial, parallel)
    assert len((serial - X).round(decimals=4).unique()) == 9


def test_the_budget_is_never_passed_and_each_search_has_its_own():
    lengths = []
    channel = FunctionChannel(lambda x: lengths.append(len(x)) or x, max_rows=10_000, block=999)
    for _ in range(2):
        with channel.searched():
            channel.sample(torch.zeros(1, int(channel.rows_left), 1), Rng(0))
            with pytest.raises(UserError, match="max_rows=10000"):
                channel.sample(X, Rng(0))
    assert lengths == [999] * 20


def test_a_run_that_was_stopped_repeats_no_finished_call(tmp_path):
    calls = []

    def stops_once(x, rng):
        calls.append(x)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return x + rng.normal(size=x.shape)

    channel = FunctionChannel(stops_once, block=2)
    with pytest.raises(KeyboardInterrupt), channel.searched(tmp_path / "calls"):
        channel.sample(X, Rng(0))
    with channel.searched(tmp_path / "calls"):
        resumed = channel.sample(X, Rng(0))
        assert (len(calls), channel.rows_drawn) == (5 + 1, 10)
    assert torch.equal(resumed, channel.sample(X, Rng(0)))


def test_a_damaged_record_of_calls_is_named(tmp_path):
    (tmp_path / "calls").write_bytes(b"not a database" * 100)
    with (
        pytest.raises(UserError, match="calls is damaged"),
        FunctionChannel(root).searched(tmp_path / "calls"),
    ):
        pass
