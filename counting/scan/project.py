"""What the scanned files define, and where a reference through those definitions leads.

A project's module is known by its absolute path, so two files of one name stay apart. A class stands for its
instances too. Names are bound file by file and resolved at the end, so their order does not matter.
"""

import builtins
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from flopcal.counting.scan import libraries
from flopcal.counting.scan.libraries import CALL, ITEM, LIBRARIES, Ref

Value: TypeAlias = frozenset[Ref]  # all that an expression may be; empty where that is unknown

UNKNOWN: Value = frozenset()
CONTAINER = "[...]"  # the first step of a reference to a list, tuple, set or dict of what follows it
_MAX_STEPS = 12  # beyond these limits a value becomes unknown, which keeps the scan linear on generated code
_MAX_CHOICES = 64
_MAX_ALIASES = 50


def follow(value: Value, step: str) -> Value:
    """Take a step now where no definition is needed; else note it for `Project.resolve`."""
    return union(_follow(ref, step) for ref in value)


def union(values: Iterable[Value]) -> Value:
    merged = UNKNOWN.union(*values)
    return merged if len(merged) <= _MAX_CHOICES else UNKNOWN


def container_of(value: Value) -> Value:
    return frozenset((CONTAINER, *ref) for ref in value if len(ref) < _MAX_STEPS or ref[0] != CONTAINER)


def module_of(file: Path) -> Ref:
    path = Path(os.path.abspath(file))  # noqa: PTH100 (links are not to be resolved)
    return _key(path.parent if path.name == "__init__.py" else path.with_suffix(""))


class Project:
    def __init__(self, files: Iterable[Path]) -> None:
        self.bindings: dict[Ref, Value] = {}
        self.star_imports: dict[Ref, list[Ref]] = defaultdict(list)
        self.bases: dict[Ref, Value] = {}
        self._packages = {module_of(file) for file in files if file.name == "__init__.py"}
        paths = [Path(module_of(file)[0]) for file in files]
        self._modules = {_key(folder) for path in paths for folder in (path, *path.parents)}
        self._resolved: dict[tuple[Ref, str], Value] = {}
        self._depth = 0

    def bind(self, owner: Ref, name: str, value: Value) -> None:
        """Add to what an attribute may be."""
        self.bindings[*owner, name] = union([self.bindings.get((*owner, name), UNKNOWN), value])

    def imported(self, name: str, level: int, importer: Path) -> Ref:
        """The module that an import statement in that file names."""
        parts = tuple(name.split(".")) if name else ()
        folders = Path(os.path.abspath(importer)).parents  # noqa: PTH100
        if level:
            return (*_key(folders[min(level, len(folders)) - 1]), *parts)
        if parts and parts[0] not in LIBRARIES:
            for folder in folders:
                for top in (folder / parts[0], folder / "src" / parts[0]):
                    if _key(top) in self._modules and _key(folder) not in self._packages:
                        return (*_key(top), *parts[1:])
        return parts

    def resolve(self, ref: Ref) -> Value:
        if ref[0] == CONTAINER or ref[0] in LIBRARIES:
            return frozenset([ref])
        value = frozenset([ref[:1]])
        for step in ref[1:]:
            value = union(self._step(owner, step) for owner in value)
        return value

    def _step(self, owner: Ref, step: str) -> Value:
        if (owner, step) not in self._resolved and self._depth < _MAX_ALIASES:
            self._resolved[owner, step] = UNKNOWN  # ends a cycle of aliases
            self._depth += 1
            self._resolved[owner, step] = self._member(owner, step)
            self._depth -= 1
        return self._resolved.get((owner, step), UNKNOWN)

    def _member(self, owner: Ref, name: str) -> Value:
        if owner[0] == CONTAINER or owner[0] in LIBRARIES:
            return union(map(self.resolve, _follow(owner, name)))
        member = (*owner, name)
        submodule = _key(Path(owner[0], name))
        found = [frozenset([submodule])] if len(owner) == 1 and submodule in self._modules else []
        if member in self.bindings:
            found += [
                frozenset([ref]) if ref == member else self.resolve(ref) for ref in self.bindings[member]
            ]
        return union(found) if found or member in self.bindings else self._inherited(owner, name)

    def _inherited(self, owner: Ref, name: str) -> Value:
        if owner in self.bases:
            instances = union(self.resolve(base) for base in follow(self.bases[owner], CALL))
            return union(self._step(ref, name) for ref in instances if ref[0] != "sklearn")
        modules = [module for ref in self.star_imports.get(owner, ()) for module in self.resolve(ref)]
        for module in reversed(modules):  # the last import wins
            if module[0] in LIBRARIES:
                if libraries.exports(module, name):
                    return self._step(module, name)
            elif value := self._step(module, name):
                return value
        unlisted = {module for module in modules if module[0] == "sklearn"}
        if unlisted and name.isidentifier() and not hasattr(builtins, name):
            return frozenset([(*unlisted.pop(), name) if len(unlisted) == 1 else ("sklearn", "*", name)])
        return UNKNOWN


def _key(path: Path) -> Ref:
    return (str(path),)


def _follow(ref: Ref, step: str) -> Value:
    if ref[0] == CONTAINER:
        return frozenset([ref[1:]]) if step == ITEM else UNKNOWN
    if ref[0] in LIBRARIES:
        target = libraries.follow(ref, step)
        return frozenset([target]) if target and len(target) <= _MAX_STEPS else UNKNOWN
    return frozenset([(*ref, step)]) if len(ref) < _MAX_STEPS else UNKNOWN
