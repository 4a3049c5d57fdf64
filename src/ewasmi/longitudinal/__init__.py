"""Imputation of longitudinal blood pressure, and its heritability."""
