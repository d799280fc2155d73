"""A system's colour and dash follow from its settings, so it has them in every figure.

A text link keeps its colour on every physical layer, and the layer sets its dash.
"""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from semcomm.reports.run import is_of_layer

Style = dict[str, Any]
Dash = tuple[float, ...]  # lengths on and off; empty for a solid line

# From Okabe and Ito's palette and Paul Tol's.
COLOURS = ["#0072B2", "#E69F00", "#117733", "#CC79A7", "#D55E00", "#56B4E9", "#882255"]
COLOURS += ["#999933", "#332288", "#44AA99", "#AA4499"]
# The usual layers get the plain dashes.
PLAIN_DASHES: list[Dash] = [(), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (8, 2), (2.2, 2.2)]
OTHER_DASHES: list[Dash] = [(12, 1.2), (6, 1), (2.5, 0.8), (1, 2.5), (4, 3.5), (6, 1, 3, 1)]
OTHER_DASHES += [(9, 1, 1, 1), (2.5, 1, 1, 1), (4, 1, 1, 1, 1, 1), (8, 1, 1, 1, 1, 1)]
OTHER_DASHES += [(4, 1, 4, 1, 1, 1), (1, 1, 1, 3), (3, 1, 3, 3)]
REFERENCE_DASHES: list[Dash] = [(), (1, 1.5), (5, 2), (5, 1.5, 1, 1.5)]
MARKERS = "os^vDP<X>*phd"
LINKS = ["deepsc_paper", "deepsc", "per_word", "bilstm_jscc", "lm_jscc", "huffman_rs"]
LINKS += ["huffman_rs_best", "huffman_ldpc", "lm_ldpc", "lm_polar"]
ESTIMATORS = ["mine", "classifier", "smile", "dine", "nwj", "tuba", "js", "infonce", "chi2"]
ESTIMATORS += ["dine_lstm", "likelihood", "auto", "ksg"]
SHAPINGS = ["maxwell_boltzmann", "probabilistic", "geometric", "joint"]
# A system's colour is at the sum of its traits' numbers. These keep the usual comparisons apart.
NUMBERS = {f"model={name}": number for number, name in enumerate(LINKS)}
NUMBERS |= {f"estimator={name}": number for number, name in enumerate(ESTIMATORS, 26)}
NUMBERS |= {f"model.shaping={name}": number for number, name in enumerate(SHAPINGS, 1)}
NUMBERS |= {"model=nit": 0, "model=atoms": 16, "prior=pretrained": 61}
LAYERS = [{"phy=ideal"}, {"phy=pilots"}, {"phy=ofdm"}, {"phy=ideal", "phy.qam=16"}]
LAYERS += [{"phy=ideal", "phy.feedback=snr"}, {"phy=pilots", "phy.qam=16"}]


def _checksum(traits: Iterable[str]) -> int:
    return zlib.crc32("\n".join(sorted(traits)).encode())


def _is_plain(traits: frozenset[str]) -> bool:
    return traits - {"phy=ideal"} in [{f"model={name}"} for name in LINKS]


def _line(dash: Dash) -> Any:
    return (0, dash) if dash else "-"


def styles_of(systems: Mapping[str, frozenset[str]]) -> dict[str, Style]:
    """By name. Only the marker depends on the others, so that all differ, even in grey-scale."""
    styles: dict[str, Style] = {}
    taken: list[tuple[Dash, str]] = []
    for name in sorted(systems, key=lambda name: (not _is_plain(systems[name]), name)):
        layer = {trait for trait in systems[name] if is_of_layer(trait.partition("=")[0])}
        traits = systems[name] - layer
        number = sum(NUMBERS.get(trait, 0) for trait in traits) + _checksum(traits - NUMBERS.keys())
        dash = OTHER_DASHES[_checksum(layer or traits) % len(OTHER_DASHES)]
        if layer in LAYERS:
            dash = PLAIN_DASHES[LAYERS.index(layer)]
        start = number % len(MARKERS)
        marker = min(
            MARKERS[start:] + MARKERS[:start],
            key=lambda m: (taken.count((dash, m)), any(m == used for _, used in taken)),
        )
        taken.append((dash, marker))
        colour = COLOURS[number % len(COLOURS)]
        styles[name] = {"color": colour, "linestyle": _line(dash), "marker": marker}
    return styles


def for_another_metric(style: Style, number: int) -> Style:
    """A system's second or third line in one panel: thin and hollow, with that metric's dash."""
    dash = PLAIN_DASHES[number % len(PLAIN_DASHES)]
    return style | {"linestyle": _line(dash), "linewidth": 0.7, "markerfacecolor": "white"}


def reference_style(number: int = 0, is_grey: bool = False) -> Style:
    """Limits and true values are black or grey, and have no marker."""
    dash = _line(REFERENCE_DASHES[number % len(REFERENCE_DASHES)])
    return {"color": "0.55" if is_grey else "black", "linestyle": dash, "linewidth": 0.8}
