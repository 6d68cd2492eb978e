"""Expressions over columns. Python's parser reads them, and only the code here evaluates them.

A truth value is 1, 0 or missing, and the logic is Kleene's: `yes or missing` is yes, and
`no or missing` is missing. So a gap is never read as "no".
"""

import ast
import copy
import functools
import keyword
import operator
import re
import threading
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from diabfw import Floats, InputError, suggest
from diabfw_kit.tables import words

if TYPE_CHECKING:
    from diabfw_kit.tables.cells import Series

LONGEST_EXPRESSION = 10_000
DEEPEST_EXPRESSION = 100

_PARSING = threading.Lock()  # `catch_warnings` is not safe in threads.

_ARITHMETIC: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}
_ORDER: dict[type, Any] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_OF_ONE: dict[str, Any] = {
    "abs": np.abs,
    "log": np.log,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "exp": np.exp,
}
_OF_SEVERAL: dict[str, Callable[[list[Floats]], Any]] = {
    "min": lambda parts: functools.reduce(np.minimum, parts),
    "max": lambda parts: functools.reduce(np.maximum, parts),
    "mean": lambda parts: sum(map(np.nan_to_num, parts)) / sum(1.0 - np.isnan(p) for p in parts),
    "first": lambda parts: functools.reduce(lambda a, b: np.where(np.isnan(a), b, a), parts),
}
_FUNCTIONS = ["missing", *_OF_ONE, *_OF_SEVERAL]
_NODES = (
    *(ast.Name, ast.Load, ast.Constant, ast.List, ast.Tuple, ast.Call, ast.IfExp, ast.Compare),
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.USub, ast.BinOp),
    *(ast.Eq, ast.NotEq, ast.In, ast.NotIn, *_ARITHMETIC, *_ORDER),
)


def quoted(header: str) -> str:
    """A header as an expression may name it."""
    is_plain = header.isidentifier() and header.isascii() and not keyword.iskeyword(header.lower())
    return (
        header if is_plain and header not in ("true", "false") else f"`{header.replace('`', '')}`"
    )


class Lookup(Protocol):
    def __call__(self, name: str, /, *, as_labels: bool = False) -> Series: ...


class Expression:
    def __init__(self, text: str) -> None:
        if len(text) > LONGEST_EXPRESSION:
            raise InputError(
                f"is {len(text):,} characters long; the limit is {LONGEST_EXPRESSION:,}"
            )
        quoted: dict[str, str] = {}

        def pythonic(match: re.Match[str]) -> str:
            if match[1] is not None:
                # In backticks these are headers, which match in any letter case.
                header = match[1].upper() if match[1] in ("true", "false") else match[1]
                quoted[name := f"__quoted_{len(quoted)}"] = header
                return f" {name} "
            return match[2].lower() if match[2] else match[0]

        source = re.sub(r"""'[^']*'|"[^"]*"|`([^`]*)`|\b(AND|OR|NOT|IN)\b""", pythonic, text)
        try:
            # The warnings are such as that of `1and`, which reads well.
            with _PARSING, warnings.catch_warnings(action="ignore"):
                self._tree = ast.parse(source.replace("\n", " ").strip(), mode="eval").body
        except SyntaxError, ValueError, RecursionError, MemoryError:
            hint = "compare with ==, quote text as 'yes', and put odd headers in `backticks`"
            raise InputError(f"{text!r:.120} is not a valid expression; {hint}") from None
        self.names: list[str] = []
        self._check(self._tree, quoted, 1)

    def _check(self, node: ast.AST, quoted: dict[str, str], depth: int) -> None:
        if depth > DEEPEST_EXPRESSION:
            raise InputError(f"is nested over {DEEPEST_EXPRESSION} deep, which is the limit")
        if not isinstance(node, _NODES):
            allowed = "and, or, not, comparisons, in [...], + - * / ** and a if b else c"
            raise InputError(f"uses {type(node).__name__}, but an expression has only {allowed}")
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", "that")
            if name not in _FUNCTIONS:
                raise InputError(f"there is no function {name!r}. {suggest(name, _FUNCTIONS)}")
            if not node.args or (name not in _OF_SEVERAL and len(node.args) > 1):
                raise InputError(f"{name}() cannot take {len(node.args)} values")
            children.remove(node.func)
        elif isinstance(node, ast.Name):
            node.id = quoted.get(node.id, node.id)
            if node.id not in ("true", "false"):
                self.names.append(node.id)
        elif isinstance(node, ast.Constant):
            if not isinstance(node.value, str | int | float):
                raise InputError(f"cannot use {node.value!r}; test for a gap with missing(NAME)")
            if not isinstance(node.value, str) and abs(node.value) > 1e300:
                raise InputError("holds a number that is too large")
        for child in children:
            self._check(child, quoted, depth + 1)

    def __str__(self) -> str:
        return ast.unparse(self._tree)

    def matched_names(self) -> set[str]:
        """The names that it compares for equality, as a list of patients would be."""
        return {
            side.id
            for node in ast.walk(self._tree)
            if isinstance(node, ast.Compare) and any(type(op) not in _ORDER for op in node.ops)
            for side in (node.left, *node.comparators)
            if isinstance(side, ast.Name) and side.id in self.names
        }

    @property
    def tree(self) -> ast.expr:
        return self._tree

    def part(self, node: ast.expr) -> Expression:
        """One of its tree's nodes, as an expression."""
        found, inside = (
            copy.copy(self),
            {each.id for each in ast.walk(node) if isinstance(each, ast.Name)},
        )
        found._tree, found.names = node, [name for name in self.names if name in inside]
        return found

    def subtracted_names(self) -> set[str]:
        """Those behind a minus sign, as the start of a span of time is."""
        return {
            node.id
            for part in ast.walk(self._tree)
            if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Sub)
            for node in ast.walk(part.right)
            if isinstance(node, ast.Name) and node.id in self.names
        }

    def tests(self) -> bool:
        """Whether it compares anything, or looks for a gap, as no plain label would."""
        nodes = list(ast.walk(self._tree))
        return any(
            isinstance(n, ast.Compare) or getattr(getattr(n, "func", None), "id", "") == "missing"
            for n in nodes
        )

    def rescales(self) -> bool:
        """Whether it divides or multiplies anything, as a change of unit does."""
        return any(isinstance(node, ast.Div | ast.Mult) for node in ast.walk(self._tree))

    def alternatives(self) -> list[Expression]:
        """The parts of `a or b or c`; none for any other expression."""
        tree = self._tree
        parts = tree.values if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.Or) else []
        return list(map(self.part, parts))

    def evaluate(self, lookup: Lookup, rows: int, *, compared: bool = False) -> tuple[Floats, bool]:
        """A value for each row, and whether those are truth values. See `Series.compared`."""
        with np.errstate(all="ignore"):
            values, is_truth = _Evaluation(lookup, compared).value(self._tree)
        return np.broadcast_to(np.where(np.isfinite(values), values, np.nan), rows).copy(), is_truth


def _unless_missing(truth: Any, *operands: Any) -> Any:
    return np.where(functools.reduce(np.logical_or, map(np.isnan, operands)), np.nan, truth)


def _any(truths: list[Any]) -> Any:
    return np.where(functools.reduce(np.fmax, truths) == 1, 1.0, _unless_missing(0.0, *truths))


def _all(truths: list[Any]) -> Any:
    return 1 - _any([1 - truth for truth in truths])


def _constant(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        return {"true": True, "false": False}.get(node.id)
    return node.value if isinstance(node, ast.Constant) else None


class _Evaluation:
    def __init__(self, lookup: Lookup, is_compared: bool) -> None:
        self._lookup, self._is_compared = lookup, is_compared

    def value(self, node: ast.expr) -> tuple[Any, bool]:
        if (constant := _constant(node)) is not None:
            return self._number_of(constant), isinstance(constant, bool) or constant in (0, 1)
        match node:
            case ast.Name(id=name):
                series = self._lookup(name)
                if series.kind == "category":
                    example = f"{name} == {series.levels[0]!r}" if series.levels else name
                    raise InputError(f"{name!r} holds words, so compare it, as in {example}")
                if self._is_compared and series.compared is not None:
                    return _unless_missing(series.compared, series.values), False
                return series.values, series.kind == "binary"
            case ast.BoolOp(op=op, values=parts):
                return (_any if isinstance(op, ast.Or) else _all)(
                    [self._truth(p) for p in parts]
                ), True
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return 1 - self._truth(operand), True
            case ast.UnaryOp(operand=operand):
                return -self._number(operand), False
            case ast.BinOp(left=left, op=op, right=right):
                a, b = self._number(left), self._number(right)
                result = _ARITHMETIC[type(op)](a, b)
                return _unless_missing(np.where(np.isinf(result), np.nan, result), a, b), False
            case ast.Compare(left=first, ops=ops, comparators=rest):
                return _all(list(map(self._compare, [first, *rest], ops, rest, strict=False))), True
            case ast.IfExp(test=test, body=then, orelse=otherwise):
                truth, (a, a_is), (b, b_is) = (
                    self._truth(test),
                    self.value(then),
                    self.value(otherwise),
                )
                return _unless_missing(np.where(truth == 1, a, b), truth), a_is and b_is
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return self._call(name, arguments)
        raise InputError(f"{ast.unparse(node)} can only follow in")

    def _call(self, name: str, arguments: list[ast.expr]) -> tuple[Any, bool]:
        if name == "missing":
            series = self._series(arguments[0])
            return np.isnan(series.values if series else self._number(arguments[0])) * 1.0, True
        if name in _OF_ONE:
            result = _OF_ONE[name](self._number(arguments[0]))
            return np.where(np.isinf(result), np.nan, result), False
        parts, truths = zip(*map(self.value, arguments), strict=True)
        return _OF_SEVERAL[name](list(parts)), all(truths) and name != "mean"

    def _number(self, node: ast.expr) -> Any:
        return _Evaluation(self._lookup, False).value(node)[0]

    def _compared(self, node: ast.expr) -> Any:
        """A converted value keeps its side of a cut-off through any choice among values."""
        return _Evaluation(self._lookup, True).value(node)[0]

    def _truth(self, node: ast.expr) -> Any:
        values, is_truth = self.value(node)
        if not is_truth:
            raise InputError(f"{ast.unparse(node)} is not yes or no; compare it with a value")
        return values

    def _series(self, node: ast.expr) -> Series | None:
        named = isinstance(node, ast.Name) and _constant(node) is None
        return (
            self._lookup(node.id, as_labels=True) if named and isinstance(node, ast.Name) else None
        )

    def _number_of(self, constant: object) -> Any:
        key = words.label(constant)
        if key in words.YES | words.NO:
            return np.float64(key in words.YES)
        try:
            is_date = re.fullmatch(r"\d{4}-\d\d-\d\d", key)
            return np.float64(np.datetime64(key, "D").astype(int) if is_date else key)
        except ValueError:
            raise InputError(
                f"{constant!r} is not a number, yes, no or a date like '2020-01-31'"
            ) from None

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Any:
        self._refuse_unclear_codes(left, op, right)
        if type(op) in _ORDER:
            a, b = self._compared(left), self._compared(right)
            return _unless_missing(_ORDER[type(op)](a, b), a, b)
        choices = [right]
        if isinstance(op, ast.In | ast.NotIn):
            if not isinstance(right, ast.List | ast.Tuple) or not right.elts:
                raise InputError("in needs a list of values, as in site in ['A', 'B']")
            choices = right.elts
        equal = _any([self._equal(left, choice) for choice in choices])
        return equal if isinstance(op, ast.Eq | ast.In) else 1 - equal

    def _refuse_unclear_codes(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> None:
        """Where a file codes yes and no as 1 and 2, a number might mean that code, or 1 and 0."""
        for side, other, order in ((left, right, 1), (right, left, -1)):
            if not (series := self._series(side)) or series.kind != "binary":
                continue
            answers = {code: words.label(label) for code, label in series.spellings.items()}
            codes = {
                float(code): answer in words.YES
                for code, answer in answers.items()
                if answer in words.YES | words.NO and code.lstrip("-").isdigit()
            }
            test = _ORDER.get(type(op), operator.eq)
            for number in map(_constant, getattr(other, "elts", [other])):
                if type(number) in (int, float) and any(
                    test(*(code, number)[::order]) != test(*(is_yes, number)[::order])
                    for code, is_yes in codes.items()
                ):
                    name = ast.unparse(side)
                    raise InputError(
                        f"{name} is yes or no, under codes that make {number} unclear; write "
                        f"{name} == 'yes' or {name} == 'no'"
                    )

    def _equal(self, left: ast.expr, right: ast.expr) -> Any:
        for side, other in ((left, right), (right, left)):
            series, constant = self._series(side), _constant(other)
            if series and series.kind == "category" and constant is not None:
                code = series.code_of(constant)
                if code is None and not series.is_partial:
                    advice = suggest(str(constant), series.levels)
                    raise InputError(f"{ast.unparse(side)} is never {constant!r}. {advice}")
                return _unless_missing(series.values == code, series.values)
            spelt = {
                words.label(old): new for old, new in (series.spellings if series else {}).items()
            }
            if series and isinstance(number := spelt.get(words.label(constant)), float):
                return _unless_missing(series.values == number, series.values)
            is_answer = words.label(constant) in (words.YES | words.NO) - {"0", "1"}
            if series and series.kind == "number" and is_answer:
                raise InputError(f"{ast.unparse(side)} holds numbers, so it is never {constant!r}")
        a, b = self._compared(left), self._compared(right)
        return _unless_missing(a == b, a, b)
