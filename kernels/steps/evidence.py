"""One step of sensorimotor object recognition, after the evidence matching of Monty.

A hypothesis is a place on a learned object and a rotation of that object. The sensor moves and senses a
surface normal and a colour; a hypothesis gains evidence if the model holds the same where it predicts.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from flopcal.kernels.step import Array, Work, scaled

NEIGHBOURS = 3
MATCH_DISTANCE = 0.01  # metres
HUE_TOLERANCE = 0.1
PAST_WEIGHT = 0.9


class ObjectModel(NamedTuple):
    tree: Any  # a scipy.spatial.KDTree of the surface points
    normals: Array
    hues: Array


class Hypotheses(NamedTuple):
    locations: Array
    rotations: Array
    evidence: Array


class Observation(NamedTuple):
    displacement: Array
    normal: Array
    hue: float


def update(model: ObjectModel, hypotheses: Hypotheses, seen: Observation) -> Hypotheses:
    locations = hypotheses.locations + hypotheses.rotations @ seen.displacement
    expected_normals = hypotheses.rotations @ seen.normal
    distances, nearest = model.tree.query(locations, k=NEIGHBOURS)

    cosines = np.einsum("hkd,hd->hk", model.normals[nearest], expected_normals)
    angles = np.arccos(np.clip(cosines, -1, 1))
    pose_evidence = 1 - 2 * np.sin(angles / 2)
    hue_evidence = np.clip(1 - np.abs(model.hues[nearest] - seen.hue) / HUE_TOLERANCE, 0, None)
    closeness = (MATCH_DISTANCE - distances) / MATCH_DISTANCE
    scores = np.where(closeness > 0, (pose_evidence + hue_evidence) * closeness, -1)
    evidence = PAST_WEIGHT * hypotheses.evidence + scores.max(axis=1)
    return Hypotheses(locations, hypotheses.rotations, evidence)


def build(rng: np.random.Generator, scale: float) -> Work:
    """The object is an ellipsoid the size of a mug, and the first hypothesis is the true one."""
    from scipy.spatial import KDTree
    from scipy.spatial.transform import Rotation

    radii = np.array([0.04, 0.03, 0.05])
    directions = _unit(rng.standard_normal((scaled(3000, scale, least=20), 3)))
    points = directions * radii
    model = ObjectModel(KDTree(points), _unit(directions / radii), (directions[:, 2] + 1) / 2)

    count = scaled(6000, scale)
    starts = rng.integers(len(points), size=count)
    rotations = Rotation.from_quat(rng.standard_normal((count, 4))).as_matrix()
    target = np.argsort(np.linalg.norm(points - points[starts[0]], axis=1))[len(points) // 20]
    to_sensor = rotations[0].T
    seen = Observation(
        to_sensor @ (points[target] - points[starts[0]]),
        to_sensor @ model.normals[target],
        float(model.hues[target]),
    )
    return partial(update, model, Hypotheses(points[starts], rotations, np.zeros(count)), seen)


def _unit(vectors: Array) -> Array:
    units: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return units
