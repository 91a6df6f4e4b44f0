"""Turns the counter's lanes and incidents into a reading."""

import importlib
import platform
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from flopcal.harness.rule import CLASSES, Mix, Operation, Rule
from flopcal.harness.trace._trace import lib
from flopcal.harness.trace.kinds import Kind, lanes_by_kind

_INCIDENTS = {
    lib.TRACE_LOST: "The counter lost control of a thread (at a debugger's breakpoint, or at code that it "
    "cannot copy), and what that thread did next is not counted.",
    lib.TRACE_UNSEEN: "A thread that the counter could not adopt ran during the block, and is not counted.",
    lib.TRACE_CHILD: "A child process was started during the block, and its work is not counted.",
}


def _flops(lanes: Mapping[Kind, int], rule: Rule) -> int:
    return sum(rule.weight(kind.operation) * count for kind, count in lanes.items() if kind.operation)


@dataclass(frozen=True)
class TraceReading:
    """The exact instruction mix of a block, and a rule to read it under."""

    flops: int
    caveats: tuple[str, ...]
    _lanes: Mapping[Kind, int]
    _rule: Rule

    @classmethod
    def of_block(cls, block: Any, rule: Rule, other_caveats: tuple[str, ...]) -> "TraceReading":
        lanes = lanes_by_kind(block.lanes, block.kinds)
        caveats = (*_block_caveats(block, lanes, rule), *_instruction_caveats(lanes, rule), *other_caveats)
        return cls(_flops(lanes, rule), caveats, lanes, rule)

    @classmethod
    def of_forked_child(cls, rule: Rule) -> "TraceReading":
        return cls(0, ("The block was opened before a fork, and counts nothing in the child.",), {}, rule)

    @cached_property
    def mix(self) -> Mix:
        mix: Counter[Operation] = Counter()
        for kind, count in self._lanes.items():
            if kind.operation:
                mix[kind.operation] += count
        return dict(sorted(mix.items()))

    @property
    def by_class(self) -> Mapping[str, int]:
        lanes: Counter[str] = Counter()
        for operation, count in self.mix.items():
            lanes[operation.kind] += count
        return {kind: lanes[kind] for kind in CLASSES if lanes[kind]}

    @property
    def by_precision(self) -> Mapping[str, int]:
        return self._flops_by(lambda operation: operation.precision)

    @property
    def by_width(self) -> Mapping[str, int]:
        return self._flops_by(lambda operation: operation.width)

    def _flops_by(self, group: Callable[[Operation], str]) -> dict[str, int]:
        flops: Counter[str] = Counter()
        for operation, count in self.mix.items():
            flops[group(operation)] += self._rule.weight(operation) * count
        return dict(+flops)


def _block_caveats(block: Any, lanes: Mapping[Kind, int], rule: Rule) -> Iterator[str]:
    yield from (caveat for incident, caveat in _INCIDENTS.items() if block.incidents[incident])
    if block.paused:
        yield "The block ran inside flopcal's own bookkeeping, where its thread is not counted."
    if block.overlapped and (
        foreign := _flops(lanes, rule) - _flops(lanes_by_kind(block.own_lanes, block.kinds), rule)
    ):
        yield (
            f"Another thread was measuring at the same time. A block counts every thread, and {foreign:,} "
            "of these FLOPs ran on threads other than the one that opened it."
        )


def _instruction_caveats(lanes: Mapping[Kind, int], rule: Rule) -> Iterator[str]:
    if unclassed := {kind.sample: count for kind, count in lanes.items() if not kind.operation}:
        architecture = importlib.import_module(f"flopcal.harness.trace.{platform.machine()}")
        names = sorted(
            f"{architecture.name_instruction(code)} ({count:,})" for code, count in unclassed.items()
        )
        yield f"Instructions that do floating-point work of unknown size are left out: {', '.join(names)}."
    if not rule.masked_lanes and (masked := _flops({k: n for k, n in lanes.items() if k.masked}, rule)):
        yield (
            f"Rule {rule.name!r} leaves out masked lanes, but the trace back end counts masked instructions "
            f"at full width: up to {masked:,} of these FLOPs are too many."
        )
