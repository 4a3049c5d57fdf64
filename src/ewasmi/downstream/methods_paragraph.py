"""A methods paragraph that says what a run did, for its author to adapt."""

from collections.abc import Iterator, Mapping
from typing import Any

from ewasmi import __version__
from ewasmi.cohort.subsets import described
from ewasmi.config.variables import Condition
from ewasmi.ewas.methods import METHODS
from ewasmi.ewas.outcome import Outcome
from ewasmi.model.formula import parse

SCALES = {
    "as_given": "methylation",
    "standardised": "standardised methylation",
    "m_value": "the methylation M-value",
}
_FAMILIES = {
    "linear": "linear regression",
    "logistic": "logistic regression",
    "cox": "Cox regression, with Efron's ties",
}
_IMPUTERS = {
    "bayesian": "with the imputation models' parameters drawn anew for each data set",
    "polyreg": "with categories drawn from fitted multinomial probabilities, without parameter uncertainty",
}
_TESTS = {"wald": "a Wald test on the pooled covariance", "D1": "the D1 statistic", "D2": "the D2 statistic"}
_OUTLIERS = {
    "iqr": "Values more than 3 interquartile ranges outside a site's quartiles were set missing.",
    "winsorise": "Each site's extreme values were winsorised.",
}


def whom(config: Mapping[str, Any]) -> str:
    """Return a clause such as ` where sex is male and age is at least 18`, or "" if everyone is analysed."""
    conditions = [" is ".join(config["stratum"])] if config.get("stratum") else []
    conditions += [described(name, Condition(**one)) for name, one in config.get("subset", {}).items()]
    return f" where {' and '.join(conditions)}" * bool(conditions)


def fitted_model(record: Mapping[str, Any]) -> str:
    """Return the formula as it was fitted, without the terms that were dropped as constant."""
    spec = parse(record["config"]["model"], record["config"]["exposure"])
    terms = [*["methylation"] * bool(spec.outcome), *record["terms_fitted"]]
    left = f"Surv({', '.join(spec.outcome)})" if len(spec.outcome) > 1 else "".join(spec.outcome)
    return f"{left or 'methylation'} ~ {' + '.join(terms)}" + f" + (1 | {spec.cluster})" * bool(spec.cluster)


def methods_paragraph(outcome: Outcome, counted: bool = True) -> str:
    """Return the paragraph, which covers the data, the model, the missing values and the thresholds.

    If `counted` is false, it does not say how many samples lacked a value.
    """
    record, config = outcome.record, outcome.record["config"]
    tested = record["outcome"]["variable"] if record["outcome"] else outcome.cohort.exposure
    tails = (
        "Small p-values, and their standard errors, were corrected for skew by a saddlepoint approximation."
    )
    sentences = [
        f"We tested {record['tested']:,} sites for association with {tested} in {record['samples']:,} "
        f"samples{whom(config)}.",
        *_exclusions(config),
        *_regression(outcome),
        *_missing_values(outcome, counted),
        *([tails] if config["tails"] == "corrected" else []),
        f"Sites with p < {record['threshold']:.3g} were called significant (Bonferroni, alpha = "
        f"{config['alpha']:g}); false discovery rates are Benjamini and Hochberg's.",
        f"The analysis used ewasmi {__version__}, with seed {config['seed']}.",
    ]
    return " ".join(sentences)


def _exclusions(config: Mapping[str, Any]) -> Iterator[str]:
    """Yield the sentences on the samples, sites and outliers that were left out."""
    left_out = [f"listed {what}" for what in ("samples", "sites") if config.get(f"exclude_{what}")]
    if chromosomes := config.get("exclude_chromosomes"):
        left_out.append(f"sites on chromosome {' or '.join(chromosomes)}")
    if rate := config["min_call_rate"]:
        left_out.append(f"sites with a call rate below {rate:g}")
    left_out += [
        f"samples that lacked {name}" for name, spec in config["variables"].items() if not spec["impute"]
    ]
    if left_out:
        yield f"We excluded {'; '.join(left_out)}."
    if config["outliers"] in _OUTLIERS:
        yield _OUTLIERS[config["outliers"]]


def _regression(outcome: Outcome) -> Iterator[str]:
    """Yield the sentences on the regression, and on any components or surrogate variables."""
    record = outcome.record
    config = outcome.record["config"]
    related = outcome.cohort.groups is not None
    if record["outcome"]:
        fit = _FAMILIES[record["outcome"]["family"]]
    elif related and config["regression"] == "least_squares":
        effect = "a polygenic effect from the pedigree" if config["pedigree"] else "a random intercept"
        fit = f"restricted maximum likelihood, with {effect} and Satterthwaite's degrees of freedom"
    elif config["regression"] == "least_squares" and config["method"] != "ipw":
        fit = "least squares" + ", with empirical Bayes variances (Smyth 2004)" * config["moderated"]
    else:
        robust = config["regression"] == "robust"
        errors = (
            "cluster-robust (CR2)"
            if related
            else f"{'HC0' if robust else config['sandwich'] or 'HC3'} sandwich"
        )
        fit = f"{'robust (Huber) regression' if robust else 'least squares'}, with {errors} standard errors"
    yield f"With {SCALES[config['scale']]} at each site, {fitted_model(record)} was fitted by {fit}."
    hidden = {
        "principal component": config["principal_components"],
        "surrogate variable": len(record.get("surrogate_variables", ())),
    }
    if added := [f"{count} {name}{'s' * (count > 1)}" for name, count in hidden.items() if count]:
        yield f"It also held {' and '.join(added)} of methylation."


def _missing_values(outcome: Outcome, counted: bool) -> Iterator[str]:
    """Yield the sentences on the missing values, and on how the method dealt with them."""
    record = outcome.record
    config = outcome.record["config"]
    cohort = outcome.cohort
    counts = [v.name + f" ({v.missing.sum():,})" * counted for v in cohort.variables if v.missing.any()]
    if not counts:
        yield "No variable of the model had missing values."
        return
    some = f"{(~cohort.complete).sum():,} of {len(cohort.ids):,}" if counted else "Some"
    method = METHODS[config["method"]]
    yield f"{some} samples lacked a value of {' or '.join(counts)}."
    if method.draws:
        chained = " by chained equations" * (len(outcome.imputed) > 1)
        yield f"We imputed {config['imputations']} data sets{chained}, {_IMPUTERS[config['imputer']]}."
    yield method.sentence.format(
        selected=len(record["selected_sites"]), bins=record["bins"], bin_size=record["bin_size"]
    )
    if not method.imputes:
        return
    if record["auxiliary"]:
        yield f"The auxiliary variables were {', '.join(record['auxiliary'])}."
    if scored := [name for name, score in record["scores"].items() if score["used"]]:
        yield f"The imputation also used a cross-fitted methylation score for {' and '.join(scored)}."
    if shifts := {name: shift for name, shift in config["delta"].items() if shift}:
        shifted = "; ".join(f"{name} by {_shift(shift)}" for name, shift in shifts.items())
        yield f"As a sensitivity analysis, the imputed log-odds or means were shifted: {shifted}."
    else:
        yield "Values were assumed to be missing at random."
    joint = f", and the exposure's terms were tested jointly with {_TESTS[record['joint_test']]}"
    joint *= len(outcome.terms) > 1
    yield f"Estimates were pooled by Rubin's rules, with Barnard and Rubin's degrees of freedom{joint}."


def _shift(shift: Any) -> str:
    """Return one variable's `delta` as text."""
    if isinstance(shift, dict):
        return ", ".join(f"{amount:g} ({level})" for level, amount in shift.items())
    return f"{shift:g}"
