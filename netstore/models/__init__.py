"""Laws for networks. `from netstore.models import Hollywood` works for every model in the registry."""

from netstore.lazy import exports
from netstore.models.registry import MODELS, build, model_class

_CLASSES = {where.split(":")[1]: where.split(":")[0] for where in MODELS.values()}
_CLASSES |= dict.fromkeys(("Fit", "Model"), "netstore.models.contract")

__all__ = ["MODELS", "build", "model_class"]
__all__ += _CLASSES
__getattr__ = exports(__name__, _CLASSES)
