"""Conditional draws and chained equations: arrays and a generator in, imputed values out."""
