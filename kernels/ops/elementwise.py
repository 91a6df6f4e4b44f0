"""Kernels for ufuncs, with studies of their layouts and, where it matters, of their values."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from flopcal.kernels.kernel import COMPLEX, ITERATOR, REAL, VALUES, Array, Inputs, Kernel, Sizes, Work
from flopcal.kernels.ops.bands import bands
from flopcal.kernels.ops.grids import in_turn, slow_only, with_studies

Range: TypeAlias = tuple[float, float]

#: Lengths of an inner loop. With those on both sides of each vector width, a fit can tell the widths apart.
RUNS = Sizes.of(
    "n",
    [1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 13, 15, 16, 17, 21, 26, 31, 32, 33, 43, 70, 259, 1031],
    quick=[1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 26, 35, 259],
    held_out=[10, 50],
)
_FEW_RUNS = Sizes.of("n", [1, 2, 3, 6, 9, 20, 45, 259], quick=[1, 3, 6, 9, 20, 259], held_out=[50])
LENGTHS = Sizes.of(
    "n",
    [1, 9, 70, 259, 1031, 4096],
    quick=[9, 259, 4096],
    held_out=[777, 50, 3001],
    candidates=[3, 20, 131, 515],
)
_LONG = replace(LENGTHS, grid=(*LENGTHS.grid, (100_000,)), quick=(*LENGTHS.quick, (100_000,)))
_BANDS = Sizes.of("per_octave", [16], quick=[4])
_DRAWS = Sizes.of("draw", [1, 2, 3, 4], quick=[1, 2, 3], held_out=[5], typical=1)
_BOTH = REAL + COMPLEX
_USUAL = 0.7  # in the domain of nearly every function, and special to none


def _function(name: str) -> Any:
    """Looked up late, so that SciPy loads only for its own kernels."""
    if name == "_arg":
        return import_module("numpy._core._multiarray_umath")._arg
    if name in ("clip", "_ones_like"):
        return getattr(import_module("numpy._core.umath"), name)
    module, _, name = name.rpartition(".")
    return getattr(import_module(module or "numpy"), name)


def _operands(name: str, arrays: list[Any]) -> list[Any]:
    return [arrays[0], np.asarray(arrays[1]).astype("int32")] if name == "ldexp" else arrays


def _plain(name: str, inputs: Inputs, n: int) -> Work:
    function = _function(name)
    return partial(function, *_operands(name, [inputs.array(n) for _ in range(function.nin)]))


def _usual(inputs: Inputs, n: int) -> Array:
    """One value throughout, so that only the layout moves the cost."""
    low, high = inputs.values or (0, 1)
    value = _USUAL if low < _USUAL < high else low + _USUAL * (high - low)
    return np.full(n, value * (1 + 1j) if inputs.dtype in COMPLEX else value, inputs.dtype)


def _layouts(name: str, inputs: Inputs, n: int, *, exponent: float | None = None) -> Work:
    function = _function(name)
    count = function.nin if exponent is None else 1
    first, *rest = (_usual(inputs, n) for _ in range(count))
    cases = [[first, *rest], [_usual(inputs, 2 * n)[::2], *rest], [first[::-1], *rest]]
    if rest:
        cases.append([first, *(other[0] for other in rest)])
    if count == 2:
        cases.append([first[0], *rest])
    if n == 1:
        cases = [cases[0], [each[0] for each in cases[0]]]
    given = () if exponent is None else (exponent,)
    return in_turn(*(partial(function, *_operands(name, case), *given) for case in cases))


def _values(name: str, second: bool, inputs: Inputs, per_octave: int) -> Work:
    function = _function(name)
    if inputs.dtype in COMPLEX:
        rows = bands(per_octave if name == "exp" else 1, np.finfo(inputs.dtype).dtype.name)
        numbers = np.full(rows.shape, _USUAL * (1 + 1j), inputs.dtype)
        (numbers.imag if second else numbers.real)[:] = rows
        others = [_usual(inputs, rows.shape[1])] * (function.nin - 1)
        calls = [(row, *others) for row in numbers]
    else:
        rows = bands(per_octave, inputs.dtype)
        # A whole exponent, so that negative bases are in the domain.
        value = _USUAL if second else 3 if "power" in name else 0 if "logaddexp" in name else 1
        others = [np.full(rows.shape[1], value, inputs.dtype)] * (function.nin - 1)
        calls = [(*others, row) if second or name == "arctan2" else (row, *others) for row in rows]

    def work() -> None:
        with np.errstate(all="ignore"):
            for arguments in calls:
                function(*arguments)

    return work


def _kernel(
    name: str, family: str, dtypes: tuple[str, ...], values: Range, sizes: Sizes, runs: Sizes
) -> Kernel:
    kernel = Kernel(name, partial(_plain, name), sizes, dtypes, values, family, minor_dtypes=("complex64",))
    return with_studies(kernel, [("layouts", partial(_layouts, name), runs)])


def _by_value(kernel: Kernel, dtypes: tuple[str, ...], sizes: Sizes) -> Kernel:
    """Complex numbers, and a few real functions, have a second argument to study."""
    has_two = kernel.name in ("power", "float_power") or kernel.name.endswith(
        ("xlogy", "xlog1py", "rel_entr")
    )
    studies = (
        replace(
            kernel,
            name=f"{kernel.name}/{study}",
            build=partial(_values, kernel.name, second),
            sizes=sizes,
            dtypes=kinds,
            studies=(),
        )
        for second, study in zip((False, True), VALUES, strict=True)
        if (kinds := tuple(dtype for dtype in dtypes if not second or has_two or dtype in COMPLEX))
    )
    return replace(kernel, studies=(*studies, *kernel.studies))


def _arithmetic(names: str, dtypes: tuple[str, ...]) -> list[Kernel]:
    return [_kernel(name, "arithmetic", dtypes, (0.5, 2), _LONG, RUNS) for name in names.split()]


def _simple(
    names: str, dtypes: tuple[str, ...], *, family: str = "comparison", rare: bool = False
) -> list[Kernel]:
    sizes, runs = (slow_only(LENGTHS), slow_only(_FEW_RUNS)) if rare else (LENGTHS, _FEW_RUNS)
    return [_kernel(name, family, dtypes, (-3, 3), sizes, runs) for name in names.split()]


def _elementary(names: str, dtypes: tuple[str, ...], values: Range, *, rare: bool = False) -> list[Kernel]:
    sizes, runs, fine = (slow_only(each) if rare else each for each in (LENGTHS, _FEW_RUNS, _BANDS))
    kernels = (_kernel(name, "elementary", dtypes, values, sizes, runs) for name in names.split())
    return [
        _by_value(kernel if kernel.name == "exp" else _real_when_quick(kernel), dtypes, fine)
        for kernel in kernels
    ]


def _real_when_quick(kernel: Kernel) -> Kernel:
    return replace(kernel, minor_dtypes=COMPLEX, studies=tuple(map(_real_when_quick, kernel.studies)))


def _power(name: str, exponent: float, dtypes: tuple[str, ...], *, own_loop: bool = True) -> Kernel:
    build = lambda inputs, n: partial(np.power, inputs.array(n), exponent)  # noqa: E731
    kernel = Kernel(f"power.{name}", build, LENGTHS, dtypes, (0.1, 10), "elementary", minor_dtypes=COMPLEX)
    return with_studies(
        kernel, [("layouts", partial(_layouts, "power", exponent=exponent), _FEW_RUNS)] * own_loop
    )


def _whole_powers(inputs: Inputs, exponent: int) -> Work:
    return in_turn(*(partial(np.power, inputs.array(4), each) for each in (exponent, -exponent)))


def _scalar(name: str, function: Callable[..., Any], dtypes: tuple[str, ...]) -> Kernel:
    def build(inputs: Inputs, draw: int) -> Work:
        return partial(function, *inputs.array(1 if function is abs else 2))

    family = "elementary" if name == "power" else "arithmetic"
    return Kernel(f"scalar.{name}", build, _DRAWS, dtypes, (0.5, 2), family)


def _scalar_powers(inputs: Inputs, draw: int) -> Work:
    return in_turn(*(partial(operator.pow, inputs.array(1)[0], exponent) for exponent in (-2, -1, 0, 1, 2)))


def _ragged(inputs: Inputs, axes: int) -> Work:
    """A view whose axes the iterator cannot merge."""
    return partial(np.negative, inputs.array(*[3] * axes)[(slice(2),) * axes])


def _special(names: str) -> str:
    return " ".join(f"scipy.special.{name}" for name in names.split())


_ANY, _POSITIVE, _UNIT = (-3.0, 3.0), (0.1, 10.0), (-0.95, 0.95)
_ITERATOR = (ITERATOR, _ragged, Sizes.of("axes", [2, 3, 4, 5]))
_WHOLE = ("whole", _whole_powers, Sizes.of("exponent", [3, 4, 5, 6, 7, 8, 11, 15, 16, 30], quick=[]))

KERNELS = [
    *_arithmetic("add subtract multiply divide square reciprocal", _BOTH),
    *(_by_value(kernel, COMPLEX, _BANDS) for kernel in _arithmetic("sqrt", _BOTH)),
    *_simple("degrees radians deg2rad rad2deg", REAL, family="arithmetic"),
    *_simple("ldexp modf spacing", REAL, family="arithmetic", rare=True),
    *(
        replace(kernel, studies=(replace(kernel.studies[0], sizes=RUNS),))
        for kernel in _simple("absolute maximum minimum clip", _BOTH)
    ),
    *(with_studies(kernel, [_ITERATOR]) for kernel in _simple("negative", _BOTH)),
    *_simple(
        "equal not_equal less less_equal greater greater_equal sign conjugate isnan isinf isfinite rint",
        _BOTH,
    ),
    *_simple("floor ceil trunc fabs", REAL),
    *_simple(
        "fmax fmin positive logical_and logical_or logical_xor logical_not _ones_like", _BOTH, rare=True
    ),
    *_simple("heaviside signbit copysign frexp nextafter", REAL, rare=True),
    *_elementary("exp sin cos tan tanh expm1 sinh cosh arctan", _BOTH, _ANY),
    *_elementary("log log2 log10 log1p power", _BOTH, _POSITIVE),
    *_elementary("arcsin arccos", _BOTH, _UNIT),
    *_elementary("arctan2 hypot logaddexp remainder floor_divide", REAL, _ANY),
    *_elementary("exp2 arcsinh", _BOTH, _ANY, rare=True),
    *_elementary("arctanh", _BOTH, _UNIT, rare=True),
    *_elementary("arccosh", _BOTH, (1.1, 10), rare=True),
    *_elementary("float_power", ("float64", "complex128"), _POSITIVE, rare=True),
    *_elementary("cbrt logaddexp2 fmod divmod", REAL, _ANY, rare=True),
    *_simple("_arg", COMPLEX, family="elementary", rare=True),
    *_elementary(_special("erf expit ndtr"), REAL, _ANY),
    *_elementary(_special("erfc erfcx log_expit log_ndtr exp2 exp10 expm1 cbrt"), REAL, _ANY, rare=True),
    *_elementary(_special("erfinv erfcinv logit ndtri"), REAL, (0.05, 0.95), rare=True),
    *_elementary(_special("gamma gammaln psi xlogy xlog1py entr rel_entr log1p"), REAL, _POSITIVE, rare=True),
    with_studies(_power("cube", 3, _BOTH, own_loop=False), [_WHOLE]),
    *(
        _power(*each, _BOTH)
        for each in (("square", 2), ("root", 0.5), ("inverse", -1), ("one", 1), ("zero", 0))
    ),
    *(
        _scalar(*each, _BOTH)
        for each in (("add", operator.add), ("subtract", operator.sub), ("absolute", abs))
    ),
    *(_scalar(*each, _BOTH) for each in (("multiply", operator.mul), ("divide", operator.truediv))),
    with_studies(_scalar("power", operator.pow, _BOTH), [("whole", _scalar_powers, _DRAWS)]),
    *(
        _scalar(*each, REAL)
        for each in (("floor_divide", operator.floordiv), ("remainder", operator.mod), ("divmod", divmod))
    ),
]
