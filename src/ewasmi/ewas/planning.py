"""Making the plan of an analysis, which holds everything that is computed once, before the bins."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.cohort.clusters import filled_within
from ewasmi.cohort.cohort import Cohort
from ewasmi.config.analysis import Settings
from ewasmi.ewas import paper
from ewasmi.ewas.bins import Plan
from ewasmi.ewas.hidden import hidden_columns, with_hidden_structure
from ewasmi.ewas.methods import METHODS
from ewasmi.ewas.regressions import check_combination
from ewasmi.ewas.results import Results
from ewasmi.ewas.sites import Preparation, Reader, Sites
from ewasmi.ewas.sizing import (
    SHARED_BLOCK,
    SPARE_ROWS,
    Sizing,
    bin_size,
    check_complete_cases,
    room_for_sites,
    scorable,
    shifts,
)
from ewasmi.ewas.study import Study
from ewasmi.model.auxiliaries import with_useful_auxiliaries
from ewasmi.model.collinearity import check_collinearity
from ewasmi.model.contrasts import contrast_weights
from ewasmi.model.covariates import Covariates, build_covariates, columns
from ewasmi.model.formula import label_of, parse
from ewasmi.model.skipped import check_observed_in_groups
from ewasmi.stats.allocator import keep_freed_memory
from ewasmi.stats.moments import CONSTANT
from ewasmi.stats.pooling import imputations_needed
from ewasmi.stats.tails import inflation


@dataclass(frozen=True)
class Planned:
    """An analysis's plans, with the other things that are needed to pool and report their bins."""

    plans: tuple[Plan, ...]
    """The method's plan, and then that of the complete cases, with the same bins.

    The second is absent if the first is that analysis, or if the complete cases are too few.
    """
    cohort: Cohort
    terms: tuple[str, ...]
    findings: dict[str, Any]
    """The plan's part of `run.json`."""

    @property
    def plan(self) -> Plan:
        return self.plans[0]

    def summary(self, moments: np.ndarray, results: Results, sites: pd.Index) -> dict[str, Any]:
        """Return the analysis's part of `run.json`: what was done and found, with every fallback counted."""
        plan, table, findings = self.plan, results.table, dict(self.findings)
        fallbacks = Counter(findings["fallbacks"])
        fitted = table["p"].notna().to_numpy()
        needed = None
        if findings.pop("sites_predict"):
            gappy = moments["n"] < len(self.cohort.ids)
            constant = moments["note"] == CONSTANT
            filled_in = int(gappy.sum())
            fallbacks["sites whose missing values were filled in for the imputation model"] += filled_in
            fallbacks["constant sites left out of the imputation model"] += int(constant.sum())
        if findings.pop("draws") and fitted.any():
            fmi = table.loc[fitted, [f"{term}_fmi" for term in self.terms]].to_numpy().max(axis=1)
            needed = imputations_needed(float(np.quantile(fmi, 0.95)))
        return {
            "samples": len(plan.engine.samples),
            "sites": len(table),
            "tested": results.tested,
            "bins": plan.bins,
            "threshold": results.threshold,
            "joint_test": results.joint_test,
            "lambda": inflation(table["p"].to_numpy()[fitted]),
            "significant": int(table["significant"].sum()),
            "imputations_needed": needed,
            "selected_sites": [sites[at] for at in findings.pop("selected_rows")],
            **results.facts,
            **findings,
            "fallbacks": dict(+fallbacks),
        }


def size_up(cohort: Cohort, settings: Settings) -> tuple[Covariates, Sizing]:
    """Return the model's columns and the analysis's sizes, without reading a site.

    Stop at any fault of the model or the cohort.
    """
    if (clusters := cohort.clusters) is not None:
        # A subset or a simulation's mask may have left more gaps that can be filled from the same cluster.
        variables = tuple(filled_within(variable, clusters) for variable in cohort.variables)
        auxiliary = tuple(filled_within(variable, clusters) for variable in cohort.auxiliary)
        cohort = replace(cohort, variables=variables, auxiliary=auxiliary)
    covariates = build_covariates(cohort, parse(settings.model, settings.exposure))
    method = METHODS[settings.method]
    if method.imputes:
        check_observed_in_groups(covariates, settings.variables)
    check_collinearity(covariates)
    check_combination(covariates, settings)
    terms = covariates.terms
    width = covariates.width + hidden_columns(settings, len(cohort.ids))
    contrasts = np.concatenate([np.eye(len(terms)), contrast_weights(settings.contrasts, terms)])
    if not method.imputes or not covariates.incomplete:
        shifts([], settings)  # Refuses a `delta`, since nothing is imputed.
        check_complete_cases(covariates, width)
        return covariates, Sizing(contrasts, [], [], [], 0, SHARED_BLOCK)

    covariates = with_useful_auxiliaries(covariates)
    targets = [*covariates.incomplete, *(v for v in covariates.auxiliary if v.missing.any())]
    targets.sort(key=lambda variable: variable.missing.sum())
    if method.draws:
        paper.check_model(covariates, settings.method)
    scored = [] if method.draws else scorable(covariates)
    width += sum(len(columns(variable)) for variable in (*covariates.auxiliary, *scored))
    room = room_for_sites(targets[-1], width, SPARE_ROWS if method.draws else len(targets))
    size = bin_size(settings, targets[-1], room if method.draws else None)
    return covariates, Sizing(contrasts, targets, shifts(targets, settings), scored, room, size)


def make_plan(cohort: Cohort, read: Reader, rows: np.ndarray, settings: Settings) -> Planned:
    """Return the plans for testing these rows of the store.

    Random bins are cut from `rows` in order, so they should be shuffled, as `tested_rows` returns them.
    """
    keep_freed_memory()
    covariates, sizing = size_up(cohort, settings)
    method = METHODS[settings.method]
    preparation = Preparation(cohort.columns, settings.outliers, settings.winsorise_fraction, settings.scale)
    sites = Sites(read, preparation, rows)
    if settings.scale == "m_value":
        for _ in sites.blocks():  # A value outside 0 to 1 must stop the run here, and not in every bin job.
            pass
    draws = method.draws and bool(sizing.targets)
    findings = {
        "terms_fitted": [label_of(term) for term in covariates.fitted],
        "outcome": covariates.response and covariates.response.facts,
        "auxiliary": [variable.name for variable in covariates.auxiliary],
        "bin_size": sizing.bin_size,
        "selected_rows": [],
        "scores": {},
        "draws": draws,
        "sites_predict": draws and method.fits_own_sites,
        "fallbacks": covariates.fallbacks,
    }
    covariates = with_hidden_structure(covariates, sites, settings, findings)
    study = Study(sites, covariates, sizing, settings, findings)
    plan = method.plan(study) if covariates.incomplete else study.complete_cases()
    compared = bool(covariates.incomplete) and method.plan is not Study.complete_cases
    plans = [plan]
    if compared and study.unimputed:
        plans.append(replace(study.unimputed, rows=plan.rows, bounds=plan.bounds))
    return Planned(tuple(plans), covariates.cohort, covariates.terms, findings)
