"""Comparing an analysis's hits with a published list."""

import numpy as np
import pandas as pd

from ewasmi.ewas.outcome import Outcome
from ewasmi.io.ids import without_suffix


def compare_published(outcome: Outcome, published: pd.Series, threshold: float) -> pd.DataFrame:
    """Compare the hits with a published list, as in Table 5 of Mills et al. (2019).

    Parameters
    ----------
    published
        Published p-values, or NaN, by site id without an EPIC v2 suffix.
    threshold
        The published sites below it form a second, stricter list.

    Returns
    -------
    A row for each analysis and list, with the share of the hits that are in the list, and the share of the
    list's tested sites that are hits.
    """
    sites = without_suffix(outcome.results.index)
    analyses = {outcome.record["config"]["method"]: outcome.results["significant"].to_numpy()}
    if outcome.complete_case is not None:
        analyses["complete_case"] = outcome.complete_case["significant"].to_numpy()
        analyses["either"] = np.any(list(analyses.values()), axis=0)
    lists = {"all": published.index}
    if published.notna().any():
        lists[f"p < {threshold:g}"] = published.index[published < threshold]
    rows = []
    for name, listed in lists.items():
        is_listed = sites.isin(listed)
        tested = sites[is_listed & outcome.results["p"].notna().to_numpy()].nunique()
        for analysis, significant in analyses.items():
            hits = int(significant.sum())
            replicated = int((significant & is_listed).sum())
            recovered = sites[significant & is_listed].nunique()
            rows.append(
                {
                    "analysis": analysis,
                    "published_list": name,
                    "published": len(listed),
                    "published_tested": tested,
                    "hits": hits,
                    "hits_published": replicated,
                    "hits_published_pct": 100 * replicated / hits if hits else np.nan,
                    "published_found_pct": 100 * recovered / tested if tested else np.nan,
                }
            )
    return pd.DataFrame(rows)
