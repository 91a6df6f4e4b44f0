"""Searching a KD-tree: the cost of one query, which follows the data far more than any other op's."""

import math

from flopcal.calibration.models.part import Form, Key, Part
from flopcal.calibration.models.vocabulary import Vocabulary, thresholds
from flopcal.counting.opcall import OpCall

_LEAF_SIZE = 10  # KDTree's default; a call does not show it
QUERY = Form(
    "formula",
    Vocabulary(
        {"d": 3, "depth": 2, "leaf": 1, "k": 1, "root_k": 1},
        (*thresholds("d", (1, 2, 3, 4)), *thresholds("k", (1,))),
        degree=4,
        first=("d leaf", "depth"),
        most_terms=8,
    ),
    scale=("d",),
    bounded=("points", "d", "k"),
    drift=0.5,
    data_dependent=True,
)


def query(call: OpCall) -> list[Part]:
    """The tree halves its points until a leaf holds few enough, so leaves are between half full and full."""
    (points, d), k = call.inputs[0].shape, call.param("k")
    depth = max(math.ceil(math.log2(points / _LEAF_SIZE)), 0)
    leaf = points / 2**depth
    dimensions = {"points": points, "d": d, "k": k, "root_k": math.sqrt(k), "depth": depth, "leaf": leaf}
    return [Part(Key(call.op, call.dtype), QUERY, dimensions, call.inputs[1].size // d)]
