"""What one call of a layer costs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod

from flopcal.counting.opcall import Param, Shape


@dataclass(frozen=True)
class Cost:
    """The forward pass on real numbers. A comparison, a sign change, an exp or a power counts as 1."""

    layer: str
    input_shapes: tuple[Shape, ...]
    output_shape: Shape
    flops: int  # with a multiply-add as 2
    fused_flops: int  # with a multiply-add as 1
    reads: int  # elements; each is read once, whatever the implementation
    writes: int
    params: Mapping[str, Param] = field(default_factory=dict, hash=False)


def cost(
    layer: str,
    inputs: tuple[Shape, ...],
    output: Shape,
    flops: int,
    *,
    fused: int | None = None,
    reads: int | None = None,
    writes: int | None = None,
    params: Mapping[str, Param] | None = None,
) -> Cost:
    """Unless told otherwise: no multiply-adds, all of the inputs are read, and the output is written."""
    return Cost(
        layer,
        inputs,
        output,
        flops,
        flops if fused is None else fused,
        sum(map(prod, inputs)) if reads is None else reads,
        prod(output) if writes is None else writes,
        params or {},
    )
