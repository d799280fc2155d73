"""Data sets whose mutual information is known, for scripts/mi_benchmark.py.

Each function takes a generator, and returns the arrays of a file and their information in nats.
"""

import math
import re
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from numpy.random import Generator
from problems import truths
from scipy import integrate, linalg, special, stats

from semcomm import Sotu
from semcomm.text.corpus import load_corpus

ROWS = 10_000
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TOPICS = ("tax", "school|educat", "navy|naval", "farm|agricult", "health|medic", "treaty|treaties")

Drawn = tuple[dict[str, np.ndarray], float]
Draw = Callable[[Generator], Drawn]


def _pair(x: np.ndarray, y: np.ndarray, nats: float) -> Drawn:
    return {"x": x, "y": y}, float(nats)


def normal(covariance: np.ndarray, rng: Generator) -> Drawn:
    d = len(covariance) // 2
    x, y = np.hsplit(rng.multivariate_normal(np.zeros(2 * d), covariance, ROWS), 2)
    parts = covariance, covariance[:d, :d], covariance[d:, d:]
    whole, *sides = (np.linalg.slogdet(part)[1] for part in parts)
    return _pair(x, y, (sum(sides) - whole) / 2)


def _sparse(d: int) -> np.ndarray:
    """Two pairs of coordinates, each with correlation 0.8."""
    return np.eye(2 * d) + np.kron([[0, 1], [1, 0]], np.diag([0.8, 0.8] + [0] * (d - 2)))


def student(d: int, freedom: int, rng: Generator) -> Drawn:
    """Uncorrelated, but with one random scale."""
    halves = (freedom + d * np.arange(3)) / 2
    x, y = np.sqrt(freedom / rng.chisquare(freedom, (ROWS, 1))) * rng.normal(size=(2, ROWS, d))
    return _pair(x, y, (special.gammaln(halves) - halves * special.digamma(halves)) @ [1, -2, 1])


def spiral(rng: Generator) -> Drawn:
    """Two neighbouring coordinates of each side are turned by a third of its squared length."""
    arrays, nats = normal(_sparse(3), rng)
    for first, (name, points) in enumerate(arrays.items()):
        generator = np.zeros((3, 3))
        generator[first, first + 1], generator[first + 1, first] = 1, -1
        turns = linalg.expm(np.square(points).sum(1)[:, None, None] / 3 * generator)
        arrays[name] = (turns @ points[..., None])[..., 0]
    return arrays, nats


def uniform_noise(rng: Generator) -> Drawn:
    x = rng.random(ROWS)
    return _pair(x, x + rng.uniform(-0.1, 0.1, ROWS), 0.1 - math.log(0.2))


def labels(rng: Generator) -> Drawn:
    levels, label = 3 * rng.normal(size=200), rng.integers(200, size=ROWS)
    nats = truths.awgn_information(levels, np.full(200, 1 / 200), 1)
    return _pair(label, levels[label] + rng.normal(size=ROWS), nats)


def labels_by_labels(rng: Generator) -> Drawn:
    label, other = rng.integers(64, size=(2, ROWS))
    nats = math.log(64) - stats.entropy(0.3 / 64 + 0.7 * (np.arange(64) == 0))
    return _pair(label, np.where(rng.random(ROWS) < 0.7, label, other), nats)


def exclusive_or(rng: Generator) -> Drawn:
    x = rng.normal(size=(ROWS, 10))
    nats = truths.awgn_information(np.array([-2.0, 2.0]), np.full(2, 0.5), 1)
    return _pair(x, 2 * np.sign(x[:, 0] * x[:, 1]) + rng.normal(size=ROWS), nats)


def at_70_db(rng: Generator) -> Drawn:
    x, noise = rng.normal(size=(2, ROWS, 2))
    return _pair(x, x + 10**-3.5 * noise, math.log1p(1e7))


def embeddings(columns: int, rows: int, rng: Generator) -> Drawn:
    """Four Gaussian pairs with correlation 0.9. Each side passes two random tanh layers."""
    a, noise = rng.normal(size=(2, rows, 4))
    sides = []
    for values in a, 0.9 * a + math.sqrt(0.19) * noise:
        for bias in 0.5, 0.0:
            weights = rng.normal(0, 1.5 / values.shape[1] ** 0.5, (values.shape[1], columns))
            layer = torch.from_numpy(values).float() @ torch.from_numpy(weights).float()
            values = layer.add_(torch.from_numpy(bias * rng.normal(size=columns))).tanh_().numpy()
        sides.append(values)
    return _pair(sides[0], sides[1], -2 * math.log(0.19))


def heavy_tails(rng: Generator) -> Drawn:
    x, noise = rng.normal(size=(ROWS, 12)), stats.t(2, scale=0.5)
    each = truths.additive_information(*truths.nodes_of(stats.norm()), noise)
    return _pair(x, x + noise.rvs(x.shape, rng), 12 * (each.low + each.high) / 2)


def mixed_cauchy(rng: Generator) -> Drawn:
    x, noise = rng.standard_cauchy((2, ROWS, 3))
    return _pair(x, (3 * x + noise) @ (np.eye(3) + 0.4), 3 * math.log(4))


def multiplied(rng: Generator) -> Drawn:
    """The product of two standard Gaussians has the density K₀(|y|) / π."""
    x, noise = rng.normal(size=(2, ROWS, 6))
    output = 2 * integrate.quad(lambda y: special.entr(special.k0(y) / np.pi), 0, 40, points=[1])[0]
    mean_log_size = -(np.euler_gamma + math.log(2)) / 2
    return _pair(x, x * noise, 6 * (output - mean_log_size - stats.norm.entropy()))


def zeros(rng: Generator) -> Drawn:
    x, noise = rng.normal(size=(2, ROWS, 5))
    return _pair(x, (0.8 * x + 0.6 * noise) * (rng.random(x.shape) > 0.3), -3.5 * math.log(0.6))


def angles(rng: Generator) -> Drawn:
    x = rng.uniform(0, 2 * np.pi, (ROWS, 4))
    y = (x + rng.vonmises(0, 8, x.shape)) % (2 * np.pi)
    return _pair(x, y, 4 * (math.log(2 * math.pi) - stats.vonmises.entropy(8)))


def subjects(are_named: bool, rng: Generator) -> Drawn:
    """Five rows of each of 600 subjects, whose x and y are unrelated."""
    subject = rng.permutation(np.arange(3000) % 600)
    x, y = rng.normal(size=(2, 600, 8))[:, subject] + 0.3 * rng.normal(size=(2, 3000, 8))
    return {"x": x, "y": y} | ({"groups": subject} if are_named else {}), 0.0


def given_the_subject(rng: Generator) -> Drawn:
    """Fifty subjects, listed one after another. Within each, the correlation is 0.5."""
    subject = np.arange(ROWS) // 200
    x, noise = rng.normal(size=(2, ROWS))
    shifts = 2 * rng.normal(size=(2, 50))[:, subject]
    x, y = shifts + np.stack([x, x + math.sqrt(3) * noise])
    return {"x": x, "y": y, "z": subject.astype(str)}, -math.log(0.75) / 2


@cache
def _sentences_by_topic() -> tuple[np.ndarray, np.ndarray]:
    """Embeddings of sentences that name one topic, and are nearest to that topic's mean."""
    from transformers import AutoModel, AutoTokenizer

    sentences = sorted(load_corpus(Sotu()).train, key=len)
    names = np.array([[bool(re.search(rf"\b({t})", s)) for t in TOPICS] for s in sentences])
    chosen = np.flatnonzero(names.sum(1) == 1)
    tokenizer, model = AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER)
    parts = []
    for batch in np.array_split(chosen, len(chosen) // 64):
        tokens = tokenizer([sentences[n] for n in batch], padding=True, return_tensors="pt")
        with torch.no_grad():
            sums = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
        parts.append((sums / sums.norm(dim=1, keepdim=True)).numpy())
    vectors, topic = np.concatenate(parts), names[chosen].argmax(1)
    means = np.stack([vectors[topic == number].mean(0) for number in range(len(TOPICS))])
    is_clear = np.linalg.norm(vectors[:, None] - means, axis=2).argmin(1) == topic
    return vectors[is_clear], topic[is_clear]


def sentences(rng: Generator) -> Drawn:
    """Two sentences on one topic. Each embedding determines it, so they share its entropy."""
    vectors, topic = _sentences_by_topic()
    own = (rng.permutation(np.flatnonzero(topic == number)) for number in range(len(TOPICS)))
    pairs = rng.permutation(np.vstack([rows[len(rows) % 2 :].reshape(-1, 2) for rows in own]))
    x, y = vectors[pairs.T]
    return _pair(x, y, stats.entropy(np.bincount(topic[pairs[:, 0]])))


# After Czyż et al., "Beyond Normal" (2023). They stand in for a folder of sets, if none is given.
PLAIN: dict[str, Draw] = {
    "normal": partial(normal, np.array([[1, 0.75], [0.75, 1]])),
    "additive": uniform_noise,
    "dense-25": partial(normal, (np.eye(50) + 1) / 2),
    "sparse-5": partial(normal, _sparse(5)),
    "student-1": partial(student, 1, 1),
    "student-3": partial(student, 3, 2),
    "spiral-3": spiral,
}
DRAWN: dict[str, Draw] = {
    "embeddings-64": partial(embeddings, 64, ROWS),
    "embeddings-768": partial(embeddings, 768, ROWS),
    "embeddings-64-in-1000-rows": partial(embeddings, 64, 1000),
    "embeddings-768-in-1000-rows": partial(embeddings, 768, 1000),
    "sentences": sentences,
    "heavy-tails": heavy_tails,
    "mixed-cauchy": mixed_cauchy,
    "multiplied": multiplied,
    "zeros": zeros,
    "angles": angles,
    "subjects": partial(subjects, True),
    "unnamed-subjects": partial(subjects, False),
    "given-the-subject": given_the_subject,
    "labels": labels,
    "labels-by-labels": labels_by_labels,
    "exclusive-or": exclusive_or,
    "70-db": at_70_db,
}
LARGE: dict[str, Draw] = {"embeddings-768-in-100000-rows": partial(embeddings, 768, 100_000)}
