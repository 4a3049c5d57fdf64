"""The table of methods. A `Method` holds everything in which one method differs from the others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ewasmi.ewas import bins, paper
from ewasmi.ewas.bins import Plan, generator
from ewasmi.ewas.score import cross_fitted_scores
from ewasmi.ewas.study import Study
from ewasmi.imputation.base import PRIOR_SD
from ewasmi.stats.multinomial import fit_multinomial, probabilities


@dataclass(frozen=True)
class Method:
    plan: Callable[[Study], Plan]
    """Makes the method's plan. It is called only if a variable of the model has gaps."""
    sentence: str
    """The method's description in the methods paragraph. It may use {bins}, {bin_size} and {selected}."""
    imputes: bool = True
    draws: bool = True
    """Whether it draws data sets from the paper's imputation models, with sites among the predictors."""
    fits_own_sites: bool = True
    """Whether each site is a predictor in its own imputation model. If not, its estimate is biased to 0."""

    @property
    def caution(self) -> str:
        """The method's warning for the report, or an empty string if it needs none."""
        return "" if self.fits_own_sites else _DILUTED


def _score_bins(study: Study) -> Plan:
    """Return the default method's plan, and record each variable's methylation score in the findings."""
    variables = study.sizing.scored
    rng = generator(study.settings.seed, bins.FOLDS)
    covariates = study.covariates
    groups = covariates.cohort.groups
    scores = []
    if variables:
        scores = cross_fitted_scores(study.sites, covariates.predictors(), variables, groups, rng)
    for variable, score in zip(variables, scores, strict=True):
        used = bool(len(score.columns))
        record = {"used": used, "out_of_fold_r2": score.out_of_fold_r2, "sites": score.sites}
        study.findings["scores"][variable.name] = record
        if not used:
            study.fallbacks[f"the score of {variable.name} has no out-of-fold signal, and was left out"] += 1
    return study.weighted(np.concatenate([covariates.fixed[:0], *(score.columns for score in scores)]))


def _ipw(study: Study) -> Plan:
    """Return the plan that weights each complete case by the inverse of its probability of being complete.

    That probability comes from a logistic regression on the complete predictors.
    """
    covariates = study.covariates
    design, complete = covariates.predictors().T, covariates.complete
    for variable in (*covariates.incomplete, *covariates.auxiliary):
        if variable.missing.any():
            study.fallbacks[f"{variable.name} is incomplete, and was left out of the weights' model"] += 1
    precision = PRIOR_SD**-2 * (np.arange(design.shape[1]) > 0)
    fit = fit_multinomial(design, np.column_stack([~complete, complete]).astype(float), precision)
    weights = 1 / probabilities(design, fit.coefficients)[complete, 1]
    study.findings["largest_weight"] = float(weights.max())
    return study.complete_cases(weights)


_PAPER = " and the other variables of the model (after Mills et al. 2019, Am J Epidemiol)."
_BINS = (
    "Sites were divided at random into {bins:,} bins of up to {bin_size:,}, "
    "and each bin's imputation model held its sites"
)
_ONE = "One imputation model served all sites. It held "
_DILUTED = "Most sites were not in the imputation model, which biases their estimates towards zero."

METHODS = {
    "score_bins": Method(
        _score_bins,
        "Each incomplete variable was modelled on the other variables. For each site, the possible "
        "completions of each sample were then weighted by the site's likelihood, which makes the imputation "
        "compatible with the analysis (Bartlett et al. 2015), and gives the limit of many imputed data sets.",
        draws=False,
    ),
    "complete_case": Method(Study.complete_cases, "They were left out.", imputes=False, draws=False),
    "ipw": Method(
        _ipw,
        "The complete cases were weighted by the inverse of their probability of being complete.",
        imputes=False,
        draws=False,
    ),
    "separate": Method(
        paper.separate, "Each site had its own imputation model, which held that site" + _PAPER
    ),
    "random_bins": Method(paper.random_bins, _BINS + _PAPER),
    "wu_bins": Method(paper.wu_bins, _BINS + ", {selected} sites chosen by forward selection" + _PAPER),
    "naive": Method(
        paper.naive, _ONE + "{selected} hits of the complete-case analysis" + _PAPER, fits_own_sites=False
    ),
    "wu": Method(
        paper.wu, _ONE + "{selected} sites chosen by forward selection" + _PAPER, fits_own_sites=False
    ),
    "pca": Method(
        paper.pca, _ONE + "the leading principal components of methylation" + _PAPER, fits_own_sites=False
    ),
}
