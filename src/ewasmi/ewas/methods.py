"""The methods, each of which says what its imputation models hold beside the covariates."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ewasmi.config.analysis import Settings
from ewasmi.ewas import bins
from ewasmi.ewas.bins import Plan, analyse_bins, generator
from ewasmi.ewas.components import principal_components
from ewasmi.ewas.results import pool
from ewasmi.ewas.score import cross_fitted_scores
from ewasmi.ewas.selection import CANDIDATES, forward_selection
from ewasmi.ewas.sites import Sites
from ewasmi.ewas.sizing import Sizing
from ewasmi.model.covariates import Covariates, scaled
from ewasmi.stats.linalg import orthonormal


@dataclass(frozen=True)
class Study:
    sites: Sites
    covariates: Covariates
    sizing: Sizing
    settings: Settings
    unimputed: Plan | None
    """The complete-case analysis."""
    fallbacks: Counter[str]
    findings: dict[str, Any]


@dataclass(frozen=True)
class Predictors:
    """What a method puts in the imputation models, beside the covariates."""

    own_sites: bool = True
    """Whether the tested sites are in. If not, one run serves all."""
    alone: bool = False
    refine: bool = False
    carried_rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    extra_sites: list[np.ndarray] = field(default_factory=list)
    extra_covariates: list[np.ndarray] = field(default_factory=list)


def _score_bins(study: Study) -> Predictors:
    variables, rng = study.sizing.scored, generator(study.settings.seed, bins.FOLDS)
    scores = (
        cross_fitted_scores(study.sites, study.covariates.predictors(), variables, rng) if variables else []
    )
    for variable, score in zip(variables, scores, strict=True):
        used = bool(len(score.columns))
        record = {"used": used, "out_of_fold_r2": score.out_of_fold_r2, "sites": score.sites}
        study.findings["scores"][variable.name] = record
        if not used:
            study.fallbacks[f"the score of {variable.name} has no out-of-fold signal, and was left out"] += 1
    return Predictors(refine=True, extra_covariates=[score.columns for score in scores])


def _complete_case_hits(study: Study, most: int) -> np.ndarray:
    """The rows of the strongest Bonferroni-significant sites."""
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
    """The sites that predict the model's least complete variable, in the complete cases."""
    hits, complete = _complete_case_hits(study, CANDIDATES), study.covariates.complete
    if not len(hits):
        return hits
    target = max(study.covariates.incomplete, key=lambda variable: variable.missing.sum())
    others = [scaled(variable) for variable in study.covariates.varying if variable is not target]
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


def _pca(study: Study) -> Predictors:
    components, distinct = principal_components(study.sites)
    first = study.settings.principal_components  # These are covariates already.
    count = min(max(distinct - first, 1), _shared_room(study))
    if distinct - first > count:
        study.fallbacks[f"principal components left out, beyond the first {count}"] += (
            distinct - first - count
        )
    study.findings["components"] = count
    return Predictors(own_sites=False, extra_sites=[components[first : first + count]])


def _shared_room(study: Study) -> int:
    """With more predictors than half the rows, a model's draws are mostly noise."""
    return max(study.sizing.room // 2, 1)


METHODS: dict[str, Callable[[Study], Predictors]] = {
    "score_bins": _score_bins,
    "random_bins": lambda study: Predictors(),
    "separate": lambda study: Predictors(alone=True),
    "naive": lambda study: Predictors(False, carried_rows=_complete_case_hits(study, _shared_room(study))),
    "wu": lambda study: Predictors(False, carried_rows=_wu_rows(study, _shared_room(study))),
    "wu_bins": lambda study: Predictors(carried_rows=_wu_rows(study, study.sizing.bin_size // 2)),
    "pca": _pca,
}
