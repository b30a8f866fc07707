"""Functions given as text, such as "u * v", so that a command line, a scenario or a file can hold them."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from netstore.core.errors import InputError

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.abs,
    "cos": np.cos,
    "exp": np.exp,
    "floor": np.floor,
    "log": np.log,
    "max": np.maximum,
    "min": np.minimum,
    "sin": np.sin,
    "sqrt": np.sqrt,
}
MAX_LENGTH = 500


def _evaluate(node: ast.expr, values: dict[str, Any]) -> Any:
    """Arithmetic on arrays. Anything else is a `KeyError`: the text is never run as Python."""
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name):
            return values[name]
        case ast.UnaryOp(op=operator, operand=operand):
            return _OPERATORS[type(operator)](_evaluate(operand, values))
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
            return 1.0 * _OPERATORS[type(operator)](_evaluate(left, values), _evaluate(right, values))
        case ast.Call(ast.Name(id=name), arguments, []) if len(arguments) == _FUNCTIONS[name].nin:
            return _FUNCTIONS[name](*(_evaluate(argument, values) for argument in arguments))
    raise KeyError(node)


def _parsed(text: str, names: Sequence[str], what: str) -> Callable[..., Any]:
    """A formula as a function of arrays. It is evaluated once, so that a mistake is found now."""

    def formula(*arrays: Any) -> Any:
        return _evaluate(tree, {"pi": np.pi, **dict(zip(names, arrays, strict=True))})

    if len(text) > MAX_LENGTH:
        raise InputError(f"{what} has {len(text):,} characters; a formula may have {MAX_LENGTH}.")
    try:
        tree = ast.parse(text.strip().replace("^", "**"), mode="eval").body
        with np.errstate(all="ignore"):
            formula(*np.ones(len(names)))
    except (SyntaxError, KeyError, ValueError, OverflowError):
        raise InputError(
            f"{what} is {text!r}. A formula may hold {', '.join(names)}, numbers, pi, + - * / ^, "
            f"a comparison of two terms, and {', '.join(_FUNCTIONS)}."
        ) from None
    return formula


def function_of(
    value: str | Callable[..., Any], names: Sequence[str], what: str
) -> Callable[..., np.ndarray]:
    """A formula in these variables, or a Python function, as a function from arrays to a real array."""
    function = _parsed(value, names, what) if isinstance(value, str) else value

    def on_arrays(*arguments: Any) -> np.ndarray:
        arrays = np.broadcast_arrays(*arguments)
        with np.errstate(all="ignore"):
            try:
                result = function(*arrays)
            except (TypeError, ValueError):  # It was written for single numbers.
                result = np.vectorize(function, otypes=[float])(*arrays)
        return np.broadcast_to(np.asarray(result, float), arrays[0].shape)

    return on_arrays
