"""Graphs that summarise the past. `successors[q, y]` is the node that follows q on the symbol y."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

CLUSTERING_ROUNDS = 5


def last_symbols(size: int, order: int) -> np.ndarray:
    """The graph whose node is the last `order` symbols, with the newest as the lowest digit.

    >>> last_symbols(2, 2).tolist()
    [[0, 1], [2, 3], [0, 1], [2, 3]]
    """
    nodes = size**order
    return (np.arange(nodes)[:, None] * size + np.arange(size)) % nodes


def _centres(points: np.ndarray, mass: np.ndarray, count: int) -> np.ndarray:
    """Weighted k-means. Each first centre is the point that those before it serve worst."""
    centres = points[[mass.argmax()]]
    errors = cdist(points, centres, "sqeuclidean")[:, 0]
    while len(centres) < count and (mass * errors).max() > 1e-12:
        centres = np.vstack([centres, points[(mass * errors).argmax()]])
        errors = np.minimum(errors, np.square(points - centres[-1]).sum(1))
    for _ in range(CLUSTERING_ROUNDS):
        share = (cdist(centres, points).argmin(0) == np.arange(len(centres))[:, None]) * mass
        share = share[share.sum(1) > 0]
        centres = share @ points / share.sum(1, keepdims=True)
    return centres


def _normalised(weights: np.ndarray) -> np.ndarray:
    return (weights + 1e-300) / (weights + 1e-300).sum(-1, keepdims=True)


def quantised_beliefs(
    transitions: np.ndarray, occupancy: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """A graph of up to `count` nodes, each a posterior of the state; and its law of y (nodes, Y).

    `occupancy` (S, Q, X) is P(s, q, x) on an earlier graph. The posteriors that follow its edges
    are clustered, in Hellinger distance. A new node sends as the nearest earlier one does, and
    each output leads to the node nearest to its own posterior.
    """
    edges = np.einsum("sqx,sxyt->qyt", occupancy, transitions).reshape(-1, len(transitions))
    centres = _centres(np.sqrt(_normalised(edges)), edges.sum(1), count)
    used = occupancy[:, occupancy.sum((0, 2)) > 1e-9]
    nearest = cdist(centres, np.sqrt(_normalised(used.sum(2).T))).argmin(1)
    beliefs = _normalised(centres**2 + 1e-6)
    joint = np.einsum("qs,sqx,sxyt->qyt", beliefs, _normalised(used)[:, nearest], transitions)
    posteriors = np.sqrt(_normalised(joint)).reshape(-1, len(transitions))
    successors = cdist(posteriors, centres).argmin(1).reshape(joint.shape[:2])
    kept = _closed_class(successors)
    return np.searchsorted(kept, successors[kept]), _normalised(joint.sum(2) + 1e-3)[kept]


def _closed_class(successors: np.ndarray) -> np.ndarray:
    """The largest set of nodes that lead to each other, and to no other node."""
    nodes, size = successors.shape
    origins = np.arange(nodes).repeat(size)
    edges = sparse.csr_array((np.ones(len(origins)), (origins, successors.ravel())), (nodes, nodes))
    labels = sparse.csgraph.connected_components(edges, connection="strong")[1]
    sizes = np.bincount(labels)
    sizes[labels[(labels[successors] != labels[:, None]).any(1)]] = 0
    return np.flatnonzero(labels == sizes.argmax())
