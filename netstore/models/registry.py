"""Every model by its name. `netstore.models.model_class` looks one up."""

#: Where each model is, as "module:Class" below `netstore.models`. A module is imported when it is used.
_PLACES = {
    "hollywood": "relational.hollywood:Hollywood",
    "two-mode-hollywood": "relational.two_mode:TwoModeHollywood",
    "propensity": "relational.propensity:Propensity",
    "relative-propensity": "relational.relative:RelativePropensity",
    "components": "relational.components:Components",
    "markov-components": "relational.components:MarkovComponents",
    "stick-breaking": "relational.stick_breaking:StickBreaking",
    "smoothed-components": "relational.sequential.smoothed:SmoothedComponents",
    "markov": "relational.sequential.markov:Markov",
    "variable-order-markov": "relational.sequential.variable_order:VariableOrderMarkov",
    "smoothed-propensity": "relational.sequential.smoothed:SmoothedPropensity",
    "smoothed-relative-propensity": "relational.sequential.smoothed:SmoothedRelativePropensity",
    "relational-event": "events.model:RelationalEvent",
    "dyad-independence": "exponential.dyad_independence:DyadIndependence",
    "p1": "exponential.p1:P1",
    "ergm": "exponential.ergm:ERGM",
    "tergm": "exponential.tergm:TERGM",
    "preferential-attachment": "growth.attachment:PreferentialAttachment",
    "random-walk": "growth.random_walk:RandomWalk",
    "erdos-renyi": "latent.erdos_renyi:ErdosRenyi",
    "finite-exchangeable": "latent.finite:FiniteExchangeable",
    "graphon": "latent.graphon:Graphon",
    "sparse-graphon": "latent.graphon:SparseGraphon",
    "graphex": "latent.graphexes.graphex:Graphex",
    "caron-fox": "latent.graphexes.caron_fox:CaronFox",
    "sbm": "latent.blocks.plain:SBM",
    "degree-corrected-sbm": "latent.blocks.corrected:DegreeCorrectedSBM",
    "poisson-sbm": "latent.blocks.corrected:PoissonSBM",
    "bayesian-sbm": "latent.blocks.bayesian:BayesianSBM",
    "generalised-sbm": "latent.generalised:GeneralisedSBM",
    "relative": "latent.relative:Relative",
    "latent-space": "latent.latent_space:LatentSpace",
    "rewiring": "dynamic.rewiring:Rewiring",
    "markov-graphon": "dynamic.markov_graphon:MarkovGraphon",
    "rewiring-maps": "dynamic.maps:RewiringMaps",
    "levy": "dynamic.levy:Levy",
}
MODELS = {name: f"netstore.models.{place}" for name, place in _PLACES.items()}

#: The simplest model for each type of network. A sampling scheme that biases it biases the others too.
BASELINES = {"Interactions": "hollywood", "Scan": "hollywood", "Graph": "erdos-renyi", "History": "rewiring"}

#: `predict` fits the first of these that suits the data, unless it is given a model.
PREDICTORS = ("relational-event", "variable-order-markov")

#: The model under which a graph is tested for sparsity. Its family holds both sparse and dense graphs.
SPARSITY_MODEL = "caron-fox"

#: The model by which `analyze` says what drives a log's interactions.
EXPLAINER = "relational-event"
