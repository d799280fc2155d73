"""A system's colour and dash follow from its traits alone, so it has them in every figure."""

import zlib
from collections.abc import Mapping
from typing import Any

Style = dict[str, Any]

# From Okabe and Ito's palette and Paul Tol's. The three lengths have no common factor.
COLOURS = ["#0072B2", "#E69F00", "#117733", "#CC79A7", "#D55E00", "#56B4E9", "#882255"]
COLOURS += ["#999933", "#332288", "#44AA99", "#AA4499"]
DASHES = [(), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (8, 2), (2.2, 2.2), (4, 1, 1, 1, 1, 1)]
MARKERS = "os^vDP<X>*phd"
LINKS = ["deepsc_paper", "deepsc", "per_word", "bilstm_jscc", "lm_jscc", "huffman_rs"]
LINKS += ["huffman_rs_best", "huffman_ldpc", "lm_ldpc", "lm_polar"]
ESTIMATORS = ["mine", "classifier", "smile", "dine", "nwj", "tuba", "js", "infonce", "chi2"]
ESTIMATORS += ["dine_lstm", "likelihood", "auto", "ksg"]
SHAPINGS = ["maxwell_boltzmann", "probabilistic", "geometric", "joint"]
# A system's number is the sum of its traits' numbers. These keep the usual company apart.
NUMBERS = {f"model={name}": number for number, name in enumerate(LINKS)}
NUMBERS |= {f"estimator={name}": number for number, name in enumerate(ESTIMATORS, 26)}
NUMBERS |= {f"model.shaping={name}": number for number, name in enumerate(SHAPINGS, 1)}
NUMBERS |= {"model=nit": 0, "model=atoms": 16, "prior=pretrained": 61}
NUMBERS |= {"phy=pilots": 13, "phy=ofdm": 26, "phy.qam=16": 39}


def _number(traits: frozenset[str]) -> int:
    """Other traits together draw a number from their checksum, which is never a plain link's."""
    known = sum(NUMBERS.get(trait, 0) for trait in traits)
    if others := sorted(traits - NUMBERS.keys()):
        spare = len(COLOURS) * len(DASHES) - len(LINKS)
        return len(LINKS) + (known + zlib.crc32("\n".join(others).encode())) % spare
    return known


def styles_of(systems: Mapping[str, frozenset[str]]) -> dict[str, Style]:
    """By name. Only the marker gives way, so that no two look alike, even in grey-scale."""
    styles: dict[str, Style] = {}
    taken: list[tuple[tuple, str]] = []
    for name in sorted(
        systems, key=lambda name: (len(systems[name]), _number(systems[name]), name)
    ):
        number = _number(systems[name])
        dash, start = DASHES[number % len(DASHES)], number % len(MARKERS)
        marker = min(
            MARKERS[start:] + MARKERS[:start],
            key=lambda m: (taken.count((dash, m)), any(m == used for _, used in taken)),
        )
        taken.append((dash, marker))
        colour = COLOURS[number % len(COLOURS)]
        styles[name] = {"color": colour, "linestyle": (0, dash) if dash else "-", "marker": marker}
    return styles


def for_another_metric(style: Style, number: int) -> Style:
    """A system's second or third line in one panel: thin and hollow, with another dash."""
    dash = () if style["linestyle"] == "-" else style["linestyle"][1]
    other = DASHES[(DASHES.index(dash) + number) % len(DASHES)]
    line = (0, other) if other else "-"
    return style | {"linestyle": line, "linewidth": 0.7, "markerfacecolor": "white"}
