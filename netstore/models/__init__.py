"""Laws for networks. `from netstore.models import Hollywood` works for every model in the registry."""

from pkgutil import resolve_name
from typing import Any

from netstore.models.registry import MODELS, build, model_class

_CLASSES = {where.split(":")[1]: where for where in MODELS.values()}
_CLASSES |= {name: f"netstore.models.contract:{name}" for name in ("Fit", "Model")}

__all__ = ["MODELS", "build", "model_class"]
__all__ += _CLASSES


def __getattr__(name: str) -> Any:
    if name not in _CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(_CLASSES[name])


def __dir__() -> list[str]:
    return __all__
