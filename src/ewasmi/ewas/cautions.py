"""The statistical warnings of a finished analysis."""

from typing import Any

from ewasmi.config.analysis import Settings
from ewasmi.ewas.methods import METHODS


def too_few_tests(settings: Settings, sites: int) -> list[str]:
    if settings.bonferroni_tests == "auto" or settings.bonferroni_tests >= sites:
        return []
    return [
        f"bonferroni_tests is {settings.bonferroni_tests:,}, below the {sites:,} sites tested, so the chance "
        "of a false hit may pass alpha."
    ]


def warnings_of(record: dict[str, Any], settings: Settings, imputed: bool) -> list[str]:
    """What a reader should know before trusting the p-values."""
    warnings = [*filter(None, [record.get("absorption")]), *too_few_tests(settings, record["tested"])]
    if not record["tested"]:
        warnings.append("No site has a result. The column `note` of the results says why.")
    if not imputed:
        return warnings
    if settings.imputer == "polyreg":
        warnings.append(
            "The polyreg imputer draws no parameters, which makes p-values too small. Use bayesian to "
            "publish."
        )
    if caution := METHODS[settings.method].caution:
        warnings.append(caution)
    if (needed := record["imputations_needed"]) and needed > settings.imputations:
        warnings.append(
            f"With {settings.imputations} imputations, standard errors will vary from seed to seed. "
            f"About {needed:,.0f} would steady them."
        )
    if unsettled := [
        name for name, chain in record["convergence"].items() if (chain.get("r_hat") or 0) > 1.1
    ]:
        warnings.append(
            f"The chained equations may not have converged for {', '.join(unsettled)} (R-hat above 1.1)."
        )
    return warnings
