"""The plain correction constants, measured / analytic, each with the sizes that it holds for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median

from flopcal.calibration.explorer import relative_error
from flopcal.calibration.result import Row, parse_size
from flopcal.harness.rule import CLASSES
from flopcal.kernels.kernel import study_of

#: A constant's range of sizes grows downwards while the ratio stays within this share of it.
STEADY = 0.05
_LEAST_POINTS = 3


def parent_kernel(name: str) -> str:
    """The kernel that a study belongs to, or else the name itself."""
    return name.partition("/")[0]


def corrections(measurements: Sequence[Row], kernels: Sequence[Row]) -> list[Row]:
    """One row of corrections.csv for each op, variant and dtype in these rows of measurements.csv."""
    groups: dict[tuple[str, str, str], list[Row]] = defaultdict(list)
    for row in measurements:
        if row["role"] != "program" and not study_of(row["kernel"]):
            groups[row["op"], row["variant"], row["dtype"]].append(row)
    families = {row["kernel"]: row["family"] for row in kernels}
    found = [_correction(rows) for rows in groups.values() if any(row["role"] == "fit" for row in rows)]
    return [row | {"family": families[row["kernel"]]} for row in found]


def _correction(rows: Sequence[Row]) -> Row:
    fitted = [row for row in rows if row["role"] == "fit"]
    # Kernels share ops, and float32 input can reach a float64 routine; one episode sets the constant.
    best = min(fitted, key=lambda row: (row["kernel"] != row["op"], row["kernel_dtype"] != row["dtype"]))
    own = [
        row
        for row in fitted
        if (row["kernel"], row["kernel_dtype"]) == (best["kernel"], best["kernel_dtype"])
    ]
    priced = [row for row in own if row["analytic"]]
    scale = "analytic" if priced else "elements"
    steady = _steady_range(priced or own, scale)
    first, last = steady[0], steady[-1]
    ratios = [_ratio(row, scale) for row in steady]
    errors = [relative_error(row["predicted"], row["measured"]) for row in rows if row["role"] == "held-out"]
    return {
        **{name: last[name] for name in ("op", "variant", "dtype", "kernel", "analytic", "measured")},
        **({"constant": median(ratios), "low": min(ratios), "high": max(ratios)} if priced else {}),
        "per_element": median(_ratio(row, "elements") for row in steady),
        "size_from": first["size"],
        "size_to": last["size"],
        "least_dimension": min(map(_least_dimension, steady)),
        "analytic_from": first["analytic"],
        "analytic_to": last["analytic"],
        "points": len(steady),
        "held_out_points": len(errors),
        "held_out_median": median(errors) if errors else None,
        "held_out_worst": max(errors, default=None),
        **_agreement(rows),
        **_mix(steady),
    }


def _ratio(row: Row, scale: str) -> float:
    return float(row["measured"] / max(row[scale], 1))


def _least_dimension(row: Row) -> int:
    return min(parse_size(row["size"]))


def _steady_range(rows: Sequence[Row], scale: str) -> list[Row]:
    """The calls from the bulkiest down to where the ratio leaves their level, smallest first.

    A long, thin product is large but unlike a square one, so bulk goes by the least dimension.
    """
    ordered = sorted(rows, key=lambda row: (_least_dimension(row), row[scale]))
    ratios = [_ratio(row, scale) for row in ordered]
    start = max(0, len(ordered) - _LEAST_POINTS)
    level = median(ratios[start:])
    while start and abs(ratios[start - 1] - level) <= STEADY * level:
        start -= 1
    # The range is stated by two lower bounds, so every call within them has to count, steady or not.
    dimension, amount = _least_dimension(ordered[start]), min(row[scale] for row in ordered[start:])
    within = [row for row in rows if _least_dimension(row) >= dimension and row[scale] >= amount]
    return sorted(within, key=lambda row: row[scale])


def _agreement(rows: Sequence[Row]) -> Row:
    pairs = [(row["measured"], row["traced"]) for row in rows if row["traced"] is not None]
    if not pairs:
        return {}
    measured, traced = map(sum, zip(*pairs, strict=True))
    return {
        "agreement": 1.0 if measured == traced else measured / max(traced, 1),
        "agreement_worst": max(relative_error(*pair) for pair in pairs),
    }


def _mix(rows: Sequence[Row]) -> Row:
    lanes: Counter[str] = Counter()
    for row in rows:
        lanes.update({kind: row.get(f"lanes_{kind}") or 0 for kind in CLASSES})
    total = lanes.total()
    return {f"share_{kind}": lanes[kind] / total for kind in CLASSES} if total else {}
