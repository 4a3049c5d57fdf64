"""Rules that give each sample its chance of losing a value."""

import numpy as np

PAPER = {"MM1": (0.75, 0.0), "MM2": (0.5, 0.125)}
"""The chances of older men and of everyone else, in Mills et al. 2019."""
OLDER_FROM = 57


def paper_chances(mechanism: str, age: np.ndarray, male: np.ndarray) -> np.ndarray:
    return np.where(male & (age >= OLDER_FROM), *PAPER[mechanism])
