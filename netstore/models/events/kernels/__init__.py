"""The compiled loops of the relational event model.

Fitting, prediction and simulation all go through `risk_sets.list_choice`, so a term is defined once.
"""
