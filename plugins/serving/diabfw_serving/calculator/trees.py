"""An expression as nested lists. All that takes words is worked out here, leaving only numbers."""

import ast
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from diabfw import Floats
from diabfw_kit.tables import words
from diabfw_kit.tables.cells import Series
from diabfw_kit.tables.expressions import Expression

Resolve = Callable[[str], tuple[int, Series]]
"""Gives a name's place among the script's values, and its kind and levels."""


def finite(values: Floats) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]


def _name_of(node: ast.AST) -> str:
    return type(node).__name__


@attrs.frozen
class _Translation:
    expression: Expression
    resolve: Resolve

    def of(self, node: Any) -> Any:
        part = self.expression.part(node)
        if not part.names:
            return finite(part.evaluate(lambda name, as_labels=False: self.resolve(name)[1], 1)[0])[
                0
            ]
        place, series = self.resolve(part.names[0])
        if series.kind == "category" and len(set(part.names)) == 1:
            codes = np.r_[np.arange(len(series.levels)), np.nan]
            each = attrs.evolve(series, values=codes)
            return [
                "by_level",
                place,
                finite(part.evaluate(lambda _, as_labels=False: each, len(codes))[0]),
            ]
        match node:
            case ast.Name():
                return ["value", place]
            case ast.Compare(left=first, ops=ops, comparators=rest):
                return ["And", *map(self._comparison, [first, *rest], ops, rest, strict=False)]
            case ast.Call(func=ast.Name(id=function), args=arguments):
                return [function, *map(self.of, arguments)]
            case ast.IfExp():
                return ["If", *map(self.of, (node.test, node.body, node.orelse))]
            case ast.BinOp():
                return [_name_of(node.op), self.of(node.left), self.of(node.right)]
            case ast.UnaryOp():
                return [_name_of(node.op), self.of(node.operand)]
        return [_name_of(node.op), *map(self.of, node.values)]

    def _comparison(self, left: Any, op: ast.cmpop, right: Any) -> Any:
        if not isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn):
            return [_name_of(op), self.of(left), self.of(right)]
        choices = right.elts if isinstance(op, ast.In | ast.NotIn) else [right]
        equal = ["Or", *(["Eq", self._beside(left, c), self._beside(c, left)] for c in choices)]
        return equal if isinstance(op, ast.Eq | ast.In) else ["Not", equal]

    def _beside(self, node: Any, other: Any) -> Any:
        """A number's variable may have words for some of its values."""
        if isinstance(node, ast.Constant) and getattr(other, "id", None) in self.expression.names:
            for old, new in self.resolve(other.id)[1].spellings.items():
                if words.label(old) == words.label(node.value) and isinstance(new, float):
                    return new
        return self.of(node)


def tree_of(expression: Expression, resolve: Resolve) -> Any:
    return _Translation(expression, resolve).of(expression.tree)
