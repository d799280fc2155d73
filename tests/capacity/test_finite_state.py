import math
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import optimize, special

import semcomm as library
from semcomm.randomness import Rng
from semcomm.runs.results import read_results

CHECKER = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "check_proof.py"))
GOLDEN = math.log2((1 + 5**0.5) / 2)


def entropy(p):
    return (special.entr(p) + special.entr(1 - p)) / math.log(2)


def most(rate):
    return -optimize.minimize_scalar(lambda p: -rate(p), bounds=(0, 1)).fun


def proven(channel, gap, seconds=60):
    """The solver's bounds in bits, once the checker has found the same."""
    found = library.channel_capacity(
        channel, estimator=library.ExactSolver(gap, seconds), unit="bits"
    )
    low, high = CHECKER["bounds_in_bits"](found.proof)
    assert (max(0, low), high) == pytest.approx((found["lower"], found["upper"]), abs=3e-6)
    return found


@pytest.mark.parametrize(
    ("channel", "capacity"),
    [
        (library.Trapdoor(feedback=True), GOLDEN),
        (library.Ising(feedback=True), most(lambda p: 2 * entropy(p) / (3 + p))),
        (
            library.DicodeErasure(0.3, True),
            most(lambda p: 0.7 * (p + 0.3 * entropy(p)) / (0.3 + 0.7 * p)),
        ),
        (library.Post(0.2, feedback=True), math.log2(1 + 0.8 * 0.2 ** (0.2 / 0.8))),
        (library.Post(0.5), math.log2(1.25)),
    ],
)
def test_known_capacities_are_bracketed(channel, capacity):
    found = proven(channel, 6e-4)
    assert found.low - 1e-9 <= capacity <= found.high + 1e-9
    assert (found.high - found.low < 1e-3, found.kind, found.flag) == (True, "exact", "")


def test_the_trapdoor_lies_inside_the_published_bounds():
    found = proven(library.Trapdoor(), 2e-3)
    assert 0.572 < found.low < found.high < 0.585


def gilbert_elliott(changes, flips):
    outputs = np.array([[[1 - e, e], [e, 1 - e]] for e in flips])
    return outputs[..., None] * np.array(changes)[:, None, None]


def test_a_hidden_state_has_the_rate_of_its_forward_recursion():
    changes, flips = np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([0.02, 0.5])
    channel = library.FiniteStateChannel(transitions=gilbert_elliott(changes, flips))
    errors, belief, length = channel.sample(torch.zeros(1, 60_000, 1), Rng(0)), np.ones(2) / 2, 0
    for is_flipped in errors.flatten().tolist():
        joint = belief * (flips if is_flipped else 1 - flips)
        length, belief = length - math.log2(joint.sum()), joint / joint.sum() @ changes
    found = proven(channel, 1e-3)
    assert found.value == pytest.approx(1 - length / 60_000, abs=0.012)
    assert found.high - found.low < 2e-3


def test_feedback_on_a_hidden_state_says_that_its_bounds_stay_apart():
    transitions = gilbert_elliott([[0.9, 0.1], [0.3, 0.7]], [0.02, 0.5])
    channel = library.FiniteStateChannel(transitions=transitions, feedback=True)
    found = library.channel_capacity(channel, estimator=library.ExactSolver(seconds=0.3))
    assert (found.flag, found.kind) == ("unconverged", "estimate")
    assert "no method for a tight bound" in found.notes[0]


def test_an_erasure_channel_without_two_ones_in_a_row_gains_from_feedback():
    transitions = np.zeros((2, 2, 3, 2))
    for x in (0, 1):
        transitions[:, x, [x, 2], x] = 0.5
    plain, with_feedback = (
        proven(library.FiniteStateChannel(None, feedback, [[1, 1]], transitions=transitions), 1e-3)
        for feedback in (False, True)
    )
    assert with_feedback.low - 1e-9 <= most(lambda p: entropy(p) / (p + 2)) <= with_feedback.high
    assert GOLDEN / 2 < plain.low < plain.high < with_feedback.low


@pytest.mark.parametrize("seed", range(4))
def test_random_channels_are_bracketed_and_feedback_never_hurts(seed):
    random = np.random.default_rng(seed)
    states, inputs, outputs = random.integers(2, 4, 3)
    following = np.eye(states)[random.integers(states, size=(states, inputs, outputs))]
    transitions = random.dirichlet([0.5] * outputs, (states, inputs))[..., None] * following
    plain, with_feedback = (
        proven(library.FiniteStateChannel(None, feedback, transitions=transitions), 0.03, 0.3)
        for feedback in (False, True)
    )
    assert plain.low <= with_feedback.high


def test_the_checker_refuses_what_a_proof_does_not_show():
    found = proven(library.Ising(feedback=True), 0.02)
    with pytest.raises(SystemExit, match="uses no feedback"):
        CHECKER["bounds_in_bits"](found.proof | {"feedback": np.array(False)})
    uniform = found.proof | {"test_law": np.ones_like(found.proof["test_law"])}
    assert CHECKER["bounds_in_bits"](uniform)[1] >= 1


ERASURES = "State;X;Y;Next state;P\n" + "".join(
    f"{s};{x};{y};{t};0,5\n"
    for s, x, t in [("free", 0, "free"), ("free", 1, "held"), ("held", 0, "free")]
    for y in (x, "erased")
)


def test_a_table_with_names_gives_a_proof(semcomm):
    Path("law.csv").write_text(ERASURES)
    command = "channel=finite_state channel.path=law.csv channel.feedback=true unit=bits"
    assert "list it in channel.forbidden" in semcomm(command)[0]
    assert (
        semcomm(command, "channel.forbidden=[[held,1]]", "estimator.gap=0.001", "out=run")[0] == 0
    )
    low, high = CHECKER["bounds_in_bits"](dict(np.load("run/proof.npz")))
    assert low <= most(lambda p: entropy(p) / (p + 2)) <= high < low + 2e-3
    rows = read_results(Path("run/results.csv")).set_index("metric")["value"]
    assert rows["upper"] == pytest.approx(high, abs=1e-5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("Next state", "then"), "0 columns for next_state"),
        (("erased;free;0,5", "erased;free;0,4"), "state free, the probabilities for the input 0"),
    ],
)
def test_a_faulty_table_is_refused_for_its_cause(tmp_path, change, cause):
    (tmp_path / "law.csv").write_text(ERASURES.replace(*change))
    with pytest.raises(library.UserError, match=cause):
        library.FiniteStateChannel(str(tmp_path / "law.csv"), forbidden=[["held", 1]])


def test_the_sampled_search_has_the_bounds_beside_it():
    model = library.BestStream(symbols=40_000)
    found = library.channel_capacity(library.Post(0.5), model=model)
    assert found["lower"] <= math.log(1.25) <= found["upper"]
    assert found.value == pytest.approx(math.log(1.25), abs=0.02)
