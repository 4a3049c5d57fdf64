"""The statistical warnings of a finished analysis."""

from typing import Any

from ewasmi.config.analysis import Settings


def warnings_of(record: dict[str, Any], settings: Settings, imputed: bool) -> list[str]:
    """What a reader should know before trusting the p-values."""
    warnings = []
    if not record["tested"]:
        warnings.append("No site has a result. The column `note` of the results says why.")
    if not imputed:
        return warnings
    if settings.imputer == "polyreg":
        warnings.append(
            "The polyreg imputer draws no parameters, which makes p-values too small. Use bayesian to "
            "publish."
        )
    if settings.method in ("naive", "wu", "pca"):
        warnings.append(
            "Most sites were not in the imputation model, which biases their estimates towards zero."
        )
    if (needed := record["imputations_needed"]) and needed > settings.imputations:
        warnings.append(
            f"With {settings.imputations} imputations, standard errors will vary from seed to seed. "
            f"About {needed:,.0f} would steady them."
        )
    if unsettled := [name for name, chain in record["convergence"].items() if (chain["r_hat"] or 0) > 1.1]:
        warnings.append(
            f"The chained equations may not have converged for {', '.join(unsettled)} (R-hat above 1.1)."
        )
    return warnings
