"""Regression, pooling and multiplicity: arrays in, arrays out."""
