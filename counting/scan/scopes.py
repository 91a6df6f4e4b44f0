"""Python's scopes, with what each name may be at the current point of the walk."""

from collections import ChainMap
from collections.abc import Sequence
from typing import Literal

from flopcal.counting.scan.libraries import Ref
from flopcal.counting.scan.project import UNKNOWN, Value, union


class Scope:
    def __init__(
        self, kind: Literal["module", "class", "function", "comprehension"], ref: Ref, parent: "Scope | None"
    ) -> None:
        self.kind = kind
        self.ref = ref
        self.parent = parent
        self.names: ChainMap[str, Value] = ChainMap()  # one map for each branch that we are inside
        self.globals: set[str] = set()

    def lookup(self, name: str) -> Value:
        """An unbound global stays a reference: a star import or another function may bind it."""
        scope = self
        while scope.parent:
            if name in scope.names and (scope is self or scope.kind != "class" or self._is_inline_in(scope)):
                return scope.names[name]
            scope = scope.parent
        if name in scope.names and (scope.names[name] or scope is self):
            return scope.names[name]
        return frozenset([(*scope.ref, name)])

    def enclosing(self, *kinds: str) -> "Scope | None":
        scope: Scope | None = self
        while scope and scope.kind not in kinds:
            scope = scope.parent
        return scope

    def begin_branch(self) -> None:
        self.names.maps.insert(0, {})

    def end_branch(self) -> dict[str, Value]:
        return dict(self.names.maps.pop(0))

    def merge(self, branches: Sequence[dict[str, Value]]) -> None:
        """Any one of these branches has run."""
        for name in set().union(*branches):
            before = (
                self.names.get(name, UNKNOWN) if any(name not in branch for branch in branches) else UNKNOWN
            )
            self.names[name] = union([before, *(branch.get(name, UNKNOWN) for branch in branches)])

    def _is_inline_in(self, scope: "Scope") -> bool:
        return self.kind == "comprehension" and self.parent is scope
