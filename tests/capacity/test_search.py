import math

import pytest
import torch

from semcomm.capacity.atoms import Atoms
from semcomm.capacity.constraints import Constraint
from semcomm.capacity.nit import Nit
from semcomm.capacity.search import CapacitySearch, SearchSettings
from semcomm.capacity.starts import SIZES
from semcomm.channels import Awgn
from semcomm.errors import UserError
from semcomm.estimators import Mine, Nwj
from semcomm.randomness import Rng

BRIEF = SearchSettings(steps=40, warm_up_steps=10, settle_steps=5, batch_size=64)


def search(constraint, model, settings=BRIEF, seeds=(0,), channel=None):
    parts = channel or Awgn(), constraint, model, Mine(), Rng(seeds), settings
    return CapacitySearch(*parts, 512 if settings is BRIEF else 2**18).run()


def test_nit_learns_a_gaussian_from_a_uniform_seed():
    """A uniform input is 0.15 nats short of capacity here."""
    result = search(Constraint(power=100), Nit(seed_distribution="uniform"), SearchSettings())
    rate = Awgn().rate(*result.law.of_trial(0))[0]
    assert math.log(101) / 2 - 0.03 < rate <= math.log(101) / 2
    assert result.estimate.value.item() == pytest.approx(rate, abs=0.012)


@pytest.mark.parametrize("make", [Mine, Nwj])
def test_exponential_bounds_hold_on_small_batches(make):
    settings = SearchSettings(batch_size=32)
    parts = Awgn(), Constraint(power=100), Nit(), make(), Rng([0]), settings
    found = CapacitySearch(*parts, 2**16).run().estimate.value.item()
    assert found == pytest.approx(math.log(101) / 2, abs=0.06)


def test_atoms_find_the_ternary_input():
    result = search(Constraint(peak=10**0.4), Atoms(), SearchSettings())
    points, probability = result.law.of_trial(0)
    assert points == pytest.approx([-(10**0.4), 0, 10**0.4], abs=0.15)
    assert Awgn().rate(points, probability)[0] == pytest.approx(0.7778, abs=0.002)


def test_the_search_stops_once_it_has_converged():
    settings = SearchSettings(
        steps=1000, anneal=0.1, warm_up_steps=50, settle_steps=0, tolerance=0.02
    )
    assert search(Constraint(power=1), Nit(), settings).steps < 700


@pytest.mark.parametrize("make", [Nit, Atoms])
def test_one_seed_gives_one_result(make):
    def value(seed):
        return search(Constraint(power=4), make(), seeds=[seed]).estimate.value.item()

    assert value(1) == value(1) != value(2)


@pytest.mark.parametrize("make", [Nit, Atoms])
def test_a_trial_that_turns_nan_fails_alone_with_its_step(make):
    class Breaks(Awgn):
        calls = 0

        def sample(self, x, rng):
            y, self.calls = super().sample(x, rng), self.calls + 1
            return y * torch.tensor(
                [1, math.nan if self.calls == 6 + SIZES * (make is Nit) else 1]
            ).view(2, 1, 1)

    result = search(Constraint(power=4), make(), seeds=[0, 1], channel=Breaks())
    assert result.failed_at.tolist() == [-1, 5]
    assert result.estimate.value[0].isfinite()


@pytest.mark.parametrize("seed", range(20))
def test_any_raw_input_is_made_to_meet_any_constraint(seed):
    rng = Rng(seed)
    power, mean, peak = (2 * rng.normal(3)).exp().tolist()
    nonnegative = seed % 2 == 0
    constraint = Constraint(
        power, mean if nonnegative else None, peak if seed % 3 else None, nonnegative
    )
    probability = rng.normal(1, 30).double().softmax(1)
    points = constraint.enforce(10 * rng.normal(1, 30).double(), probability)
    used = constraint.audit(points[0].numpy(), probability[0].numpy())
    assert max(used[name] / limit for name, limit in constraint.limits.items()) > 0.5


def test_limits_are_inequalities_and_the_audit_can_fail():
    constraint, half = Constraint(power=4, peak=3), torch.full((1, 2), 0.5)
    inside = torch.tensor([[-1.0, 1.0]])
    assert torch.equal(constraint.enforce(inside, half), inside)
    with pytest.raises(ArithmeticError):
        constraint.audit(2.1 * inside[0].numpy(), half[0].numpy())


@pytest.mark.parametrize(
    ("limits", "key"),
    [
        ({}, "constraint.power"),
        ({"power": -1}, "constraint.power"),
        ({"peak": 0}, "constraint.peak"),
        ({"mean": math.nan, "nonnegative": True}, "constraint.mean"),
        ({"mean": 1}, "constraint.nonnegative"),
    ],
)
def test_senseless_constraints_name_their_key(limits, key):
    with pytest.raises(UserError, match=key):
        Constraint(**limits)
