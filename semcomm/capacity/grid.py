"""An input search that needs no gradient: fit the channel on a grid, and solve the fit exactly."""

from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from semcomm.capacity.candidates import grid_points, reach_of
from semcomm.capacity.cells import InputCells, probe
from semcomm.capacity.constraints import Constraint
from semcomm.capacity.inputs import InputLaw, InputModel
from semcomm.capacity.interior_point import Solution, maximise_information
from semcomm.channels import Channel
from semcomm.fitting.channel_mixture import Mixture
from semcomm.fitting.conditional import BATCH
from semcomm.fitting.histograms import Histograms, misfit
from semcomm.parts import Range
from semcomm.randomness import Rng, draw_indices

SAMPLED_OUTPUTS = 8192  # stand in for all cells where the output is a vector
GAP = 1e-4
REPEATS_PER_STEP = 4  # outputs of each input, for each step of the fit
REPEATS = 2**11, 2**14  # the fewest and the most
ROUNDS = 6  # of solving histograms
CONTEST = 128  # fresh outputs that score a law, as a multiple of those of one input
FAINT = 0.1  # nats, below which histograms need more outputs
MISFIT = 0.003  # nats by which a mixture may miss the outputs before histograms replace it
STRETCHES = [4.0**k for k in range(7)]  # of the grid's reach
EDGE, AT_EDGE = 0.8, 0.01  # where the edge starts; the share of a limit that may be spent there
UNSEEN = 0.05  # nats between the farthest input's outputs and the usual ones


class GridSolution(NamedTuple):
    cells: InputCells
    costs: np.ndarray  # (limits, m): each cell's moments as shares of their limits
    fit: Mixture | Histograms
    solution: Solution  # the best law on the cells, if the fit were the channel


def _by_mixture(cells: InputCells, constraint: Constraint, fit: Mixture, rng: Rng) -> GridSolution:
    points, costs = cells.centres, cells.costs(constraint)
    drawn = fit.draw_cells(points[rng.indices(len(points), SAMPLED_OUTPUTS)[0]], rng)
    rows = fit.likelihoods(points, fit.cells.distinct(drawn)[0]) + 1e-250
    if drawn.shape[1] > 1:  # each sampled output stands for the mass that it was drawn with
        rows /= rows.mean(0)
    transitions = (rows / rows.sum(1, keepdim=True)).cpu().numpy()
    best = maximise_information(transitions, costs, GAP, cells.bonus)
    return GridSolution(cells, costs, fit, best)


def _by_histograms(cells: InputCells, constraint: Constraint, fit: Histograms) -> GridSolution:
    """Chance makes like inputs look different. Each round takes more of that reward away."""
    costs, bonus = cells.costs(constraint), cells.bonus - fit.chance
    best = maximise_information(fit.rows, costs, GAP, bonus)
    for _ in range(0 if _is_mostly_spread(cells, best) else ROUNDS):
        slope = fit.chance_slope(best.probability)
        best = maximise_information(fit.rows, costs, GAP, bonus + slope)
    return GridSolution(cells, costs, fit, best)


def _is_mostly_spread(cells: InputCells, best: Solution) -> bool:
    return best.probability @ (cells.bonus > 0) > 0.5


def _is_as_good(
    smooth: GridSolution, rough: GridSolution, y: Tensor, channel: Channel, rng: Rng
) -> bool:
    """Whether the mixture fits the outputs (m, n, 1), and its law does as well on fresh ones."""
    assert isinstance(smooth.fit, Mixture) and isinstance(rough.fit, Histograms)
    cells, laws, rates = rough.cells, [s.solution.probability for s in (smooth, rough)], []
    if np.mean(laws, 0) @ misfit(smooth.fit, cells.centres, y) > MISFIT:
        return False
    state = rng.state_dict()
    for law in laws:
        probability = torch.from_numpy(law)[None].to(rng.device)
        sent = draw_indices(probability, CONTEST * y.shape[1], rng)[0]
        rates.append(rough.fit.rate(sent, cells.outputs(sent, channel, rng)) + law @ cells.bonus)
        rng.load_state_dict(state)  # common noise, which cancels in the difference
    return rates[0] > rates[1] - min(MISFIT, rates[1] / 50)


def _is_too_short(solved: GridSolution) -> bool:
    """Whether the best law leans on the grid's edge, or no input has yet made a difference."""
    size, best = solved.cells.centres[:, 0].abs().cpu().numpy(), solved.solution
    spent = solved.costs @ (best.probability * (size > EDGE * size.max()))
    return spent.max() > AT_EDGE or best.lower * solved.costs.max() < UNSEEN


class Grid(InputModel):
    """`count` fixed inputs, twice as many for vectors, with the best probabilities for a model.

    The model is a mixture density, fitted for `steps` steps to the channel's outputs at those
    inputs, or their histograms where the mixture misses them. Only the law comes from it: the
    estimator then scores that law on the channel itself.
    """

    replayable = True
    needs_score, keeps_to_support = False, True
    known: tuple = ()  # the last channel and constraint that were solved, and their solution
    points: Tensor
    probability: Tensor

    def __init__(
        self,
        count: Annotated[int, Range(9, 2049)] = 257,
        steps: Annotated[int, Range(1, 50_000)] = 2000,
    ) -> None:
        super().__init__()
        self.count, self.steps = count, steps

    def _mixture(self, cells: InputCells, channel: Channel, rng: Rng) -> Mixture:
        if channel.likelihood is not None:
            return channel.likelihood
        index = rng.indices(len(cells.centres), max(4, self.steps // 4) * BATCH)[0]
        x, y = cells.centres[index], cells.outputs(index, channel, rng)
        mixture = Mixture(x, y, rng)
        with torch.enable_grad():
            mixture.fit(x, y, self.steps, rng)
        return mixture

    def _solve_scalar(self, channel: Channel, constraint: Constraint, rng: Rng) -> GridSolution:
        """The grid reaches further for as long as that helps, as it does for rare flashes."""
        repeats, start = int(np.clip(REPEATS_PER_STEP * self.steps, *REPEATS)), rng.state_dict()
        for stretch in STRETCHES:
            points = grid_points(channel, constraint, self.count, rng.device, stretch)
            cells, y = probe(points, channel, repeats, rng)
            if y.shape[2] == 1:
                solved = _by_histograms(cells, constraint, Histograms(y[..., 0]))
            else:
                solved = _by_mixture(cells, constraint, self._mixture(cells, channel, rng), rng)
            if reach_of(constraint, stretch) == constraint.interval[1] or not _is_too_short(solved):
                break
        if y.shape[2] == 1 and solved.solution.lower < FAINT:
            cells, y = probe(points, channel, 4 * repeats, rng)
            solved = _by_histograms(cells, constraint, Histograms(y[..., 0]))
        if y.shape[2] > 1 or _is_mostly_spread(cells, solved.solution):
            return solved
        rng.load_state_dict(start)  # the mixture doesn't depend on how long the probing took
        smooth = _by_mixture(cells, constraint, self._mixture(cells, channel, rng), rng)
        return smooth if _is_as_good(smooth, solved, y, channel, rng) else solved

    @torch.no_grad()
    def solve(self, channel: Channel, constraint: Constraint, rng: Rng) -> GridSolution:
        """For one trial. A channel that is itself a mixture has one solution for all trials."""
        if channel.likelihood is not None and self.known[:2] == (channel, constraint):
            return self.known[2]
        if channel.input_dim == 1 and channel.support is None:
            return self._solve_scalar(channel, constraint, rng)
        count = self.count * min(2, channel.input_dim)
        cells = InputCells.plain(grid_points(channel, constraint, count, rng.device), self.count)
        solved = _by_mixture(cells, constraint, self._mixture(cells, channel, rng), rng)
        self.known = channel, constraint, solved
        return solved

    def build(self, channel: Channel, constraint: Constraint, rng: Rng) -> None:
        self.channel = channel
        self.solutions = [self.solve(channel, constraint, own) for own in rng.each_trial()]
        laws = [solved.cells.law(solved.solution.probability) for solved in self.solutions]
        for name, parts in zip(("points", "probability"), zip(*laws, strict=True), strict=True):
            self.register_buffer(name, nn.utils.rnn.pad_sequence(list(parts), batch_first=True))

    def load_state_dict(self, state_dict: Any, *arguments: Any, **keys: Any) -> Any:
        """A law that was found on another device may have another number of points."""
        for name, law in self.named_buffers():
            law.resize_(state_dict[name].shape)
        return super().load_state_dict(state_dict, *arguments, **keys)

    def numbers(self, batch_size: int) -> int:
        return self.count * 4096

    def expected_rate(self, trial: int) -> float:
        return self.solutions[trial].solution.lower

    def ceiling(self) -> float:
        return self.solutions[0].cells.ceiling

    def sample(self, count: int, rng: Rng) -> Tensor:
        return self.law().sample(count, rng)

    def law(self) -> InputLaw:
        return InputLaw(self.points, self.probability)
