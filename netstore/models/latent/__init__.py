"""Graphs whose ties are independent given their vertices (chapters 6 to 8)."""

MODELS: dict[str, str] = {
    "erdos-renyi": "erdos_renyi:ErdosRenyi",
    "sbm": "blocks.plain:SBM",
    "degree-corrected-sbm": "blocks.corrected:DegreeCorrectedSBM",
    "poisson-sbm": "blocks.corrected:PoissonSBM",
    "bayesian-sbm": "blocks.bayesian:BayesianSBM",
    "latent-space": "latent_space:LatentSpace",
}
