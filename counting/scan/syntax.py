"""Questions about a syntax tree that need no knowledge of names."""

import ast
from functools import reduce
from typing import TypeAlias, cast

Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def operands(node: ast.AST) -> list[ast.expr]:
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def has_star(*nodes: ast.expr) -> bool:
    return any(isinstance(node, ast.Starred) for node in nodes)


def decorated_with(node: Function, *names: str) -> bool:
    decorators = getattr(node, "decorator_list", ())
    return any(getattr(decorator, "attr", getattr(decorator, "id", "")) in names for decorator in decorators)


def named_types(annotation: ast.expr | None) -> list[ast.expr]:
    """The alternatives in an annotation, without their type arguments."""
    named: list[ast.expr] = []
    pending = [annotation]
    while pending:
        match node := pending.pop():
            case ast.BinOp():
                pending += [node.left, node.right]
            case ast.Subscript(ast.Name("Optional" | "Union") | ast.Attribute(attr="Optional" | "Union")):
                pending += node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            case ast.Subscript():
                pending.append(node.value)
            case ast.Constant(str(text)) if all(map(str.isidentifier, text.split("."))):
                first, *rest = text.split(".")
                named.append(reduce(ast.Attribute, rest, cast(ast.expr, ast.Name(first, ast.Load()))))
            case ast.Name() | ast.Attribute():
                named.append(node)
    return named
