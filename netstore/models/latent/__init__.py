"""Graphs whose ties are independent given their vertices (chapters 6 to 8)."""

MODELS: dict[str, str] = {
    "erdos-renyi": "erdos_renyi:ErdosRenyi",
    "finite-exchangeable": "finite:FiniteExchangeable",
    "graphon": "graphon:Graphon",
    "sparse-graphon": "graphon:SparseGraphon",
    "graphex": "graphexes.graphex:Graphex",
    "caron-fox": "graphexes.caron_fox:CaronFox",
    "sbm": "blocks.plain:SBM",
    "degree-corrected-sbm": "blocks.corrected:DegreeCorrectedSBM",
    "poisson-sbm": "blocks.corrected:PoissonSBM",
    "bayesian-sbm": "blocks.bayesian:BayesianSBM",
    "generalised-sbm": "blocks.generalised:GeneralisedSBM",
    "relative": "relative:Relative",
    "latent-space": "latent_space:LatentSpace",
}


#: The model whose fit tells a sparse graph from a dense one.
SPARSITY_MODEL = "caron-fox"
