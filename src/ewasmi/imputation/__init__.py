"""Imputation of incomplete variables: arrays and a random generator in, imputed values out.

`weighting/` is the default method. The modules here draw imputed data sets for the methods of Mills et al.
2019, and `linear.py` and `propensity.py` also serve the longitudinal analysis.
"""
