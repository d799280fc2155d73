"""`lm_jscc`'s transmitter: a learned signal for each subword, and the likelihood of each."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize, pad

from semcomm.randomness import Rng
from semcomm.text.frames import Reception
from semcomm.text.language.subwords import BOUNDARY
from semcomm.text.models.softmax import cross_entropy
from semcomm.text.qam import QamQuantiser

CONTEXT_WIDTH = 32
COMMON_TOKENS = 2000
MIN_NOISE = 1e-3  # assumed at least, since float32 can't resolve sharper likelihoods
LOSSLESS_NATS = 9.0  # per token: above this capacity, the loss is plain cross-entropy


class Codebook(nn.Module):
    """A direction in up to `dimensions` real dimensions, and an energy, for each token.

    A sentence of T tokens gets ⌊T `symbols_per_token`⌋ symbols, whose real dimensions are divided
    evenly. Rare tokens share one energy: their own would overfit, at the cost of new words.
    """

    frequency: Tensor
    kind: Tensor  # a common token's own number, and one number for all rare ones
    symbols_per_token: float
    gain: float
    qam: QamQuantiser | None = None

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.dimensions = dimensions

    def build(self, token_counts: np.ndarray) -> None:
        counts = torch.tensor(token_counts).float()
        frequency = (counts + 1).index_fill(0, torch.tensor(BOUNDARY), 1e-9)
        self.register_buffer("frequency", frequency / frequency.sum())
        common = int((counts[:COMMON_TOKENS] >= 10).sum())
        self.register_buffer("kind", torch.arange(len(counts)).clamp(max=common))
        self.directions = nn.Parameter(normalize(torch.randn(len(counts), self.dimensions)))
        self.log_gain = nn.Parameter(torch.zeros(common + 1, 1))
        # A prior given the token before, which only the loss uses. It lets tokens that context
        # tells apart share a region of the signal space.
        self.before, self.own = (
            nn.Parameter(0.03 * torch.randn(common + 1, CONTEXT_WIDTH)) for _ in range(2)
        )

    def signals(self) -> Tensor:
        """(size, dimensions), of mean square `gain`² / 2 in the dimensions that are sent."""
        places = torch.arange(self.dimensions, device=self.kind.device)
        usage = (2 * self.symbols_per_token - places).clamp(0, 1)
        lengths = (self.directions.square() @ usage).sqrt()[:, None]
        gain = embedding(self.kind, self.log_gain).exp()
        scale = (usage.sum() / 2 / (self.frequency @ gain.square())).sqrt()
        signals = self.directions * (gain * scale / lengths)
        if self.qam is not None:
            signals = self.qam.round(signals)
            energy = self.frequency @ signals.square() @ usage
            signals = signals * (usage.sum() / 2 / energy).sqrt()
        return self.gain * signals

    def slots(self, tokens: int) -> Tensor:
        """Where each real number of the frame lies in a grid (tokens, dimensions), flattened."""
        reals = 2 * math.floor(tokens * self.symbols_per_token)
        places = torch.arange(reals, device=self.kind.device)
        token = ((places + 1) * tokens - 1) // reals
        return token * self.dimensions + places - token * reals // tokens

    def forward(self, tokens: Tensor) -> Tensor:
        """Token numbers (batch, tokens) -> complex symbols (batch, length)."""
        grid = embedding(tokens, self.signals()).flatten(1)
        sent = grid.index_select(1, self.slots(tokens.shape[1]))
        return torch.view_as_complex(sent.view(len(tokens), -1, 2))

    def evidence(self, reception: Reception) -> tuple[Tensor, Tensor]:
        """e (sentences, tokens, 2 d) and c (size, 2 d) with ln p(y | token) = e · c + constant."""
        tokens = math.ceil(reception.symbols.shape[1] / self.symbols_per_token - 1e-9)
        equalised, variance = reception.zero_forced()
        precision = (1 / variance.clamp(min=MIN_NOISE)).repeat_interleave(2, 1)
        terms = torch.stack(
            [2 * precision * torch.view_as_real(equalised).flatten(1), -precision], 1
        )
        grid = terms.new_zeros(len(terms), 2, tokens * self.dimensions)
        grid = grid.index_copy(2, self.slots(tokens), terms).unflatten(2, (tokens, -1))
        signals = self.signals()
        return grid.transpose(1, 2).flatten(2), torch.cat([signals, signals.square()], 1)

    def capacity(self, reception: Reception) -> Tensor:
        """(sentences,): what each frame's channel can carry, in nats a token."""
        snr = reception.fades.abs().square() / reception.disturbance.clamp(min=1e-6)
        return self.symbols_per_token * snr.log1p().mean(1)

    def loss(self, tokens: Tensor, reception: Reception, sampled: int | None, rng: Rng) -> Tensor:
        """(1 - p^q) / q for the right token's probability p: cross-entropy as q falls to 0.

        q rises to 1, the error probability, as the channel worsens. Cross-entropy there would spend
        the energy on rare words that are lost anyway.
        """
        evidence, signatures = self.evidence(reception)
        before = embedding(self.kind[pad(tokens[:, :-1], (1, 0), value=BOUNDARY)], self.before)
        hidden = torch.cat([evidence, before], 2).flatten(0, 1)
        vectors = torch.cat([signatures, embedding(self.kind, self.own)], 1)
        nats = cross_entropy(hidden, vectors, self.frequency.log(), tokens.flatten(), sampled, rng)
        q = (1 - self.capacity(reception)[:, None] / LOSSLESS_NATS).clamp(min=0.02)
        return (-(-q * nats.view_as(tokens)).expm1() / q).sum()
