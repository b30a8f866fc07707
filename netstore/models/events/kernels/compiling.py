"""The numba decorators of this package."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

from netstore.core.compiling import UNCHECKED, kernel

_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(__file__).parents[1] / "layout.py"]
_CHECKSUM = zlib.crc32(b"".join(source.read_bytes() for source in _SOURCES))

#: Compiles a function that only other compiled functions call.
compiled: Any = njit(**dict[str, Any](UNCHECKED, no_cpython_wrapper=True))


def entry_point(function: Callable[..., Any]) -> Any:
    """Compile and cache a function that Python calls.

    numba's cache notices a change only to the function's own file. It names its files after the function, so
    the name is given a checksum of all the sources that are compiled in.
    """
    function.__qualname__ += f"_{_CHECKSUM:08x}"
    return kernel(function)
