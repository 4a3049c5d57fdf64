"""A methods paragraph that says what a run did, for its author to adapt."""

from typing import Any

from ewasmi import __version__
from ewasmi.ewas.outcome import Outcome

_SCALES = {
    "as_given": "Methylation",
    "standardised": "Standardised methylation",
    "m_value": "The methylation M-value",
}
_REGRESSIONS = {
    "least_squares": "least squares",
    "sandwich": "least squares with {sandwich} sandwich standard errors",
    "robust": "robust (Huber) regression with sandwich standard errors",
}
_BINS = (
    "Sites were divided at random into {bins:,} bins of up to {bin_size:,}, "
    "and each bin's imputation model held its sites"
)
_PREDICTORS = {
    "separate": "Each site had its own imputation model, which held that site",
    "random_bins": _BINS,
    "score_bins": _BINS,
    "wu_bins": _BINS + ", {selected} sites chosen by forward selection",
    "naive": "One imputation model served all sites. It held {selected} hits of the complete-case analysis",
    "wu": "One imputation model served all sites. It held {selected} sites chosen by forward selection",
    "pca": "One imputation model served all sites. It held the leading principal components of methylation",
}
_IMPUTERS = {
    "bayesian": "with the imputation models' parameters drawn anew for each data set",
    "polyreg": "with categories drawn from fitted multinomial probabilities, without parameter uncertainty",
}
_TESTS = {"wald": "a Wald test on the pooled covariance", "D1": "the D1 statistic", "D2": "the D2 statistic"}


def methods_paragraph(outcome: Outcome, counted: bool = True) -> str:
    """The data, the model, the handling of missing values and the thresholds, in that order.

    Unless `counted`, it does not say how many samples lacked a value.
    """
    record, config = outcome.record, outcome.record["config"]
    regression = _REGRESSIONS[config["regression"]].format(sandwich=config.get("sandwich"))
    components = config.get("principal_components")
    sentences = [
        f"We tested {record['tested']:,} sites for association with {config['exposure']} in "
        f"{record['samples']:,} samples.",
        f"{_SCALES[config['scale']]} at each site was regressed on {config['model']}"
        + (f" and {components} principal components of methylation" if components else "")
        + f", by {regression}.",
        *_outliers(config.get("outliers")),
        *_missing_values(outcome, counted),
        f"Sites with p < {record['threshold']:.3g} were called significant (Bonferroni, alpha = "
        f"{config['alpha']:g}); false discovery rates are Benjamini and Hochberg's.",
        f"The analysis used ewasmi {__version__}, with seed {config['seed']}.",
    ]
    return " ".join(sentences)


def _outliers(rule: Any) -> list[str]:
    if rule in (None, False, "none", "keep"):
        return []
    if str(rule).startswith("winsor"):
        return ["Each site's extreme values were winsorised."]
    return ["Values more than 3 interquartile ranges outside a site's quartiles were set missing."]


def _missing_values(outcome: Outcome, counted: bool) -> list[str]:
    record, config, cohort = outcome.record, outcome.record["config"], outcome.cohort
    counts = [
        variable.name + f" ({variable.missing.sum():,})" * counted
        for variable in cohort.variables
        if variable.missing.any()
    ]
    if not counts:
        return ["No variable of the model had missing values."]
    some = f"{(~cohort.complete).sum():,} of {len(cohort.ids):,}" if counted else "Some"
    incomplete = f"{some} samples lacked a value of {' or '.join(counts)}."
    if config["method"] == "ipw":
        return [
            incomplete,
            "The complete cases were weighted by the inverse of their probability of being complete.",
        ]
    if not outcome.imputed:
        return [incomplete, "They were left out."]
    sentences = [
        incomplete,
        f"We imputed {config['imputations']} data sets"
        + (" by chained equations, " if len(outcome.imputed) > 1 else ", ")
        + f"{_IMPUTERS[config['imputer']]}.",
        _PREDICTORS[config["method"]].format(
            selected=len(record["selected_sites"]), bins=record["bins"], bin_size=record["bin_size"]
        )
        + " and the other variables of the model (after Mills et al. 2019, Am J Epidemiol).",
    ]
    if cohort.auxiliary:
        sentences.append(
            f"The auxiliary variables were {', '.join(variable.name for variable in cohort.auxiliary)}."
        )
    if scored := [name for name, score in record["scores"].items() if score["used"]]:
        sentences.append(f"Every bin also held a cross-fitted methylation score for {' and '.join(scored)}.")
    if refined := int(outcome.results["refined"].sum()):
        sentences.append(
            f"The {refined:,} sites with the smallest p-values in their bins were imputed again, each "
            "without the bin's other sites."
        )
    if shifts := {name: shift for name, shift in (config.get("delta") or {}).items() if shift}:
        shifted = "; ".join(f"{name} by {_shift(shift)}" for name, shift in shifts.items())
        sentences.append(f"As a sensitivity analysis, the imputed log-odds or means were shifted: {shifted}.")
    else:
        sentences.append("Values were assumed to be missing at random.")
    joint = f", and the exposure's terms were tested jointly with {_TESTS[record['joint_test']]}"
    sentences.append(
        "Estimates were pooled by Rubin's rules, with Barnard and Rubin's degrees of freedom"
        + (joint if len(outcome.terms) > 1 else "")
        + "."
    )
    return sentences


def _shift(shift: Any) -> str:
    if isinstance(shift, dict):
        return ", ".join(f"{amount:g} ({level})" for level, amount in shift.items())
    return f"{shift:g}"
