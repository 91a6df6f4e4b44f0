"""SciPy's distances and KD-tree. The tree's figures are Floppy's: nominal, as the work follows the data."""

from math import log2

from flopcal.counting.formulas.elementwise import WEIGHTS
from flopcal.counting.formulas.work import Formulas, Work
from flopcal.counting.opcall import OpCall

FORMULAS = Formulas()


@FORMULAS.of("scipy.spatial.KDTree")
def build(call: OpCall) -> int:
    points, dimensions = call.inputs[0].shape
    return int((5 + dimensions) * points * log2(max(points, 1)))


@FORMULAS.of("scipy.spatial.KDTree.query")
def query(call: OpCall) -> int:
    """Per query: the descent, and then for each point examined its distance, the heap and a bounding box."""
    points, dimensions = call.inputs[0].shape
    depth = log2(max(points, 1))
    per_point = 4 * dimensions + 1 + log2(call.param("k")) + dimensions
    return int(call.inputs[1].size // dimensions * (dimensions * depth + int(depth) * per_point))


@FORMULAS.of("scipy.spatial.distance.cdist", "scipy.spatial.distance.pdist")
def distances(call: OpCall) -> Work | None:
    d, power = call.inputs[0].shape[-1], WEIGHTS["power"].real
    per_pair = {
        "sqeuclidean": Work(d, d),
        "euclidean": Work(d, d + 1),
        "seuclidean": Work(d, 2 * d + 1),
        "mahalanobis": Work(d * d + d, d + 1),
        "cityblock": Work(other=2 * d),
        "chebyshev": Work(other=d),
        "minkowski": Work(other=(2 + power) * d + power),
        "cosine": Work(d, 3),
    }.get(call.variant)
    if per_pair is None:
        return None
    rows = [operand.shape[0] for operand in call.inputs]
    pairs = rows[0] * rows[1] if call.op.endswith("cdist") else rows[0] * (rows[0] - 1) // 2
    lengths = sum(rows) * Work(d, 1) if call.variant == "cosine" else Work()
    return pairs * (per_pair + Work(other=d if call.param("weighted") else 0)) + lengths
