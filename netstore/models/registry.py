"""Every model by its name. Each family lists its own, and `netstore.models.model_class` looks one up."""

from netstore.models import dynamic, exponential, growth, latent, relational

#: Name to "module:Class". A model's module is imported only when it is used.
MODELS: dict[str, str] = {
    name: f"{family.__name__}.{where}"
    for family in (relational, exponential, growth, latent, dynamic)
    for name, where in family.MODELS.items()
}

#: The simplest model for each type of network. A sampling scheme that biases it biases the others too.
BASELINES = {"Interactions": "hollywood", "Graph": "erdos-renyi", "History": "rewiring"}

#: The model that `predict` fits unless it is given another.
PREDICTOR = "variable-order-markov"
