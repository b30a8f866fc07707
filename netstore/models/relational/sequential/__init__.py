"""Models that give the probability of each member from counts of what came before it."""
