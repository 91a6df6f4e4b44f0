"""SciPy's distances and KD-tree. The cost of a search follows the data far more than any other op's."""

import math

from flopcal.calibration.models.part import Form, Key, Part
from flopcal.calibration.models.vocabulary import Vocabulary, tails, thresholds
from flopcal.counting.opcall import OpCall

_LEAF_SIZE = 10  # KDTree's default; a call does not show it
DISTANCES = Form(
    "formula",
    Vocabulary(
        {"d": 2, "pairs": 1, "rows": 1},
        (*tails("d", (2, 4)), *thresholds("d", (1, 3))),
        3,
        ("pairs d", "pairs", "rows d"),
        8,
    ),
    scale=("d",),
    bounded=(),
)
TREE = Form("formula", Vocabulary({"nodes": 1, "d": 1}, first=("nodes d",)), scale=("d",), bounded=())
QUERY = Form(
    "formula",
    Vocabulary({"d": 4, "depth": 1, "leaf": 1, "k": 1, "root_k": 1}, (), 6, ("d leaf",), most_terms=6),
    scale=("d",),
    bounded=("points", "d", "k"),
    drift=0.5,
    data_dependent=True,
)


def distances(call: OpCall) -> list[Part]:
    rows = [operand.shape[0] for operand in call.inputs]
    pairs = rows[0] * rows[1] if call.op.endswith("cdist") else rows[0] * (rows[0] - 1) // 2
    key = Key(f"{call.op} {call.variant}", call.dtype, "weighted" if call.param("weighted") else "")
    return [Part(key, DISTANCES, {"pairs": pairs, "rows": sum(rows), "d": call.inputs[0].shape[-1]})]


def tree(call: OpCall) -> list[Part]:
    """The points are halved until a leaf holds few enough."""
    points, d = call.inputs[0].shape
    whole = 2 ** max(_depth(points) - 1, 0)
    nodes = whole - 1 + min(max(points - whole * _LEAF_SIZE, 0), whole)
    return [Part(Key(call.op, call.dtype), TREE, {"nodes": nodes, "d": d})]


def query(call: OpCall) -> list[Part]:
    """Leaves are between half full and full, so the cost does not grow smoothly with the tree."""
    (points, d), k = call.inputs[0].shape, call.param("k")
    depth = _depth(points)
    leaf = points / 2**depth
    dimensions = {"points": points, "d": d, "k": k, "root_k": math.sqrt(k), "depth": depth, "leaf": leaf}
    return [Part(Key(call.op, call.dtype), QUERY, dimensions, call.inputs[1].size // d)]


def _depth(points: int) -> int:
    return max(math.ceil(math.log2(points / _LEAF_SIZE)), 0)
