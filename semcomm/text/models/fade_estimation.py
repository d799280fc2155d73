"""`lm_jscc`'s data-aided channel estimation: its own subwords serve as further pilots.

A first pass expects the commonest subwords everywhere. A second, decision-directed pass expects at
each position what the language model has inferred from the other positions.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from semcomm.text.frames import Reception
from semcomm.text.language.lattice import TINY, Shortlist
from semcomm.text.models.codebook import MIN_NOISE, Codebook

KNOWN_TOKENS = 128
# Of the grid of fades that are tried: in deviations of the pilots' estimate, and in steps.
GRID_STEP, GRID_RADIUS = 0.7, 3
FEWEST_TOKENS = 3  # under one fade
MAX_SYMBOLS_AT_ONCE = 4096
ENOUGH_NATS = 7.5  # for each token. A frame whose channel carries more needs no second pass


class _Expected(NamedTuple):
    """A prior on each position's token. The first two axes may have size 1, for all alike."""

    tokens: Tensor  # (frames, positions, k)
    log_prior: Tensor  # (frames, positions, k + 1). The last is that of all other tokens

    def select(self, rows: Tensor) -> "_Expected":
        return _Expected(*(part[rows] if len(part) > 1 else part for part in self))


def _offsets(device: torch.device) -> Tensor:
    """(offsets, 1, 1): a square grid within a circle."""
    steps = torch.arange(-GRID_RADIUS, GRID_RADIUS + 1.0, device=device)
    grid = (steps + 1j * steps[:, None]).flatten()
    return GRID_STEP * grid[grid.abs() <= GRID_RADIUS, None, None]


def _fade_numbers(fades: Tensor) -> Tensor:
    """Neighbours with the same estimate share a fade. An erased symbol doesn't end one."""
    places = torch.arange(fades.shape[1], device=fades.device)
    latest = fades.gather(1, (places * (fades != 0)).cummax(1).values)
    return pad(latest[:, 1:] != latest[:, :-1], (1, 0)).cumsum(1)


def _sum_by(number: Tensor, values: Tensor) -> Tensor:
    """(..., frames, length): at each symbol, the sum over those with the same number."""
    number = number.expand_as(values)
    return torch.zeros_like(values).scatter_add(-1, number, values).gather(-1, number)


def _log_likelihoods(codebook: Codebook, reception: Reception, tokens: Tensor) -> Tensor:
    """ln p(y | token, h) + constant, (fades, frames, positions, k + 1), for several tried fades.

    The last entry is for all unlisted tokens, which count as one Gaussian signal.
    """
    evidence, signatures = codebook.evidence(Reception(*(f.flatten(0, 1) for f in reception)))
    evidence = evidence.unflatten(0, reception.symbols.shape[:2])
    rare = codebook.frequency.index_fill(0, _commonest(codebook).tokens[0, 0], 0)
    variance = (rare @ signatures)[codebook.dimensions :] / rare.sum().clamp(min=1e-9)
    linear, quadratic = evidence.chunk(2, 3)
    spread = 1 - 2 * quadratic * variance
    other = (linear.square() * variance / spread - spread.log()).sum(3, keepdim=True) / 2
    return torch.cat([torch.einsum("hftd,ftkd->hftk", evidence, signatures[tokens]), other], 3)


def _commonest(codebook: Codebook) -> _Expected:
    common, tokens = codebook.frequency.topk(min(KNOWN_TOKENS, len(codebook.frequency)))
    rest = (1 - common.sum(0, keepdim=True)).clamp(min=1e-9)
    return _Expected(tokens[None, None], torch.cat([common, rest]).log()[None, None])


def _inferred(codebook: Codebook, reception: Reception, shortlist: Shortlist) -> _Expected:
    """Each posterior without its own position's likelihood, which must not count twice."""
    tokens = shortlist.tokens[..., :-1]
    own = _log_likelihoods(codebook, Reception(*(f[None] for f in reception)), tokens)[0]
    is_possible = shortlist.posterior > TINY
    return _Expected(tokens, (shortlist.posterior.log() - own).where(is_possible, -torch.inf))


def _posterior(codebook: Codebook, first: Reception, expected: _Expected) -> tuple[Tensor, Tensor]:
    """The mean and variance of each symbol's fade, given its pilots and the other tokens."""
    offsets = _offsets(first.fades.device)
    tried = first.fades + first.fade_error.sqrt() * offsets
    certain = first._replace(fades=tried, fade_error=torch.zeros_like(first.fade_error))
    each = Reception(*(field.expand_as(tried) for field in certain))
    by_token = (_log_likelihoods(codebook, each, expected.tokens) + expected.log_prior).logsumexp(3)
    token = codebook.slots(by_token.shape[2]) // codebook.dimensions
    own = by_token[..., token].unflatten(2, (-1, 2)).mean(3).nan_to_num(neginf=0)
    # A token's own evidence is left out, or the estimate would fit that token's noise.
    others = _sum_by(_fade_numbers(first.fades), own) / codebook.symbols_per_token - own
    weights = (others - offsets.abs().square()).softmax(0)
    mean = (weights * tried).sum(0)
    variance = (weights * torch.view_as_real(tried - mean).square().sum(3)).sum(0)
    return mean, variance.clamp(min=first.fade_error * GRID_STEP**2 / 6)  # the grid's resolution


def _is_improvable(codebook: Codebook, reception: Reception) -> Tensor:
    """(frames, length): where a fade is uncertain, and lasts for several tokens."""
    error = reception.fade_error
    lengths = _sum_by(_fade_numbers(reception.fades), torch.ones_like(error))
    is_noisy = reception.noise_variance > 2 * MIN_NOISE * reception.fades.abs().square()
    return (lengths >= FEWEST_TOKENS * codebook.symbols_per_token) & is_noisy & (error > 0)


def _estimated(codebook: Codebook, reception: Reception, expected: _Expected) -> Reception:
    """The prior of a fade is CN(estimate, fade_error), and Bayes' rule is applied on a grid."""
    (frames, length), is_wanted = reception.fades.shape, _is_improvable(codebook, reception)
    rows = torch.arange(frames, device=is_wanted.device)
    found = [
        _posterior(codebook, reception.select(chunk), expected.select(chunk))
        for chunk in rows.split(max(1, MAX_SYMBOLS_AT_ONCE // length))
    ]
    mean, variance = map(torch.cat, zip(*found, strict=True))
    return reception._replace(
        fades=mean.where(is_wanted, reception.fades),
        fade_error=variance.where(is_wanted, reception.fade_error),
    )


def refined(
    codebook: Codebook, reception: Reception, decode: Callable[[Reception], Shortlist] | None = None
) -> Reception:
    """Frames of one length, with better estimates of the fades that last for several tokens.

    With `decode`, the frames in deep fades get the second pass.
    """
    is_improvable = _is_improvable(codebook, reception).any(1)
    if not is_improvable.any():
        return reception
    first = _estimated(codebook, reception, _commonest(codebook))
    rows = (is_improvable & (codebook.capacity(first) < ENOUGH_NATS)).nonzero()[:, 0]
    if decode is None or not len(rows):
        return first
    weak = first.select(rows)
    second = _estimated(codebook, reception.select(rows), _inferred(codebook, weak, decode(weak)))
    return Reception(*(a.index_copy(0, rows, b) for a, b in zip(first, second, strict=True)))
