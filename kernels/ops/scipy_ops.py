"""Kernels for the routines of SciPy that have a formula. SciPy loads when one is prepared."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from flopcal.kernels.kernel import COMPLEX, REAL, STRUCTURED, Array, Inputs, Kernel, Sizes, Work, study_of
from flopcal.kernels.ops import fourier, linalg
from flopcal.kernels.ops.elementwise import LENGTHS
from flopcal.kernels.ops.grids import in_turn, scattered, slow_only, with_studies
from flopcal.kernels.ops.matrices import structured

_DTYPES = (*REAL, "complex128")
_ORDERS = slow_only(linalg.ITERATIVE)
_COLUMNS, _OBLONG = slow_only(linalg.COLUMNS), slow_only(linalg.NOT_TOO_LONG)
_STRUCTURES = slow_only(linalg.STRUCTURES)
_PAIRS = scattered(
    "m n d", [((2, 150),), ((2, 150),), ((1, 60),)], count=30, quick=12, volume=10**5, always=[(100, 100, 20)]
)
_SEARCHES = scattered(
    "points d k",
    [((3, 300), (30, 30_000)), ((2, 3), (3, 3), (1, 8), (4, 32)), ((1, 1), (1, 5), (2, 60))],
    count=120,
    quick=40,
    volume=600_000,
    always=[(3000, 3, 3)],
)
_TREES = scattered(
    "points d", [((30, 20_000),), ((1, 8),)], count=14, quick=10, volume=10**5, always=[(3000, 3)]
)
_IN_SPACE = Sizes.of("points", [100, 700, 3000, 10_000, 17_000], held_out=[400, 2000, 7000], typical=3000)
_QUERIES = 200


def _scipy(name: str) -> Any:
    module, _, attribute = f"scipy.{name}".rpartition(".")
    return getattr(import_module(module), attribute)


def _late(name: str, **options: object) -> Callable[..., Any]:
    return lambda *arrays: _scipy(f"linalg.{name}")(*arrays, **options)


def _lapack(name: str, build: Callable[..., Work]) -> Kernel:
    def loaded_first(inputs: Inputs, *size: int) -> Work:
        import_module("scipy.linalg")
        return build(inputs, *size)

    return Kernel(f"scipy.linalg.{name}", loaded_first, _ORDERS, _DTYPES, family="lapack")


def _of_matrix(name: str, routine: Callable[..., Any], make: linalg.Maker, *, varies: bool = False) -> Kernel:
    """With `varies`, the routine iterates."""
    studies = [(STRUCTURED, partial(linalg.structures, routine), _STRUCTURES)] if varies else []
    return with_studies(_lapack(name, partial(linalg.square, routine, make)), studies)


def _any_shape(name: str, routine: Callable[..., Any], *, varies: bool = False) -> Kernel:
    studies = [("oblong", partial(linalg.oblong, routine), _OBLONG)]
    return with_studies(_of_matrix(name, routine, linalg.general, varies=varies), studies, ("float64",))


def _solver(name: str, prepare: Callable[[Inputs, int], Any], routine: Callable[..., Any]) -> Kernel:
    def build(inputs: Inputs, n: int, *sides: int) -> Work:
        return partial(routine, prepare(inputs, n), inputs.array(n, *sides))

    return with_studies(_lapack(name, build), [("columns", build, _COLUMNS)], REAL)


def _also(kernel: Kernel, dtypes: tuple[str, ...] = ("float64",), **others: Kernel) -> Kernel:
    """Makes studies of kernels that call the same routine with other options."""
    for label, other in others.items():
        shapes = [(study_of(study.name), study) for study in other.studies]
        studies = [
            (f"{label} {name}".strip(), each.build, each.sizes) for name, each in [("", other), *shapes]
        ]
        kernel = with_studies(kernel, studies, dtypes)
    return kernel


def _triangular(**options: object) -> Kernel:
    return _solver("solve_triangular", Inputs.invertible, _late("solve_triangular", **options))


def _cholesky(*, lower: bool) -> Kernel:
    return _of_matrix("cholesky", _late("cholesky", lower=lower), Inputs.positive_definite)


def _cho_solve(*, lower: bool) -> Kernel:
    factor = _late("cho_factor", lower=lower)
    return _solver("cho_solve", lambda x, n: factor(x.positive_definite(n)), _late("cho_solve"))


def _solve_structures(inputs: Inputs, n: int) -> Work:
    """It looks for structure first, and a triangular or banded matrix costs far less."""
    matrices = [inputs.positive_definite(n), np.triu(inputs.invertible(n)), structured(inputs, n)[-1]]
    return in_turn(*(partial(_late("solve"), matrix, inputs.array(n)) for matrix in matrices))


def _inv_structures(inputs: Inputs, n: int) -> Work:
    matrices = [inputs.positive_definite(n), np.triu(inputs.invertible(n))]
    return in_turn(*(partial(_late("inv"), matrix) for matrix in matrices))


def _least_squares(matrix: Array) -> object:
    return _late("lstsq")(matrix, matrix[::-1, -1])


def _transform(name: str, dtypes: tuple[str, ...]) -> Kernel:
    def build(inputs: Inputs, *shape: int) -> Work:
        make = fourier.inverse_real if name == "irfft" else fourier.transform
        work = make(_scipy(f"fft.{name}"), inputs, *shape)
        work()  # SciPy keeps the plan
        return work

    kernel = Kernel(f"scipy.fft.{name}", build, slow_only(fourier.LENGTHS), dtypes, family="fft")
    return with_studies(
        kernel, [("rows", partial(fourier.any_scaling, build), replace(fourier.STACKS, quick=()))]
    )


def _distances(name: str, metric: str) -> Kernel:
    def build(inputs: Inputs, m: int, n: int, d: int) -> Work:
        points = (
            [inputs.array(m, d), inputs.array(n, d)] if name == "cdist" else [inputs.array(m + n // 9, d)]
        )
        options: dict[str, dict[str, object]] = {
            "minkowski": {"p": 3},
            "mahalanobis": {"VI": np.eye(d)},
            "seuclidean": {"V": np.ones(d)},
        }
        return partial(_scipy(f"spatial.distance.{name}"), *points, metric, **options.get(metric, {}))

    is_usual = metric == "euclidean"
    label = f"scipy.spatial.distance.{name}{'' if is_usual else f'.{metric}'}"
    return Kernel(
        label, build, _PAIRS if is_usual else replace(_PAIRS, quick=()), ("float64",), family="spatial"
    )


def _tree(inputs: Inputs, points: int, d: int) -> Work:
    return partial(_scipy("spatial.KDTree"), inputs.array(points, d))


def _query(inputs: Inputs, points: int) -> Work:
    tree = _scipy("spatial.KDTree")(inputs.array(points, 3))
    return partial(tree.query, inputs.array(_QUERIES, 3), 3)


def _search(
    inputs: Inputs, points: int, d: int, k: int, period: float | None = None, **options: float
) -> Work:
    """Leaves of several sizes, so that the fit can tell the cost of a point from that of a fork."""
    leaf = int(inputs.rng.choice([4, 10, 16, 40]))
    tree = _scipy("spatial.KDTree")(inputs.array(points, d), leaf, boxsize=period)
    return partial(tree.query, inputs.array(_QUERIES // 4, d), k, **options)


def _query_structures(inputs: Inputs, points: int) -> Work:
    """Clouds, a surface and a line; asked at their own points, near them and far off; and an uneven tree."""
    cloud = inputs.rng.standard_normal((points, 3))
    surface = cloud / np.linalg.norm(cloud, axis=1, keepdims=True)
    line = cloud * (1, 0.01, 0.01)
    trees = [_scipy("spatial.KDTree")(data) for data in (cloud, surface, line)]
    trees.append(_scipy("spatial.KDTree")(cloud, leafsize=16, balanced_tree=False))
    offsets = inputs.rng.standard_normal((min(points, _QUERIES), 3))
    return in_turn(
        *(
            partial(tree.query, tree.data[: len(offsets)] + far * offsets, k)
            for tree in trees
            for far, k in ((0, 1), (0.1, 4), (1, 4))
        )
    )


_METRICS = [
    "euclidean",
    "sqeuclidean",
    "cityblock",
    "chebyshev",
    "minkowski",
    "cosine",
    "seuclidean",
    "mahalanobis",
]
_SOLVE = _solver("solve", Inputs.invertible, _late("solve"))
_SYMMETRIC = _solver("solve.symmetric", Inputs.positive_definite, _late("solve", assume_a="pos"))
_spatial = partial(Kernel, dtypes=("float64",), values=(0, 1), family="spatial")

KERNELS = [
    with_studies(
        _of_matrix("inv", _late("inv"), Inputs.invertible), [(STRUCTURED, _inv_structures, _STRUCTURES)]
    ),
    _of_matrix("det", _late("det"), linalg.modest_determinant),
    _also(_cholesky(lower=False), lower=_cholesky(lower=True)),
    _any_shape("lu_factor", _late("lu_factor")),
    with_studies(_SOLVE, [(STRUCTURED, _solve_structures, _STRUCTURES)]),
    _SYMMETRIC,
    _solver("lu_solve", lambda x, n: _late("lu_factor")(x.invertible(n)), _late("lu_solve")),
    _also(_cho_solve(lower=False), lower=_cho_solve(lower=True)),
    _also(
        _triangular(),
        lower=_triangular(lower=True),
        transposed=_triangular(trans=1),
        both=_triangular(lower=True, trans=1),
    ),
    with_studies(
        _any_shape("qr", _late("qr", mode="economic")),
        [("complete", partial(linalg.tall, _late("qr")), _OBLONG)],
        ("float64",),
    ),
    _any_shape("svd", _late("svd"), varies=True),
    _any_shape("svd.thin", _late("svd", full_matrices=False), varies=True),
    _any_shape("svd.values", _late("svdvals"), varies=True),
    with_studies(
        _any_shape("lstsq", _least_squares, varies=True),
        [
            (
                "columns",
                lambda x, n, r: partial(_late("lstsq"), x.array(3 * n, n), x.array(3 * n, r)),
                _COLUMNS,
            )
        ],
        ("float64",),
    ),
    *(_of_matrix(name, _late(name), Inputs.hermitian, varies=True) for name in ("eigh", "eigvalsh")),
    *(_of_matrix(name, _late(name), linalg.general, varies=True) for name in ("eig", "eigvals")),
    replace(
        _lapack("norm", lambda x, n: partial(_late("norm"), x.array(n))),
        sizes=slow_only(LENGTHS),
        family="blas",
    ),
    *(_transform(name, COMPLEX) for name in ("fft", "ifft", "irfft")),
    _transform("rfft", REAL),
    *(_also(_transform(name, REAL), REAL, inverse=_transform(f"i{name}", REAL)) for name in ("dct", "dst")),
    *(_distances(name, metric) for name in ("cdist", "pdist") for metric in _METRICS),
    _spatial("scipy.spatial.KDTree", _tree, _TREES),
    with_studies(
        _spatial("scipy.spatial.KDTree.query", _query, _IN_SPACE),
        [
            ("dimensions", _search, _SEARCHES),
            ("periodic", partial(_search, period=1), slow_only(_SEARCHES)),
            ("approximate", partial(_search, eps=0.5), slow_only(_SEARCHES)),
            *((f"p={p}", partial(_search, p=p), slow_only(_SEARCHES)) for p in (1, 3, np.inf)),
            (STRUCTURED, _query_structures, Sizes.of("points", [300, 5000])),
        ],
    ),
]
