"""`estimator=exact`: capacity from the channel's law, or from a model of its pilots."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import DEFAULT_GAP
from semcomm.capacity.problem import CapacityMethod, Problem
from semcomm.capacity.reference import reference_for
from semcomm.capacity.result import CapacityResult
from semcomm.channels.measured import MeasuredPairs
from semcomm.errors import require
from semcomm.estimate import Estimate
from semcomm.parts import Range
from semcomm.result import Trial


@dataclass(frozen=True)
class ExactSolver(CapacityMethod):
    """Bounds on capacity from the channel's law, with no neural network.

    The lower bound is the rate of an explicit input. The upper bound is the dual one,
    C ≤ sup_x [D(p(· | x)‖q) - Σ λ (cost(x) - 1)], at that input's output law q.

    Args:
        gap: The solver stops when its bounds are at most so many nats apart.
        seconds: On a finite-state channel it also starts no further step after so much CPU time.

    Examples:
        >>> import semcomm
        >>> found = semcomm.channel_capacity("awgn", peak=1, estimator=semcomm.ExactSolver())
        >>> round(found.value, 3), found.kind
        (0.337, 'exact')
    """

    uses_gpu = False
    gap: Annotated[float, Range(1e-05, 1)] = DEFAULT_GAP
    seconds: Annotated[float, Range(0, 10**6)] = 40.0

    max_input_dim = math.inf

    def defaults(self, task: str) -> dict[str, Any]:
        return {"model": None, "train": None, "eval": None}

    def check(self, problem: Problem) -> None:
        super().check(problem)
        channel, constraint = problem.channel, problem.constraint
        if isinstance(channel, MeasuredPairs) and channel.family.has_likelihood:
            return
        law, advice = channel.law, "leave out estimator, or choose a neural one such as mine"
        require(
            law.is_solvable(Constraint(power=1)),
            f"estimator=exact needs the channel's likelihood; {advice}",
        )
        require(
            law.is_solvable(constraint),
            f"this channel's capacity is known under a power limit alone; for {constraint}, "
            f"{advice}",
        )

    def solve(self, problem: Problem) -> CapacityResult:
        reference = reference_for(problem, gap=self.gap, seconds=self.seconds)
        require(reference.solved, reference.refusal)
        assert reference.solved is not None
        middle = (max(0.0, reference.solved.lower) + max(0.0, reference.solved.upper)) / 2
        is_exact = reference.truth is not None and not reference.bounds_flag
        found = Estimate(middle, flag=reference.bounds_flag, is_exact=is_exact)
        result = reference.result([Trial(problem.seed, reference.bracketed(found))])
        # `lower` and `upper` are this method's answer, and their middle needs no row.
        return replace(result, quantities=result.quantities[1:])
