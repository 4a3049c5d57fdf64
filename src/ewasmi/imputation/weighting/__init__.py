"""The default imputer: P(x | covariates, site) is P(x | covariates) times the likelihood of the site at x.

The first factor is fitted once (`completions.py`), and the second for each site (`site_model.py`).
"""
