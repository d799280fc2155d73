"""`lm_jscc`'s data-aided channel estimation: its commonest subwords serve as further pilots."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from semcomm.text.frames import Reception
from semcomm.text.models.codebook import MIN_NOISE, Codebook

KNOWN_TOKENS = 128
GRID_STEP, GRID_RADIUS = (
    0.7,
    3,
)  # of the grid of fades that are tried, in deviations of the first estimate
FEWEST_TOKENS = 3  # under one fade
MAX_SYMBOLS_AT_ONCE = 4096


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


def _log_evidence(codebook: Codebook, reception: Reception) -> Tensor:
    """(frames, length): ln p(y | h) + constant of each symbol's token, under the frequencies.

    Tokens outside the commonest count as one Gaussian signal.
    """
    evidence, signatures = codebook.evidence(reception)
    common, known = codebook.frequency.topk(min(KNOWN_TOKENS, len(codebook.frequency)))
    rare = codebook.frequency.index_fill(0, known, 0)
    mass = rare.sum().clamp(min=1e-9)
    variance = (rare @ signatures)[codebook.dimensions :] / mass
    linear, quadratic = evidence.chunk(2, 2)
    spread = 1 - 2 * quadratic * variance
    other = (linear.square() * variance / spread - spread.log()).sum(2) / 2 + mass.log()
    total = (evidence @ signatures[known].T + common.log()).logsumexp(2).logaddexp(other)
    token = codebook.slots(total.shape[1]) // codebook.dimensions
    return total[:, token].unflatten(1, (-1, 2)).mean(2)


def _posterior(codebook: Codebook, first: Reception, fade: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and variance of each symbol's fade, given its pilots and the other tokens."""
    offsets = _offsets(fade.device)
    tried = first.fades + first.fade_error.sqrt() * offsets
    certain = first._replace(fades=tried, fade_error=torch.zeros_like(first.fade_error))
    each = Reception(*(field.expand_as(tried).flatten(0, 1) for field in certain))
    own = _log_evidence(codebook, each).view(tried.shape)
    # A token's own evidence is left out, or the estimate would fit that token's noise.
    others = _sum_by(fade, own) / codebook.symbols_per_token - own
    weights = (others - offsets.abs().square()).softmax(0)
    mean = (weights * tried).sum(0)
    variance = (weights * torch.view_as_real(tried - mean).square().sum(3)).sum(0)
    return mean, variance.clamp(
        min=first.fade_error * GRID_STEP**2 / 6
    )  # the grid resolves no less


def refined(codebook: Codebook, reception: Reception) -> Reception:
    """Frames of one length, with better estimates of the fades that last for several tokens.

    The prior of a fade is CN(estimate, fade_error), and Bayes' rule is applied on a grid.
    """
    fade, error = _fade_numbers(reception.fades), reception.fade_error
    is_long = _sum_by(fade, torch.ones_like(error)) >= FEWEST_TOKENS * codebook.symbols_per_token
    is_noisy = reception.noise_variance > 2 * MIN_NOISE * reception.fades.abs().square()
    is_wanted = is_long & is_noisy & (error > 0)
    if not is_wanted.any():
        return reception
    rows = torch.arange(len(fade), device=fade.device)
    chunks = rows.split(max(1, MAX_SYMBOLS_AT_ONCE // fade.shape[1]))
    found = [_posterior(codebook, reception.select(chunk), fade[chunk]) for chunk in chunks]
    mean, variance = map(torch.cat, zip(*found, strict=True))
    return reception._replace(
        fades=mean.where(is_wanted, reception.fades), fade_error=variance.where(is_wanted, error)
    )
