"""The plans of the paper's methods (Mills et al. 2019), which differ in the sites that they impute from."""

from dataclasses import replace

import numpy as np

from ewasmi.errors import InputError
from ewasmi.ewas import bins
from ewasmi.ewas.bins import Engine, Plan, analyse_bins, generator
from ewasmi.ewas.components import principal_components
from ewasmi.ewas.data_sets import DataSets, Gap
from ewasmi.ewas.drawn import OneRun, RunPerBin, RunPerSite
from ewasmi.ewas.results import pool
from ewasmi.ewas.selection import CANDIDATES, forward_selection
from ewasmi.ewas.sizing import bin_bounds
from ewasmi.ewas.study import Study
from ewasmi.imputation.base import fit_base, new_target
from ewasmi.imputation.chains import impute
from ewasmi.imputation.model import ImputationModel
from ewasmi.imputation.predictors import as_predictors
from ewasmi.model.covariates import Covariates
from ewasmi.model.formula import label_of, variables_of
from ewasmi.stats.linalg import orthonormal

_NO_ROWS = np.empty(0, int)


def check_model(covariates: Covariates, method: str) -> None:
    """Stop if the analysis has a feature that the paper's imputation models lack.

    These are an interaction or transformation of an incomplete variable, methylation as a predictor, and
    related samples.
    """
    incomplete = {variable.name for variable in covariates.incomplete}
    gappy = (term for term in covariates.codings if incomplete & set(variables_of([term])))
    lacked = [label_of(term) for term in gappy if len(term) > 1 or term[0].tree not in incomplete]
    lacked += ["the outcome's own regression"] * bool(covariates.response)
    lacked += ["the samples' relatedness"] * (covariates.cohort.groups is not None)
    if lacked:
        raise InputError(
            f"`method: {method}` imputes each variable from a plain linear model, which lacks {lacked[0]} "
            "and would bias the estimates. "
            "Use the default method, which imputes compatibly with the analysis."
        )


def separate(study: Study) -> Plan:
    """Return the plan in which each site has an imputation model of its own."""
    plan, data_sets, model = _start(study, guarded=True)
    return replace(plan, engine=RunPerSite(data_sets, model, study.settings.seed), rows=study.sites.rows)


def random_bins(study: Study, carried_rows: np.ndarray = _NO_ROWS) -> Plan:
    """Return the plan in which each random bin of sites has an imputation model that holds those sites.

    The sites of `carried_rows` are added to every bin's model, and are tested in a last bin of their own.
    """
    plan, data_sets, model = _start(study)
    carried = _as_predictors(study, model, carried_rows)
    shuffled = study.sites.rows
    return replace(
        plan,
        engine=RunPerBin(data_sets, model, study.settings.seed, carried_rows, carried),
        rows=shuffled[np.argsort(np.isin(shuffled, carried_rows), kind="stable")],
        bounds=bin_bounds(len(plan.rows), study.sizing.bin_size - len(carried), len(carried)),
    )


def wu_bins(study: Study) -> Plan:
    """Return the plan of `random_bins`, with up to half of each model's sites chosen by forward selection."""
    return random_bins(study, _wu_rows(study, study.sizing.bin_size // 2))


def naive(study: Study) -> Plan:
    """Return the plan with one imputation model, which holds the strongest complete-case hits."""
    return _one_run(study, _complete_case_hits(study, _shared_room(study)))


def wu(study: Study) -> Plan:
    """Return the plan with one imputation model, which holds the sites chosen by forward selection."""
    return _one_run(study, _wu_rows(study, _shared_room(study)))


def pca(study: Study) -> Plan:
    """Return the plan with one imputation model, which holds the leading principal components."""
    first = study.settings.principal_components  # These are covariates already.
    components, distinct = principal_components(study.sites, len(study.covariates.complete))
    count = min(max(distinct - first, 1), _shared_room(study))
    if (left_out := distinct - first - count) > 0:
        study.fallbacks[f"principal components left out, beyond the first {count}"] += left_out
    study.findings["components"] = count
    return _one_run(study, _NO_ROWS, components[first : first + count])


def _one_run(study: Study, rows: np.ndarray, *others: np.ndarray) -> Plan:
    """Impute once, from the sites of these rows and any (columns, samples) `others`, and return the plan."""
    plan, data_sets, model = _start(study)
    sites = np.concatenate([_as_predictors(study, model, rows), *others])[None]
    seed = study.settings.seed
    values = tuple(impute(model, sites, generator(seed, bins.SHARED)))
    engine: Engine = OneRun(data_sets, model, seed, values)
    return replace(plan, engine=engine)


def _as_predictors(study: Study, model: ImputationModel, rows: np.ndarray) -> np.ndarray:
    """Return the (sites, samples) predictors for these rows of the store, and record the rows as selected."""
    study.findings["selected_rows"] = rows.tolist()
    block = study.sites.take(rows)
    return as_predictors(model, block.values, block.present)


def _start(study: Study, guarded: bool = False) -> tuple[Plan, DataSets, ImputationModel]:
    """Return a plan whose engine the caller replaces, and the design and imputation model for that engine.

    Under least squares, the tail correction makes its second test only if `guarded`. See `Tails.guarded`.
    """
    covariates = study.covariates
    settings = study.settings
    variables = study.sizing.targets
    plan = study.weighted(np.empty((0, len(covariates.complete))))
    if plan.tails and not guarded and settings.regression == "least_squares":
        plan = replace(plan, tails=replace(plan.tails, guarded=False))

    fixed = covariates.predictors()
    targets = []
    for variable, shift in zip(variables, study.sizing.shifts, strict=True):
        ordinal = variable.kind == "ordinal"
        targets.append(new_target(variable.name, len(variable.levels), ordinal, variable.values, shift))
        if lost := len(fixed) - len(orthonormal(fixed[:, ~variable.missing])):
            study.fallbacks[f"predictors that the observed rows of {variable.name} say nothing about"] += lost
    rng = generator(settings.seed, bins.BASE)
    confounders = len(orthonormal(covariates.fixed)) - 1
    model = fit_base(fixed, targets, settings.imputer, settings.imputations, rng, confounders)
    if settings.thinning != "auto":
        model = replace(model, thinning=settings.thinning)
    study.findings.update(chains=model.chains, burn_in=model.burn_in, thinning=model.thinning)

    samples = np.argsort(~covariates.complete, kind="stable")
    first = covariates.complete.sum()
    known = np.nan_to_num(covariates.varying[:, samples])
    names = [v.name for v in variables]
    gaps = []
    column = 0
    for term, coding in covariates.codings.items():
        if label_of(term) in names:
            at = names.index(label_of(term))
            centre = float(covariates.centres[column, 0])
            positions = np.flatnonzero(variables[at].missing[samples[first:]])
            gaps.append(Gap(at, column, len(variables[at].levels), centre, positions))
        column += len(coding.names)
    partial, known[:, first:] = known[:, first:].copy(), 0
    basis = orthonormal(covariates.fixed[:, samples])
    return plan, DataSets(samples, basis, known, partial, tuple(gaps), plan.engine.fitter), model


def _complete_case_hits(study: Study, most: int) -> np.ndarray:
    """Return the store's rows of up to `most` complete-case hits, with the strongest first.

    A hit passes the Bonferroni threshold for `selection_alpha`.
    """
    hits = np.empty(0, int)
    if plan := study.unimputed:
        settings = study.settings.model_copy(update={"alpha": study.settings.selection_alpha})
        moments, count = analyse_bins(plan, study.sites.read), len(plan.rows)
        table = pool(moments, np.arange(count), count, study.covariates.terms, 1, settings).table
        strength = table.loc[table["significant"], "neg_log10_p"]
        hits = plan.rows[strength.sort_values(ascending=False, kind="stable").index]
    if not len(hits):
        study.fallbacks["no complete-case hits, so no site was selected"] += 1
    elif len(hits) > most:
        study.fallbacks[f"complete-case hits left out, beyond the strongest {most}"] += len(hits) - most
    return hits[:most]


def _wu_rows(study: Study, most: int) -> np.ndarray:
    """Return the store's rows of up to `most` sites that predict the model's least complete variable.

    They are chosen from the complete-case hits, by forward selection in the complete cases.
    """
    hits = _complete_case_hits(study, CANDIDATES)
    complete = study.covariates.complete
    if not len(hits):
        return hits
    target = max(study.covariates.incomplete, key=lambda variable: variable.missing.sum())
    others = [
        coding.columns(study.covariates.values)
        for term, coding in study.covariates.codings.items()
        if label_of(term) != target.name
    ]
    covariates = orthonormal(np.concatenate([study.covariates.fixed, *others])[:, complete])
    candidates = study.sites.take(hits).values[:, complete]
    chosen = forward_selection(
        covariates * np.sqrt(complete.sum()),
        candidates,
        target.values[complete],
        len(target.levels),
        most + 1,
    )
    if len(chosen) > most:
        study.fallbacks[f"forward selection was stopped at {most} sites, which is all that fit"] += 1
    return hits[chosen[:most]]


def _shared_room(study: Study) -> int:
    """Return the most sites or components that a single imputation model for all sites may hold.

    That is half of `Sizing.room`. With more predictors than half its samples, a model's draws are mostly
    noise.
    """
    return max(study.sizing.room // 2, 1)
