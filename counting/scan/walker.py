"""Walk one file in the order that it would run, and note what each call may be calling.

Each `_visit_*` method is a generator that yields a child node and is sent back its value. So the walk needs
no recursion, and takes any expression that Python can parse.
"""

import ast
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from flopcal.counting.scan.libraries import CALL, ITEM, LIBRARIES, OPERATOR, Ref, exports
from flopcal.counting.scan.project import UNKNOWN, Project, Value, container_of, follow, module_of, union
from flopcal.counting.scan.scopes import Scope
from flopcal.counting.scan.syntax import Function, decorated_with, has_star, named_types, operands

Visit: TypeAlias = Generator[ast.AST, Value, Value]

_IMPORTERS = {("importlib", "import_module"), ("pytest", "importorskip")}
_PARTIAL = ("functools", "partial")


class Call(NamedTuple):
    line: int
    end: int  # the column after the callee, which orders the calls of a line
    callee: Value


class Walker:
    def __init__(self, project: Project, file: Path) -> None:
        self._project, self._file = project, file
        self._module = module_of(file)
        self._scope = Scope("module", self._module, None)
        self._calls: list[Call] = []
        self._later: deque[tuple[Scope, Sequence[ast.AST]]] = (
            deque()
        )  # functions see their surroundings' last state

    def calls(self, tree: ast.Module) -> list[Call]:
        self._run(self._each(tree.body))
        self._publish(self._scope)
        while self._later:
            self._scope, body = self._later.popleft()
            self._run(self._each(body))
        return self._calls

    def _run(self, visit: Visit) -> None:
        stack, value = [visit], None
        while stack:
            try:
                node = stack[-1].send(value)  # type: ignore[arg-type]  # None starts a generator
            except StopIteration as finished:
                stack.pop()
                value = finished.value
            else:
                name = _VISITED_AS.get(type(node), type(node).__name__.lower())
                stack.append(getattr(self, f"_visit_{name}", self._visit_children)(node))
                value = None

    def _each(self, nodes: Iterable[ast.AST | None]) -> Visit:
        """The values of all these nodes together."""
        values = []
        for node in filter(None, nodes):
            values.append((yield node))
        return union(values)

    def _visit_children(self, node: ast.AST) -> Visit:
        yield from self._each(ast.iter_child_nodes(node))
        return UNKNOWN

    # Binding names

    def _bind(self, name: str, value: Value) -> None:
        if name in self._scope.globals:
            self._project.bind(self._module, name, value)
        self._scope.names[name] = value

    def _publish(self, scope: Scope) -> None:
        for name, value in scope.names.items():
            self._project.bind(scope.ref, name, value)

    def _assign(self, target: ast.expr, value: Value) -> Visit:
        match target:
            case ast.Name():
                self._bind(target.id, value)
            case ast.Tuple() | ast.List():
                for part in target.elts:
                    yield from self._assign(part, follow(value, ITEM))
            case ast.Starred():
                yield from self._assign(target.value, container_of(value))
            case ast.Attribute():
                for owner in (yield target.value):
                    self._project.bind(owner[:-1] if owner[-1] == CALL else owner, target.attr, value)
            case _:
                yield target
        return value

    def _visit_assign(self, node: ast.Assign) -> Visit:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)) if not has_star(*targets, *sources):
                values = []
                for source in sources:
                    values.append((yield source))
                pairs = list(zip(targets, values, strict=False))
            case _:
                value = yield node.value
                pairs = [(target, value) for target in node.targets]
        for target, value in pairs:
            yield from self._assign(target, value)
        return UNKNOWN

    def _visit_annassign(self, node: ast.AnnAssign) -> Visit:
        declared = yield from self._declared(node.annotation)
        return (yield from self._assign(node.target, declared | (yield from self._each([node.value]))))

    def _visit_namedexpr(self, node: ast.NamedExpr) -> Visit:
        value = yield node.value
        (self._scope.enclosing("function", "class", "module") or self._scope).names[node.target.id] = value
        return value

    def _visit_global(self, node: ast.Global) -> Visit:
        self._scope.globals.update(node.names)
        return self._each([])

    def _visit_import(self, node: ast.Import) -> Visit:
        for alias in node.names:
            bound = alias.name if alias.asname else alias.name.partition(".")[0]
            self._bind(alias.asname or bound, self._imported(bound))
        return self._each([])

    def _visit_importfrom(self, node: ast.ImportFrom) -> Visit:
        module = self._imported(node.module or "", node.level)
        for alias in node.names:
            if alias.name != "*":
                self._bind(alias.asname or alias.name, follow(module, alias.name))
                continue
            self._project.star_imports[self._module] += module
            for name in list(self._scope.names):
                if any(ref[0] in LIBRARIES and exports(ref, name) for ref in module):
                    self._bind(name, follow(module, name))
        return self._each([])

    def _imported(self, name: str, level: int = 0) -> Value:
        return frozenset([self._project.imported(name, level, self._file)]) if name or level else UNKNOWN

    # Branches

    def _branches(self, *blocks: Sequence[ast.AST]) -> Visit:
        ends = []
        for block in blocks:
            self._scope.begin_branch()
            yield from self._each(block)
            ends.append(self._scope.end_branch())
        self._scope.merge(ends)
        return UNKNOWN

    def _visit_if(self, node: ast.If) -> Visit:
        yield node.test
        return (yield from self._branches(node.body, node.orelse))

    def _visit_try(self, node: ast.Try | ast.TryStar) -> Visit:
        yield from self._branches([*node.body, *node.orelse], [])
        yield from self._branches(*([handler] for handler in node.handlers), [])
        return (yield from self._each(node.finalbody))

    def _visit_excepthandler(self, node: ast.ExceptHandler) -> Visit:
        if node.name:
            self._bind(node.name, UNKNOWN)
        return self._visit_children(node)

    def _visit_match(self, node: ast.Match) -> Visit:
        yield node.subject
        return (yield from self._branches(*([case] for case in node.cases), []))

    def _visit_matchas(self, node: ast.MatchAs | ast.MatchStar) -> Visit:
        if node.name:
            self._bind(node.name, UNKNOWN)
        return self._visit_children(node)

    def _visit_while(self, node: ast.While) -> Visit:
        yield node.test
        return (yield from self._branches([*node.body, *node.orelse], []))

    def _visit_for(self, node: ast.For | ast.AsyncFor) -> Visit:
        yield from self._assign(node.target, follow((yield node.iter), ITEM))
        return (yield from self._branches([*node.body, *node.orelse], []))

    def _visit_withitem(self, node: ast.withitem) -> Visit:
        yield node.context_expr
        return (yield from self._assign(node.optional_vars, UNKNOWN)) if node.optional_vars else UNKNOWN

    # Scopes

    def _define(self, node: Function | ast.ClassDef) -> Ref:
        """A definition is known by its place, since its name may be bound to something else later."""
        place = f"{node.lineno}:{node.col_offset}"
        ref = (*self._scope.ref, place)
        self._project.bind(self._scope.ref, place, frozenset([ref]))
        return ref

    def _visit_function(self, node: Function) -> Visit:
        ref = self._define(node)
        inner = Scope("function", ref, self._scope)
        yield from self._parameters(node, inner)
        if isinstance(node, ast.Lambda):
            self._later.append((inner, [ast.Return(node.body)]))
            return frozenset([ref])
        yield from self._decorate(node.decorator_list)
        self._project.bind(ref, CALL, (yield from self._declared(node.returns)))
        self._later.append((inner, node.body))
        is_property = decorated_with(node, "property", "cached_property")
        if not decorated_with(node, "setter", "deleter"):
            self._bind(node.name, frozenset([(*ref, CALL) if is_property else ref]))
        return UNKNOWN

    def _parameters(self, node: Function, inner: Scope) -> Visit:
        """A parameter is what its annotation and its default say; a method's first is the class."""
        args = node.args
        positional = [*args.posonlyargs, *args.args]
        defaults = [*[None] * (len(positional) - len(args.defaults)), *args.defaults, *args.kw_defaults]
        for arg, default in zip([*positional, *args.kwonlyargs], defaults, strict=True):
            declared = yield from self._declared(arg.annotation)
            inner.names[arg.arg] = declared | (yield from self._each([default]))
        inner.names.update({arg.arg: UNKNOWN for arg in (args.vararg, args.kwarg) if arg})
        if positional and self._scope.kind == "class" and not decorated_with(node, "staticmethod"):
            inner.names[positional[0].arg] = frozenset([self._scope.ref])
        return UNKNOWN

    def _declared(self, annotation: ast.expr | None) -> Visit:
        """Instances of the types that an annotation names."""
        return follow((yield from self._each(named_types(annotation))), CALL)

    def _decorate(self, decorators: Sequence[ast.expr]) -> Visit:
        for decorator in decorators:
            value = yield decorator
            if not isinstance(decorator, ast.Call):
                self._note(decorator, value)
        return UNKNOWN

    def _visit_return(self, node: ast.Return) -> Visit:
        self._project.bind(self._scope.ref, CALL, (yield from self._each([node.value])))
        return UNKNOWN

    def _visit_classdef(self, node: ast.ClassDef) -> Visit:
        outer, ref = self._scope, self._define(node)
        yield from self._decorate(node.decorator_list)
        yield from self._each(node.keywords)
        self._project.bases[ref] = yield from self._each(node.bases)
        self._project.bind(ref, CALL, frozenset([ref]))
        self._scope = Scope("class", ref, outer)
        yield from self._each(node.body)
        self._publish(self._scope)
        self._scope = outer
        self._bind(node.name, frozenset([ref]))
        return UNKNOWN

    def _visit_comp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Visit:
        outer = self._scope
        self._scope = Scope("comprehension", outer.ref, outer)
        for loop in node.generators:
            yield from self._assign(loop.target, follow((yield loop.iter), ITEM))
            yield from self._each(loop.ifs)
        if isinstance(node, ast.DictComp):
            yield node.key
        element = yield node.value if isinstance(node, ast.DictComp) else node.elt
        self._scope = outer
        return container_of(element)

    # Expressions

    def _visit_name(self, node: ast.Name) -> Visit:
        yield from ()
        if isinstance(node.ctx, ast.Del):
            self._bind(node.id, UNKNOWN)
        return self._scope.lookup(node.id)

    def _visit_attribute(self, node: ast.Attribute) -> Visit:
        return follow((yield node.value), node.attr)

    def _visit_subscript(self, node: ast.Subscript) -> Visit:
        value = yield node.value
        yield node.slice
        return follow(value, ITEM)

    def _visit_operator(self, node: ast.BinOp | ast.UnaryOp | ast.Compare) -> Visit:
        return follow((yield from self._each(operands(node))), OPERATOR)

    def _visit_boolop(self, node: ast.BoolOp) -> Visit:
        return self._each(node.values)

    def _visit_ifexp(self, node: ast.IfExp) -> Visit:
        yield node.test
        return (yield from self._each([node.body, node.orelse]))

    def _visit_display(self, node: ast.List | ast.Tuple | ast.Set | ast.Dict) -> Visit:
        yield from self._each(node.keys if isinstance(node, ast.Dict) else [])
        values = []
        for element in node.values if isinstance(node, ast.Dict) else node.elts:
            values.append((yield element))
        return container_of(union(values)) if all(values) else UNKNOWN

    def _visit_call(self, node: ast.Call) -> Visit:
        callee = yield node.func
        first = yield from self._each(node.args[:1])
        yield from self._each([*node.args[1:], *node.keywords])
        self._note(node.func, callee)
        match node.args:
            case [_, ast.Constant(str(name)), *_] if (*self._module, "getattr") in callee:
                return follow(first, name) if name.isidentifier() else UNKNOWN
            case [ast.Constant(str(name)), *_] if (*self._module, "__import__") in callee:
                return self._imported(name.partition(".")[0])
            case [ast.Constant(str(name)), *_] if callee & _IMPORTERS:
                return self._imported(name)
            case _ if (*self._module, "super") in callee and (owner := self._scope.enclosing("class")):
                return follow(self._project.bases[owner.ref], CALL)
        return first if _PARTIAL in callee else follow(callee, CALL)

    def _note(self, callee: ast.expr, value: Value) -> None:
        if value:
            # In a chain of calls over several lines, each is on the line of its own name.
            line = (callee.end_lineno if isinstance(callee, ast.Attribute) else None) or callee.lineno
            self._calls.append(Call(line, callee.end_col_offset or 0, value))


_VISITED_AS: dict[type, str] = {
    **dict.fromkeys([ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda], "function"),
    **dict.fromkeys([ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp], "comp"),
    **dict.fromkeys([ast.BinOp, ast.UnaryOp, ast.Compare], "operator"),
    **dict.fromkeys([ast.List, ast.Tuple, ast.Set, ast.Dict], "display"),
    ast.AsyncFor: "for",
    ast.MatchStar: "matchas",
    ast.TryStar: "try",
}
