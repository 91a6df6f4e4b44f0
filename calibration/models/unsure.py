"""Where the fit of one kernel is least sure: what an explorer asks before it picks a size."""

import math
from collections.abc import Sequence

from flopcal.calibration.sample import Sample
from flopcal.kernels.kernel import Size

_NEIGHBOURS = 4
_LEAST_DISAGREEMENT = 0.002  # so that wide gaps are filled even where all looks smooth


def doubts(samples: Sequence[Sample], sizes: Sequence[Size]) -> list[float]:
    """For each size, its distance from the nearest one measured, times how far its neighbours disagree.

    They disagree by as much as measured / analytic differs among them. That takes no fit, so it is cheap.
    """
    sums: dict[Size, tuple[int, int]] = {}
    for sample in samples:
        measured, analytic = sums.get(sample.size, (0, 0))
        sums[sample.size] = measured + sample.measured, analytic + sample.analytic
    known = [
        (_place(size), math.log((measured + 1) / ((analytic or math.prod(size)) + 1)))
        for size, (measured, analytic) in sums.items()
    ]
    return [_doubt(_place(size), known) if known else math.inf for size in sizes]


def _place(size: Size) -> list[float]:
    return [math.log(length) for length in size]


def _doubt(place: list[float], known: list[tuple[list[float], float]]) -> float:
    nearest = sorted((math.dist(place, other), ratio) for other, ratio in known)[:_NEIGHBOURS]
    ratios = [ratio for _, ratio in nearest]
    return nearest[0][0] * (max(ratios) - min(ratios) + _LEAST_DISAGREEMENT)
