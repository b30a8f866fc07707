"""Models of networks. `from netstore.models import Hollywood` works for every model in the registry."""

from pkgutil import resolve_name
from typing import Any

from netstore.models.registry import MODELS

_EXPORTS = {where.split(":")[1]: where for where in MODELS.values()}
_EXPORTS |= {name: f"netstore.models.contract:{name}" for name in ("Fit", "Model", "build", "model_class")}
_EXPORTS["RelationalModel"] = "netstore.models.interactions:RelationalModel"

__all__ = ["MODELS"]
__all__ += _EXPORTS


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(_EXPORTS[name])


def __dir__() -> list[str]:
    return __all__
