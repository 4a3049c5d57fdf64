"""The figures that are kept of one repeat: Tables 2 to 4 of Mills et al. 2019, and calibration."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ewasmi.simulation.study import Study, by_term
from ewasmi.stats.tails import inflation

LEVELS = (0.05, 0.01, 1e-3, 1e-4, 1e-5)
GROUPS = ("selected", "other complete-data hits", "the rest")
SHUFFLED, NULL, ASSOCIATED = "shuffled nulls", "true nulls", "true effects"


class Measure(NamedTuple):
    """The name of one statistic of a repeat: its output table, its column, and what identifies its row."""

    table: str
    name: str
    term: str = ""
    group: str = ""
    sign: str = ""


Figures = Iterator[tuple[Measure, float]]


def performance(study: Study, table: pd.DataFrame) -> Figures:
    """Yield a repeat's true and false positives, and summaries of the first term's errors and estimates."""
    hits, first = table["significant"].to_numpy(), study.terms[0]
    found, true = hits.sum(), (hits & study.significant).sum()
    figures = {
        "found": found,
        "true_positives": true,
        "true_positive_pct": 100 * true / study.significant.sum() if study.significant.any() else np.nan,
        "false_positives": found - true,
        "false_positive_pct": 100 * (found - true) / max(found, 1),
        "mean_se": table[f"{first}_se"].mean(),
        "sd_se": table[f"{first}_se"].std(),
        "rms_distance": ((table[f"{first}_estimate"] - study.estimate[:, 0]) ** 2).mean() ** 0.5,
    }
    return ((Measure("performance", name), value) for name, value in figures.items())


def bias(study: Study, table: pd.DataFrame, selected: np.ndarray) -> Figures:
    """Yield a repeat's differences from the complete data's estimates, by term, group of sites and sign.

    `selected` is a (sites,) mask of those that the method put in every imputation model.
    """
    groups = np.where(selected, 0, np.where(study.significant, 1, 2))
    estimates, errors = by_term(table, study.terms, "estimate"), by_term(table, study.terms, "se")
    for at, term in enumerate(study.terms):
        cells = np.where(np.isnan(estimates[:, at]), -1, 2 * groups + (study.estimate[:, at] < 0))
        for cell in range(2 * len(GROUPS)):
            sites = np.flatnonzero(cells == cell)
            place = term, GROUPS[cell // 2], ("positive", "negative")[cell % 2]
            yield Measure("bias", "sites", *place), len(sites)
            if not len(sites):
                continue
            complete, estimate = study.estimate[sites, at], estimates[sites, at]
            figures = {
                "complete_estimate": complete.mean(),
                "complete_se": study.se[sites, at].mean(),
                "estimate": estimate.mean(),
                "se": errors[sites, at].mean(),
                "bias": (estimate - complete).mean(),
                "bias_sd": (estimate - complete).std(ddof=1) if len(sites) > 1 else np.nan,
            }
            yield from ((Measure("bias", name, *place), value) for name, value in figures.items())


def calibration(
    group: str, table: pd.DataFrame, truth: np.ndarray, terms: tuple[str, ...], alpha: float
) -> Figures:
    """Yield the type I errors or power, the bias and the coverage, in one group of sites.

    `truth` is (sites, terms), their true effects.
    """
    fitted = table["p"].notna().to_numpy()
    if not fitted.any():
        return
    p, truth = table["p"].to_numpy()[fitted], truth[fitted]
    figures: dict[str, float] = {"sites": len(p)}
    if group == ASSOCIATED:
        figures["power"] = table["significant"].to_numpy()[fitted].mean()
    else:
        figures |= {f"below_{level:g}": (p < level).mean() for level in LEVELS}
        figures |= {"family_wise_error": float(p.min() < alpha / len(p)), "lambda": inflation(p)}
    yield from ((Measure("calibration", name, "", group), value) for name, value in figures.items())
    for term, effect in zip(terms, truth.T, strict=True):
        estimate, low, high = (
            table[f"{term}_{name}"].to_numpy()[fitted] for name in ("estimate", "ci_low", "ci_high")
        )
        figures = {
            "bias": (estimate - effect).mean(),
            "coverage": np.mean((low <= effect) & (effect <= high)),
        }
        if effect.any():  # Effects of opposite signs would hide attenuation from the plain bias.
            figures["relative_bias"] = (estimate * np.sign(effect)).sum() / np.abs(effect).sum() - 1
        yield from ((Measure("calibration", name, term, group), value) for name, value in figures.items())
