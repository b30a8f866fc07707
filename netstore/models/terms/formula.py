"""Reading a formula, such as `edges + nodematch("Grade") + gwesp(0.5, fixed=TRUE)`, as statnet writes it."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from netstore.core.errors import InputError

_TOKEN = re.compile(r""""[^"]*"|'[^']*'|`[^`]*`|(?:\d++\.?\d*+|\.\d+)[eE][-+]?\d+\b|[\w.]+|\S""")
_NUMBER = re.compile(r"(\d++\.?\d*+|\.\d+)([eE][-+]?\d+)?")
_TRUTH = {"TRUE": True, "True": True, "true": True, "FALSE": False, "False": False, "false": False}
_LONGEST_RANGE = 1000
_LONGEST_WORD, _LONGEST_FORMULA = 1000, 100_000


@dataclass(frozen=True)
class Term:
    """One summand of a formula. An operator has the terms `inside` it in place of arguments."""

    name: str
    arguments: tuple[Any, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)
    inside: tuple[Term, ...] = ()


def parse(formula: str, operators: Collection[str] = (), example: str = "a + b(x, y=1)") -> tuple[Term, ...]:
    """Split a formula into its terms. A left-hand side, as in `network ~ edges`, is ignored.

    A value is a number, TRUE or FALSE, a list (`c(1, 2)` or `1:2`), or text, which may be quoted. Any other
    bare word, such as `class` or `1.5d`, is text.

    Args:
        formula: Terms joined by `+`.
        operators: The names of terms whose argument is itself a formula.
        example: A formula that error messages show.

    Returns:
        The terms, in order.

    Raises:
        InputError: If the formula is malformed.

    Examples:
        >>> terms = parse("inertia(half_life=1d) + same(class)")
        >>> [(term.name, term.arguments, term.keywords) for term in terms]
        [('inertia', (), {'half_life': '1d'}), ('same', ('class',), {})]
    """
    if not isinstance(formula, str):
        raise InputError(f'The terms are {formula!r}; give them as text, such as "{example}".')
    if len(formula) > _LONGEST_FORMULA:
        raise InputError(f"The terms take {len(formula):,} characters; the limit is {_LONGEST_FORMULA:,}.")
    reader = _Reader(formula, operators, example)
    if any(len(token) > _LONGEST_WORD for token in reader.tokens):
        raise InputError(f"The terms have a word or a number of more than {_LONGEST_WORD:,} characters.")
    try:
        terms = reader.sum()
    except RecursionError:
        raise InputError("The terms have brackets that are nested too deeply.") from None
    reader.expect("", "a + between terms")
    return terms


class _Reader:
    """A recursive-descent parser. Each of `sum`, `term`, `arguments` and `value` consumes one of those."""

    def __init__(self, formula: str, operators: Collection[str], example: str) -> None:
        self.formula, self.operators, self.example = formula, operators, example
        self.tokens = [*_TOKEN.findall(re.sub(r"^\s*[\w.]*\s*~", "", formula)), "", ""]

    def take(self, token: str) -> bool:
        found = self.tokens[0] == token
        if found:
            del self.tokens[0]
        return found

    def expect(self, token: str, wanted: str) -> None:
        if not self.take(token):
            raise self.fault(wanted)

    def fault(self, wanted: str) -> InputError:
        found = repr(self.tokens[0]) if self.tokens[0] else "the end"
        return InputError(
            f"The terms {self.formula!r} have {found} where {wanted} should be. "
            f'Write them like "{self.example}".'
        )

    def sum(self) -> tuple[Term, ...]:
        terms = [self.term()]
        while self.take("+"):
            terms.append(self.term())
        return tuple(terms)

    def term(self) -> Term:
        if not self.tokens[0][:1].isalpha():
            raise self.fault("a term")
        name = self.tokens.pop(0)
        if name not in self.operators:
            return Term(name, *self.arguments()) if self.take("(") else Term(name)
        self.expect("(", "an opening bracket")
        self.take("~")
        inside = self.sum()
        self.expect(")", "a closing bracket")
        return Term(name, inside=inside)

    def arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        arguments: list[Any] = []
        keywords: dict[str, Any] = {}
        while not self.take(")"):
            if arguments or keywords:
                self.expect(",", "a comma or a closing bracket")
            if self.tokens[1] == "=":
                key, self.tokens = self.tokens[0], self.tokens[2:]
                keywords[key] = self.value()
            else:
                arguments.append(self.value())
        return tuple(arguments), keywords

    def value(self) -> Any:
        self.take("~")
        if self.take("-"):
            if not (_NUMBER.fullmatch(self.tokens[0]) or self.tokens[:2] == ["c", "("]):
                raise self.fault("a number")
            value = self.value()
            values = value if isinstance(value, list) else [value]
            if any(isinstance(item, str) for item in values):
                raise self.fault("numbers after the minus sign")
            return [-item for item in values] if isinstance(value, list) else -value
        token = self.tokens[0]
        if len(token) > 1 and token[0] in "\"'`":
            return self.tokens.pop(0)[1:-1]
        if not re.match(r"[\w.]", token):
            raise self.fault("a value")
        if _NUMBER.fullmatch(token) and math.isinf(float(token)):
            raise self.fault("a finite number")
        del self.tokens[0]
        if token == "c" and self.take("("):
            parts = self.arguments()[0]
            return [item for part in parts for item in (part if isinstance(part, list) else [part])]
        if not token.isdecimal():
            return float(token) if _NUMBER.fullmatch(token) else _TRUTH.get(token, token)
        if not self.take(":"):
            return int(token)
        if not self.tokens[0].isdecimal() or not 0 <= int(self.tokens[0]) - int(token) < _LONGEST_RANGE:
            raise self.fault(f"the end of a rising range of at most {_LONGEST_RANGE:,} numbers")
        return list(range(int(token), int(self.tokens.pop(0)) + 1))
