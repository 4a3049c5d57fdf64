"""The statistical warnings of a finished analysis."""

from typing import Any

from ewasmi.config.analysis import Settings
from ewasmi.ewas.methods import METHODS


def too_few_tests(settings: Settings, sites: int) -> list[str]:
    """Return a list with one warning if `bonferroni_tests` is below the number of sites, or an empty list."""
    if settings.bonferroni_tests == "auto" or settings.bonferroni_tests >= sites:
        return []
    return [
        f"bonferroni_tests is {settings.bonferroni_tests:,}, below the {sites:,} sites tested, so the chance "
        "of a false hit may pass alpha."
    ]


def warnings_of(record: dict[str, Any], settings: Settings, imputed: bool) -> list[str]:
    """Return the warnings that a reader should see before trusting the p-values.

    `record` is the content of `run.json`, and `imputed` says whether any value was imputed.
    """
    warnings = [*filter(None, [record.get("absorption")]), *too_few_tests(settings, record["tested"])]
    if not record["tested"]:
        warnings.append("No site has a result. The column `note` of the results says why.")
    if not imputed:
        return warnings
    if settings.imputer == "polyreg":
        warnings.append(
            "The polyreg imputer draws no parameters, which makes p-values too small. "
            "Use bayesian to publish."
        )
    if caution := METHODS[settings.method].caution:
        warnings.append(caution)
    if (needed := record["imputations_needed"]) and needed > settings.imputations:
        warnings.append(
            f"With {settings.imputations} imputations, standard errors will vary from seed to seed. "
            f"About {needed:,.0f} would steady them."
        )
    unsettled = [name for name, chain in record["convergence"].items() if (chain.get("r_hat") or 0) > 1.1]
    if unsettled:
        warnings.append(
            f"The chained equations may not have converged for {', '.join(unsettled)} (R-hat above 1.1)."
        )
    return warnings
