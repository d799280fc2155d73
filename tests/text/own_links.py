"""Links as users write them, each with one thing that the built-in ones don't have."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from semcomm.channels import Awgn, Rician
from semcomm.text.link import Delivery, Link
from semcomm.text.models import LearnedLink
from semcomm.text.models.word_link import WordLink


class PerWord(WordLink):
    def __init__(self, symbols_per_word=2, width=16, gain=1.0):
        super().__init__(width, symbols_per_word)
        self.gain = gain

    def build_layers(self):
        self.send = nn.Linear(self.width, 2 * self.symbols_per_word)
        self.hear = nn.Linear(3 * self.symbols_per_word, self.width)

    def symbols(self, words):
        return self.gain * super().symbols(words)

    def code(self, vectors):
        return self.send(vectors)

    def listen(self, evidence):
        return {"heard": self.hear(evidence)}

    def predict(self, previous, state, start):
        return state["heard"][:, start : start + previous.shape[1]]


class Stock(PerWord):
    """torch's own layers with dropout and batch statistics; frozen, unused and tied weights."""

    batch_first = True

    def build_layers(self):
        super().build_layers()
        width = self.width
        self.block = nn.TransformerEncoderLayer(width, 2, 16, 0.3, batch_first=self.batch_first)
        self.norm, self.dropout = nn.BatchNorm1d(width), nn.Dropout(0.3)
        self.pretrained = nn.Sequential(nn.Linear(width, width), nn.BatchNorm1d(width))
        self.pretrained.requires_grad_(False).eval()
        self.unused, self.tied = nn.Linear(width, width), nn.Linear(width, width)
        self.tied.weight = self.unused.weight
        self.lazy, self.modes = nn.LazyLinear(width), set()

    def code(self, vectors):
        self.modes.add((self.dropout.training, torch.is_grad_enabled()))
        summary = self.norm(self.pretrained(vectors.mean(1)))[:, None]
        return self.send(self.block(vectors) + 0.1 * self.lazy(summary))

    def listen(self, evidence):
        return {"heard": self.dropout(self.hear(evidence))}


class Letters(LearnedLink):
    """A complex point for each byte, with nothing to limit its energy, and a matched receiver."""

    def build(self, tables, device):
        self.points = nn.Parameter(torch.randn(256, 2, dtype=torch.complex64))
        self.prior = nn.Embedding(256, 1, sparse=True)

    def numbers(self, sentences):
        return [list(sentence.encode()) for sentence in sentences]

    def symbols(self, tokens):
        return self.points[tokens].flatten(1)

    def logits(self, reception):
        x, variance = (part.unflatten(1, (-1, 1, 2)) for part in reception.zero_forced())
        distance = (torch.view_as_real(x - self.points).square().sum(4) / variance).sum(3)
        return self.prior(torch.arange(256))[:, 0] - distance

    def loss(self, tokens, reception, sampled, rng):
        return cross_entropy(self.logits(reception).transpose(1, 2), tokens, reduction="sum")

    def decode(self, reception):
        rows = self.logits(reception).argmax(2).tolist()
        return [Delivery(bytes(row).decode(errors="replace")) for row in rows]


class Bpsk(Link):
    """Uncoded bytes behind a random scrambler, through a network that it holds loosely."""

    def __init__(self, amplitude=1.0):
        self.amplitude = amplitude

    def build(self, tables, device):
        self.key, self.network = np.random.randint(2, size=4096), nn.Dropout(0.5)

    def encode(self, sentences):
        bits = [np.unpackbits(np.frombuffer(s.encode(), np.uint8)) for s in sentences]
        signs = [torch.tensor(1.0 - 2 * (row ^ self.key[: len(row)])) for row in bits]
        return [self.amplitude * self.network(row) + 0j for row in signs]

    def decode(self, reception):
        bits = (reception.zero_forced()[0].real < 0).cpu().numpy()
        rows = np.packbits(bits ^ self.key[: bits.shape[1]], 1)
        return [Delivery(row.tobytes().decode(errors="replace")) for row in rows]


class Spendthrift(PerWord):
    def __init__(self, symbols_per_word=4, factor=2.0):
        super().__init__(symbols_per_word * factor)


class ClippedAwgn(Awgn):
    def sample(self, x, rng):
        return super().sample(x.clamp(-0.5, 0.5), rng)


class ClippedRician(Rician):
    def sample(self, x, rng):
        return super().sample(x.clamp(-0.5, 0.5), rng)
