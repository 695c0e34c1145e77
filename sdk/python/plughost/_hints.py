"""Resolves annotations that are text, as all are under `from __future__ import annotations`."""

from __future__ import annotations

import ast
import sys
from typing import Any, ForwardRef, NamedTuple, Union


class Scope(NamedTuple):
    """Where a hint was written, and what the type variables there stand for."""

    names: dict[str, Any]
    variables: dict[Any, tuple[Any, Scope]]


def names_in(module: str | None) -> dict[str, Any]:
    return getattr(sys.modules.get(module or ""), "__dict__", {})


def resolve(hint: Any, scope: Scope) -> tuple[Any, Scope]:
    """Returns a hint that is no text, though its arguments may be, and the scope of those.

    typing.get_type_hints will not do: on Python 3.9 it cannot read "int | None",
    and it fails over one annotation, such as that of ctx, which is not needed.
    """
    while isinstance(hint, (str, ForwardRef)):
        if isinstance(hint, ForwardRef):
            names = names_in(getattr(hint, "__forward_module__", None))
            hint, scope = hint.__forward_arg__, Scope(names or scope.names, scope.variables)
        hint = _evaluate(hint, scope)
    return hint, scope


class _BarsAsUnions(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.op, ast.BitOr):
            return node
        return ast.Call(ast.Name("__union", ast.Load()), [node.left, node.right], [])


def _union(left: Any, right: Any) -> Any:
    if isinstance(left, (dict, int)):  # a value inside Annotated or Literal
        return left | right
    return Union[left, right]


def _evaluate(text: str, scope: Scope) -> Any:
    variables = {variable.__name__: variable for variable in scope.variables}
    try:
        tree = ast.fix_missing_locations(_BarsAsUnions().visit(ast.parse(text, mode="eval")))
        code = compile(tree, "<annotation>", "eval")
        return eval(code, scope.names, {**variables, "__union": _union})
    except NameError as error:
        raise TypeError(
            f"in {text!r}, {error}: define or import it at the top of the module,"
            " and not under TYPE_CHECKING"
        ) from None
    except (SyntaxError, AttributeError) as error:
        raise TypeError(f"{text!r} is no type: {error}") from None
