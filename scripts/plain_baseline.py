"""The arithmetic of the two papers' reference programs in stock torch, timed on random data."""

import timeit
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import nn

# Capacity: the batch, the networks' width and the steps of one trial in the paper's code.
PAIRS, WIDTH, STEPS = 256, 256, 21_100
# Text: DeepSC's vocabulary, and the length that an unsorted batch of Europarl is padded to.
WORDS, PADDED_LENGTH, TRAINING_BATCH, DECODING_BATCH = 22_234, 31, 128, 64


def seconds_a_call(work: Callable[[], object], calls: int) -> float:
    work()  # the first call allocates
    return timeit.timeit(work, number=calls) / calls


def perceptron(widths: list[int]) -> nn.Sequential:
    network = nn.Sequential()
    for inputs, outputs in pairwise(widths):
        network.extend([nn.Linear(inputs, outputs), nn.ReLU()])
    del network[-1]
    return network


def descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def capacity_trial_seconds() -> float:
    """At each step the critic scores every input of the batch against every output."""
    networks = nn.ModuleList(perceptron([inputs, *[WIDTH] * 5, 1]) for inputs in (1, 2))
    optimizer = torch.optim.Adam(networks.parameters(), 1e-4)

    def step() -> None:
        x = networks[0](torch.randn(PAIRS, 1))[:, 0]
        scores = networks[1](torch.cartesian_prod(x, x + torch.randn(PAIRS))).view(PAIRS, PAIRS)
        descend(optimizer, scores.flatten().logsumexp(0) - scores.trace() / PAIRS)

    return STEPS * seconds_a_call(step, 3)


class PlainDeepSC(nn.Module):
    """Padded batches, a softmax over all words at every position, and no cache."""

    def __init__(self) -> None:
        super().__init__()
        self.sent_words, self.decoded_words = nn.Embedding(WORDS, 128), nn.Embedding(WORDS, 128)
        self.transformer = nn.Transformer(128, 8, 4, 4, 512, batch_first=True)
        for layer in self.transformer.modules():
            if isinstance(layer, nn.MultiheadAttention):
                layer.dropout = 0.0  # the reference drops activations, not attention weights
        self.channel_coder = perceptron([128, 256, 16, 128, 512, 128])
        self.scores = nn.Linear(128, WORDS)

    def received(self, words: torch.Tensor) -> torch.Tensor:
        return self.channel_coder(self.transformer.encoder(self.sent_words(words)))

    def forward(self, earlier: torch.Tensor, received: torch.Tensor) -> torch.Tensor:
        causal = nn.Transformer.generate_square_subsequent_mask(earlier.shape[1])
        return self.scores(self.transformer.decoder(self.decoded_words(earlier), received, causal))


def training_sentences_per_second() -> float:
    link, words = PlainDeepSC(), torch.randint(WORDS, (TRAINING_BATCH, PADDED_LENGTH))
    optimizer = torch.optim.Adam(link.parameters(), 1e-4)

    def step() -> None:
        scores = link(words[:, :-1], link.received(words)).view(-1, WORDS)
        descend(optimizer, nn.functional.cross_entropy(scores, words[:, 1:].reshape(-1)))

    return TRAINING_BATCH / seconds_a_call(step, 3)


@torch.no_grad()
def decoding_sentences_per_second() -> float:
    link, words = PlainDeepSC().eval(), torch.randint(WORDS, (DECODING_BATCH, PADDED_LENGTH))

    def decode() -> None:
        received, decoded = link.received(words), words[:, :1]
        while decoded.shape[1] < PADDED_LENGTH - 1:
            best = link(decoded, received)[:, -1].argmax(1, keepdim=True)
            decoded = torch.hstack([decoded, best])

    return DECODING_BATCH / seconds_a_call(decode, 1)
