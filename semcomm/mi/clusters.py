"""Whether rows come in many small clusters, as those of subjects do when nobody names them."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from semcomm.estimate import Estimate, worst
from semcomm.mi.scoring import FoldScore
from semcomm.mi.views import PairView

MAX_QUERIES, MAX_NEIGHBOURS = 1000, 512
MIN_CLUSTERS = 16
MIN_DROP = 1.08
MAX_DISTANCES = 2**24  # held at once


def _growth(points: Tensor, ranks: np.ndarray) -> np.ndarray:
    """(queries, ranks - 1): of ln(distance) between these neighbours. It is about 1 / dimension."""
    queries = points[:: max(1, len(points) // MAX_QUERIES)]
    nearest = [
        torch.cdist(part, points).topk(ranks[-1] + 1, largest=False).values[:, ranks]
        for part in queries.split(max(1, MAX_DISTANCES // len(points)))
    ]
    expected = np.diff([(1 / np.arange(1, rank)).sum() for rank in ranks])  # of D ln(distance)
    return torch.cat(nearest).clamp(min=1e-9).log().diff().cpu().numpy() / expected


def cluster_size(points: Tensor, is_suspected: bool = False) -> int:
    """About how many of the rows (n, d) each cluster has, or 1 if there are none.

    Under a smooth density in D dimensions, the distance to the j-th neighbour grows as j^(1/D), or
    faster where the density falls off. Around clusters it grows fast while j passes their size, and
    more slowly after that. Where they are suspected, the fall of a Gaussian density is taken out,
    which shows clusters that overlap.
    """
    ranks = 2 ** np.arange(int(np.log2(min(MAX_NEIGHBOURS, len(points) // MIN_CLUSTERS))) + 1)
    points = points.double()  # near rows on a curve differ in the last digits of float32
    growth = _growth(points, ranks)
    if is_suspected:
        noise = torch.from_numpy(np.random.default_rng(0).normal(size=points.shape)).to(points)
        spread = torch.linalg.svdvals(points - points.mean(0))
        growth /= _growth(noise[:, : len(spread)] * spread, ranks).mean(0)
    mean, stderr = growth.mean(0), growth.std(0) / len(growth) ** 0.5
    later = np.minimum.accumulate((mean + 2 * stderr)[::-1])[::-1]
    drop = (mean - 2 * stderr) / (later + 1e-9)
    return int(ranks[drop.argmax() + 1]) if drop.max() > MIN_DROP else 1


def allowing_for_clusters(
    found: Estimate, view: PairView, linear: FoldScore, best: FoldScore, has_failed: bool
) -> tuple[Estimate, str]:
    """With a note, if clusters widen the interval.

    A model can learn small clusters one by one. So the low end is then the `linear` law's score,
    less what chance gives where there are only as many independent rows as clusters.
    """
    (x, y), rows = view.sides, len(view.sides[0].states)
    points = [own for own, side in zip(view.points, view.sides, strict=True) if side.is_continuous]
    is_memorised = has_failed and best.gap > best.held_out / 2
    size = cluster_size(torch.cat(points, 1), is_memorised) if points and found.low > 0 else 1
    # A winding curve can look alike, but a model fits it, and each side alone is smooth.
    if size > 1 and not has_failed and max(map(cluster_size, points)) == 1:
        return found, ""
    # Clusters around the values of a discrete side are the dependence itself.
    if size == 1 or any(s.is_discrete and 8 * size * s.states.max() > rows for s in (x, y)):
        return found, ""
    least = linear.least - x.width * y.width * size / rows - 2 * linear.stderr * size**0.5
    found = replace(found, below=max(found.below, found.value - least))
    if not found.is_wide:
        return found, ""
    return replace(found, flag=worst([found.flag, "model_limited"])), (
        f"The rows come in clusters of about {size} or fewer. If those are subjects, sites or "
        "devices, the value partly tells which one a row is from: name them in `groups`."
    )
