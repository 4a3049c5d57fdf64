"""Making the plan of an analysis: all that is worked out once, before the bins."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.config.analysis import Settings
from ewasmi.errors import InputError
from ewasmi.ewas import bins
from ewasmi.ewas.bins import Plan, generator
from ewasmi.ewas.components import principal_components
from ewasmi.ewas.methods import METHODS, Predictors, Study
from ewasmi.ewas.own_gain import own_gain
from ewasmi.ewas.regression import Gap, Regression
from ewasmi.ewas.results import Results
from ewasmi.ewas.sites import Preparation, Reader, Sites
from ewasmi.ewas.sizing import SHARED_BLOCK, bin_bounds, check_complete_cases, shifts, size_up
from ewasmi.imputation.base import PRIOR_SD, fit_base, new_target
from ewasmi.imputation.chains import impute
from ewasmi.imputation.predictors import as_predictors
from ewasmi.model.covariates import Covariates, build_covariates, columns
from ewasmi.stats.linalg import orthonormal
from ewasmi.stats.moments import CONSTANT
from ewasmi.stats.multinomial import fit_multinomial, probabilities
from ewasmi.stats.pooling import imputations_needed
from ewasmi.stats.tails import inflation

REFINE_BELOW = 1e-3


@dataclass(frozen=True)
class Planned:
    """A plan, and what the gather needs beside the bins."""

    plan: Plan
    cohort: Cohort
    terms: tuple[str, ...]
    complete_case: Regression | None
    """To compare with; None if the plan is that, or if the complete cases are too few."""
    findings: dict[str, Any]
    """The plan's part of `run.json`."""

    def summary(
        self, moments: np.ndarray, results: Results, sites: Sequence[str] | pd.Index, input_row: np.ndarray
    ) -> dict[str, Any]:
        """What was done and found, with every fallback counted."""
        plan, table, findings = self.plan, results.table, dict(self.findings)
        fallbacks, fitted = Counter(findings["fallbacks"]), table["p"].notna().to_numpy()
        needed = None
        if plan.imputation and not plan.shared:
            gappy, constant = moments["n"] < len(self.cohort.ids), moments["note"] == CONSTANT
            fallbacks["sites whose missing values were filled in for the imputation model"] += int(
                gappy.sum()
            )
            fallbacks["constant sites left out of the imputation model"] += int(constant.sum())
        if plan.imputation and fitted.any():
            fmi = table.loc[fitted, [f"{term}_fmi" for term in self.terms]].to_numpy().max(axis=1)
            needed = imputations_needed(float(np.quantile(fmi, 0.95)))
        return {
            "samples": len(plan.regression.samples),
            "sites": len(table),
            "tested": results.tested,
            "bins": plan.bins,
            "threshold": results.threshold,
            "joint_test": results.joint_test,
            "lambda": inflation(table["p"].to_numpy()[fitted]),
            "significant": int(table["significant"].sum()),
            "imputations_needed": needed,
            "selected_sites": [sites[at] for at in input_row[findings.pop("selected_rows")]],
            **findings,
            "fallbacks": dict(+fallbacks),
        }


def make_plan(cohort: Cohort, read: Reader, rows: np.ndarray, settings: Settings) -> Planned:
    """Plan the analysis of these rows of the store, given in rising order."""
    covariates = build_covariates(cohort, settings.model)
    sizing = size_up(covariates, settings)
    preparation = Preparation(cohort.columns, settings.outliers, settings.winsorise_fraction, settings.scale)
    sites, fallbacks = Sites(read, preparation, rows), covariates.fallbacks
    if settings.scale == "m_value":
        for _ in sites.blocks():  # A value that is no beta must stop the run before the fan-out.
            pass
    if count := settings.principal_components:
        components, _ = principal_components(sites)
        if len(components) <= count:
            raise InputError(f"principal_components: the matrix has only {len(components)}. Ask for fewer.")
        covariates = covariates.adjusted_for(components[:count])

    plan = Plan(
        preparation,
        rows,
        bin_bounds(len(rows), SHARED_BLOCK),
        _regression(covariates, [], settings),
        imputation=None,
        shared=(),
        carried_rows=np.empty(0, int),
        carried=np.empty((0, len(cohort.ids))),
        alone=False,
        refine_above=None,
        seed=settings.seed,
    )
    complete_case = plan.regression if _enough_complete_cases(covariates) else None
    findings = {"bin_size": sizing.bin_size, "selected_rows": [], "scores": {}, "fallbacks": fallbacks}
    if sizing.targets:
        unimputed = plan if complete_case else None
        study = Study(sites, covariates, sizing, settings, unimputed, fallbacks, findings)
        plan = _with_imputation(plan, study, METHODS[settings.method](study))
    elif settings.method == "ipw" and covariates.incomplete:
        weights = _inverse_probabilities(covariates)
        findings["largest_weight"] = float(weights.max())
        plan = replace(plan, regression=replace(plan.regression, kind=settings.sandwich, weights=weights))
    else:
        complete_case = None
    return Planned(plan, cohort, covariates.terms, complete_case, findings)


def _enough_complete_cases(covariates: Covariates) -> bool:
    try:
        check_complete_cases(covariates, covariates.width)
    except InputError:
        covariates.fallbacks["too few complete cases to analyse on their own"] += 1
        return False
    return True


def _regression(covariates: Covariates, targets: list[Variable], settings: Settings) -> Regression:
    """The model on every sample, with gaps for the targets; or, with none, on the complete cases."""
    samples = np.flatnonzero(covariates.complete | bool(targets))
    rows = np.flatnonzero(~covariates.complete[samples])
    names, gaps = [target.name for target in targets], []
    parts: list[np.ndarray] = []
    for variable in covariates.varying:
        centre = 0.0 if variable.levels else float(np.nanmean(variable.values))
        if variable.name in names:
            positions = np.flatnonzero(variable.missing[rows])
            gaps.append(Gap(names.index(variable.name), len(parts), len(variable.levels), centre, positions))
        parts += list(np.nan_to_num(columns(variable) - centre)[:, samples])
    known = np.array(parts)
    partial, known[:, rows] = known.take(rows, axis=1), 0
    kinds = {"least_squares": "least_squares", "sandwich": settings.sandwich, "robust": "huber"}
    return Regression(
        samples,
        orthonormal(covariates.fixed[:, samples]),
        known,
        rows,
        partial,
        tuple(gaps),
        len(covariates.terms),
        kinds[settings.regression],
        np.ones(len(samples)),
    )


def _inverse_probabilities(covariates: Covariates) -> np.ndarray:
    """The complete cases' weights, from a logistic model of being one on all that is complete."""
    design, complete = covariates.predictors().T, covariates.complete
    for variable in (*covariates.incomplete, *covariates.auxiliary):
        if variable.missing.any():
            covariates.fallbacks[
                f"{variable.name} is incomplete, and was left out of the weights' model"
            ] += 1
    precision = PRIOR_SD**-2 * (np.arange(design.shape[1]) > 0)
    fit = fit_multinomial(design, np.column_stack([~complete, complete]).astype(float), precision)
    return 1 / probabilities(design, fit.coefficients)[complete, 1]


def _with_imputation(plan: Plan, study: Study, predictors: Predictors) -> Plan:
    settings, variables = study.settings, study.sizing.targets
    fixed = np.concatenate([study.covariates.predictors(), *predictors.extra_covariates])
    targets = []
    for variable, shift in zip(variables, shifts(variables, settings), strict=True):
        ordered = variable.kind == "ordinal"
        targets.append(new_target(variable.name, len(variable.levels), ordered, variable.values, shift))
        if lost := len(fixed) - len(orthonormal(fixed[:, ~variable.missing])):
            study.fallbacks[f"predictors that the observed rows of {variable.name} say nothing about"] += lost
    rng, confounders = generator(settings.seed, bins.BASE), len(orthonormal(study.covariates.fixed)) - 1
    model = fit_base(fixed, targets, settings.imputer, settings.imputations, rng, confounders)
    if settings.thinning != "auto":
        model = replace(model, thinning=settings.thinning)
    study.findings.update(chains=model.chains, burn_in=model.burn_in, thinning=model.thinning)

    carried_rows = predictors.carried_rows
    study.findings["selected_rows"] = carried_rows.tolist()
    block = study.sites.take(carried_rows)
    carried = as_predictors(model, block.values, block.present)
    plan = replace(plan, regression=_regression(study.covariates, variables, settings), imputation=model)
    if not predictors.own_sites:
        sites = np.concatenate([carried, *predictors.extra_sites])[None]
        return replace(plan, shared=tuple(impute(model, sites, generator(settings.seed, bins.SHARED))))
    terms, df = plan.regression.terms, fixed.shape[1] - study.covariates.width
    exposure = study.covariates.varying[-1]
    gains = exposure.missing.any() and settings.imputer == "bayesian"
    return replace(
        plan,
        own_gain=own_gain(columns(exposure), study.covariates.fixed, fixed) if gains else None,
        rows=np.concatenate([plan.rows[~np.isin(plan.rows, carried_rows)], np.sort(carried_rows)]),
        bounds=bin_bounds(len(plan.rows), study.sizing.bin_size - len(carried), len(carried)),
        carried_rows=carried_rows,
        carried=carried,
        alone=predictors.alone,
        # The complete data's degrees of freedom are the most, so this passes every p below REFINE_BELOW.
        refine_above=float(terms * special.fdtri(terms, df, 1 - REFINE_BELOW)) if predictors.refine else None,
    )
