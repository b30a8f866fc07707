"""Late imports, so that a command pays only for the libraries that it uses."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any


def exports(package: str, table: Mapping[str, str]) -> Callable[[str], Any]:
    """Build a package's `__getattr__` from a table of public name to the module that defines it."""

    def load(name: str) -> Any:
        if name not in table:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return resolve_name(f"{table[name]}:{name}")

    return load
