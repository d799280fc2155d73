"""The receivers' rates of rows that pair up."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from semcomm.captures.api import information_densities, rate_of
from semcomm.captures.bitwise import equalised
from semcomm.constellations.constellation import Constellation
from semcomm.constellations.rates import normalised_gmi
from semcomm.estimate import Estimate
from semcomm.randomness import Rng
from semcomm.receivers.memoryless import gaussian_receiver, learned_receiver
from semcomm.result import Quantity, Trial


class Reception(NamedTuple):
    trial: Trial
    densities: np.ndarray
    bit_densities: np.ndarray | None
    equalised: np.ndarray
    receiver: str
    notes: tuple[str, ...] = ()


def receive(
    x: np.ndarray,
    y: np.ndarray,
    seed: int = 0,
    *,
    constellation: Constellation | None = None,
    has_memory: bool = True,
    quick: bool = False,
    **unused: Any,
) -> Reception:
    sent, bits, z = constellation, None, y
    if sent is not None and not has_memory:
        symbols = KDTree(sent.points).query(x)[1]
        given = sent.points, sent.probability, symbols, y
        own, plain = -np.log(sent.probability)[symbols], gaussian_receiver(*given)
        learned = plain if quick else learned_receiver(*given, Rng(seed, "cpu", "receivers"))
        densities, bits = (own + max(p, key=np.mean) for p in zip(plain, learned, strict=True))
        rates = {"rate_gaussian": (own + plain.symbol).mean()}
        if sent.is_labelled:
            rates |= {"gmi": bits.mean(), "gmi_gaussian": (own + plain.bits).mean()}
        value, stderr, name = densities.mean(), densities.std() / len(x) ** 0.5, "one row"
    else:
        found = information_densities(x, y, seed, networks=False)[0]
        ends = found.first, len(x) - found.first - len(found.best)
        densities = np.pad(found.best, ends, "mean")
        value, stderr, name, rates = found.best.mean(), 0.0, found.receiver, {}
        if sent is None:
            rows, z = equalised(x, y)
            z = np.r_[x[: rows[0]], z, x[rows[-1] + 1 :]]
        if not quick:
            labelled = sent.points if sent is not None and sent.is_labelled else None
            result = rate_of(x, y, seed, "estimate", labelled)
            value, stderr = result.value, result.stderr
            rates = {k: v for k, v in result.metrics.items() if k.startswith(("rate_", "gmi"))}
    quantities = []
    if sent is not None and "gmi" in rates:
        ngmi = normalised_gmi(rates["gmi"], sent.entropy, len(sent))
        quantities.append(Quantity("ngmi", ngmi, unit=""))
    ceiling = np.inf if sent is None else sent.entropy
    estimate = Estimate(float(value), float(stderr), above=0.0, ceiling=ceiling, achievable=rates)
    return Reception(Trial(seed, estimate, quantities), densities, bits, z, name)
