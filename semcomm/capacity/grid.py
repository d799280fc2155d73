"""An input search that needs no gradient: fit the channel on a grid, and solve the fit exactly."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from semcomm.capacity.candidates import grid_points, input_range
from semcomm.capacity.cells import MIN_REPEATS, InputCells, sampled_cells
from semcomm.capacity.constraints import Constraint
from semcomm.capacity.inputs import InputLaw, InputModel
from semcomm.capacity.interior_point import Solution, maximise_information
from semcomm.channels import Channel
from semcomm.estimators.base import SampleMean
from semcomm.fitting.channel_mixture import Mixture
from semcomm.fitting.conditional import BATCH
from semcomm.fitting.histograms import Histograms, misfit
from semcomm.parts import Range
from semcomm.randomness import Rng, draw_indices

SAMPLED_OUTPUTS = 8192  # stand in for all cells where the output is a vector
GAP = 1e-4
REPEATS_PER_STEP = 4  # outputs of each input, for each step of the fit
REPEATS = 2**11, 2**14  # the fewest and the most, if the rows allow
COARSE_COUNT, COARSE_SHARE = 33, 0.1  # of the grid that finds the range, and its share of the rows
ROWS_PER_SQUARED_COUNT = 4.0  # fewer rows get fewer inputs, so that each keeps enough of them
COMPARISON_SHARE = 0.07  # of the rows, which score each of two laws
ROUNDS = 6  # of solving histograms
LOW_RATE = 0.1  # nats, below which histograms need more outputs of fewer inputs
MAX_MISFIT = 0.003  # nats by which a mixture may miss the outputs before histograms replace it
MAX_SHORTFALL = 0.03  # nats below the model's rate, at which fresh rows contradict it
MAX_PASSES = 30  # of the mixture's fit over its rows
STRETCHES = [4.0**k for k in range(7)]  # of the grid's range
EDGE, AT_EDGE = 0.8, 0.01  # where the edge starts; the share of a limit that may be spent there
MIN_DIVERGENCE = 0.05  # nats between the farthest input's outputs and the usual ones


class GridSolution(NamedTuple):
    cells: InputCells
    costs: np.ndarray  # (limits, m): each cell's moments as shares of their limits
    fit: Mixture | Histograms
    solution: Solution  # the best law on the cells, if the fit were the channel
    off_grid: float = 0.0  # nats that inputs between or beyond the cells may add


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
    """Sampling noise makes similar inputs look different. Each round removes more of that bias."""
    costs, bonus = cells.costs(constraint), cells.bonus - fit.entropy_bias
    best = maximise_information(fit.rows, costs, GAP, bonus)
    for _ in range(0 if _is_mostly_spread(cells, best) else ROUNDS):
        slope = fit.bias_slope(best.probability)
        best = maximise_information(fit.rows, costs, GAP, bonus + slope)
    return GridSolution(cells, costs, fit, best)


def _is_mostly_spread(cells: InputCells, best: Solution) -> bool:
    return best.probability @ (cells.bonus > 0) > 0.5


def _is_as_good(
    smooth: GridSolution, rough: GridSolution, y: Tensor, rows: int, channel: Channel, rng: Rng
) -> bool:
    """Whether the mixture fits the outputs (m, n, 1), and its law does as well on fresh ones."""
    assert isinstance(smooth.fit, Mixture) and isinstance(rough.fit, Histograms)
    cells, laws, rates = rough.cells, [s.solution.probability for s in (smooth, rough)], []
    (missed, error), weights = misfit(smooth.fit, cells.centres, y), np.mean(laws, 0)
    if weights @ missed > MAX_MISFIT + 2 * error * np.linalg.norm(weights):
        return False
    state = rng.state_dict()
    for law in laws:
        probability = torch.from_numpy(law)[None].to(rng.device)
        sent = draw_indices(probability, rows, rng)[0]
        rates.append(rough.fit.rate(sent, cells.outputs(sent, channel, rng)) + law @ cells.bonus)
        rng.load_state_dict(state)  # common noise, which cancels in the difference
    noise = math.sqrt(np.clip(rates[1], 0, 1) / rows) / 2
    return rates[0] > rates[1] - min(MAX_MISFIT, rates[1] / 50) - noise


def _auxiliary_rate(solved: GridSolution, channel: Channel, rows: int, rng: Rng) -> Tensor:
    """The lower bound E ln q(y | x) / Σ P(x') q(y | x') for the fit q, and its standard error."""
    probability = torch.from_numpy(solved.solution.probability).to(rng.device)
    sent = draw_indices(probability[None], rows, rng)[0]
    table, place = solved.fit.table(solved.cells.centres, solved.cells.outputs(sent, channel, rng))
    terms = (table / (probability @ table)).log()[sent, place]
    return torch.stack([terms.mean(), terms.std() / rows**0.5])


def _leans_on_edge(solved: GridSolution) -> bool:
    size = solved.cells.centres[:, 0].abs().cpu().numpy()
    spent = solved.costs @ (solved.solution.probability * (size > EDGE * size.max()))
    return spent.max() > AT_EDGE


def _thinning_loss(solved: GridSolution) -> float:
    """Nats lost without every other input, which is about what a finer grid would gain."""
    assert isinstance(solved.fit, Histograms)
    bonus = solved.cells.bonus + math.log(2) * (solved.cells.bonus > 0) - solved.fit.entropy_bias
    whole, half = (
        maximise_information(solved.fit.rows[::step], solved.costs[:, ::step], GAP, own[::step])
        for step, own in ((1, solved.cells.bonus - solved.fit.entropy_bias), (2, bonus))
    )
    return max(0.0, whole.lower - half.lower)


class Grid(InputModel):
    """Fixed inputs, with the best probabilities for a model of the channel. It needs no gradient.

    The model is a mixture density that is fitted to the channel's outputs at those inputs, or
    their histograms where the mixture misses them. Only the law comes from it: the estimator then
    scores that law on the channel itself.

    Args:
        count: The most inputs, or half as many as for a vector.
        steps: Training steps of the mixture.
        rows: The most rows of a simulator that a scalar grid draws, for each trial.

    Examples:
        >>> import semcomm
        >>> z_channel = [[1, 0], [0.5, 0.5]]
        >>> brief = {"warm_up_steps": 10, "settle_steps": 10}
        >>> found = semcomm.channel_capacity(
        ...     z_channel, model=semcomm.Grid(steps=50), estimator="likelihood", train=brief,
        ...     evaluation={"samples": 4096},
        ... )
        >>> round(found["achieved"], 2)
        0.22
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
        rows: Annotated[int, Range(4000, 10**8)] = 480_000,
    ) -> None:
        super().__init__()
        self.count, self.steps, self.rows = count, steps, rows

    def _mixture(self, x: Tensor, y: Tensor, rng: Rng) -> Mixture:
        mixture = Mixture(x, y, rng)
        mixture.fit(x, y, min(self.steps, MAX_PASSES * len(x) // BATCH + 1), rng)
        return mixture

    def _smooth(
        self, cells: InputCells, y: Tensor, constraint: Constraint, rng: Rng
    ) -> GridSolution:
        """By a mixture of the outputs (m, n, dy)."""
        order = rng.permutation(y.shape[0] * y.shape[1])[0]
        fit = self._mixture(cells.centres[order // y.shape[1]], y.flatten(0, 1)[order], rng)
        return _by_mixture(cells, constraint, fit, rng)

    def _solve_scalar(self, channel: Channel, constraint: Constraint, rng: Rng) -> GridSolution:
        """A coarse grid first widens the range for as long as that helps, as for rare flashes."""
        most = int(np.clip(REPEATS_PER_STEP * self.steps, *REPEATS)) * self.count
        compared = int(COMPARISON_SHARE * self.rows)
        rows, coarse = self.rows - 2 * compared, int(COARSE_SHARE * self.rows)
        coarse_count = min(self.count, COARSE_COUNT, coarse // (3 * MIN_REPEATS)) | 1

        def sampled(count: int, stretch: float, rows: int) -> tuple[GridSolution, Tensor]:
            points = grid_points(channel, constraint, count, rng.device, stretch)
            cells, y = sampled_cells(points, channel, min(rows, most), rng)
            if y.shape[2] > 1:
                return self._smooth(cells, y, constraint, rng), y
            return _by_histograms(cells, constraint, Histograms(y[..., 0])), y

        for stretch in STRETCHES:
            solved = sampled(coarse_count, stretch, coarse)[0]
            rows, rate = rows - coarse, solved.solution.lower
            is_whole = input_range(constraint, stretch) == constraint.interval[1]
            if is_whole or rows < 4 * coarse:
                break
            if not _leans_on_edge(solved) and rate * solved.costs.max() > MIN_DIVERGENCE:
                break
        count = min(self.count, int(math.sqrt(rows / ROWS_PER_SQUARED_COUNT)) | 1)
        # Where no peak limit binds, intervals serve as well as the many points within them.
        if rate < LOW_RATE or (not is_whole and _is_mostly_spread(solved.cells, solved.solution)):
            count = max(coarse_count, count // 3 | 1)
        solved, y = sampled(count, stretch, rows)
        off_grid = _thinning_loss(solved) if y.shape[2] == 1 else 0.0
        if y.shape[2] == 1 and not _is_mostly_spread(solved.cells, solved.solution):
            smooth = self._smooth(solved.cells, y, constraint, rng)
            solved = smooth if _is_as_good(smooth, solved, y, compared, channel, rng) else solved
        is_cut = not is_whole and solved.solution.lower > GAP * 10 and _leans_on_edge(solved)
        is_open = is_cut or solved.cells.misses_inputs
        return solved._replace(off_grid=math.inf if is_open else off_grid)

    @torch.no_grad()
    def solve(self, channel: Channel, constraint: Constraint, rng: Rng) -> GridSolution:
        """For one trial. A channel that is itself a mixture has one solution for all trials."""
        if channel.likelihood is not None and self.known[:2] == (channel, constraint):
            return self.known[2]
        if channel.input_dim == 1 and channel.support is None:
            return self._solve_scalar(channel, constraint, rng)
        count = self.count * min(2, channel.input_dim)
        cells = InputCells.plain(grid_points(channel, constraint, count, rng.device), self.count)
        if (fit := channel.likelihood) is None:
            sent = rng.indices(len(cells.centres), max(4, self.steps // 4) * BATCH)[0]
            fit = self._mixture(cells.centres[sent], cells.outputs(sent, channel, rng), rng)
        solved = _by_mixture(cells, constraint, fit, rng)
        self.known = channel, constraint, solved
        return solved

    def build(self, channel: Channel, constraint: Constraint, rng: Rng) -> None:
        self.channel = channel
        self.solutions = [self.solve(channel, constraint, own) for own in rng.each_trial()]
        laws = [solved.cells.law(solved.solution.probability) for solved in self.solutions]
        for name, parts in zip(("points", "probability"), zip(*laws, strict=True), strict=True):
            self.register_buffer(name, nn.utils.rnn.pad_sequence(list(parts), batch_first=True))

    @torch.no_grad()
    def measure(self, rows: int, rng: Rng) -> SampleMean | None:
        """By each trial's mixture, if all kept one, and a few rows confirm what it expects."""
        if self.channel.support is not None:
            return None
        trials = list(zip(self.solutions, rng.each_trial(), strict=True))
        for solved, own in trials:
            is_spread = solved.solution.probability @ solved.cells.bonus > GAP
            if is_spread or not isinstance(solved.fit, Mixture) or solved.fit.outputs > 1:
                return None
            value, stderr = _auxiliary_rate(solved, self.channel, rows // 32, own)
            if value + 4 * stderr < solved.solution.lower - MAX_SHORTFALL:
                return None
        found = [_auxiliary_rate(s, self.channel, rows - rows // 32, own) for s, own in trials]
        return SampleMean(*torch.stack(found, 1))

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
