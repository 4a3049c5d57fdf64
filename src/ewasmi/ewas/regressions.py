"""Choosing and setting up the regression that the settings and the formula ask for."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ewasmi.cohort.clusters import members_by_size
from ewasmi.cohort.cohort import Cohort
from ewasmi.config.analysis import Settings
from ewasmi.errors import InputError
from ewasmi.model.covariates import Covariates
from ewasmi.model.fitters.clustered import clustered
from ewasmi.model.fitters.cox import Cox
from ewasmi.model.fitters.huber import Huber
from ewasmi.model.fitters.least_squares import LeastSquares
from ewasmi.model.fitters.likelihood import Family, without_site
from ewasmi.model.fitters.linear_outcome import LinearOutcome
from ewasmi.model.fitters.logistic import Logistic
from ewasmi.model.fitters.mixed import Mixed
from ewasmi.model.fitters.protocol import Fitter
from ewasmi.model.fitters.sandwich import Robust, Sandwich
from ewasmi.model.stack import Stack
from ewasmi.stats.linalg import orthonormal
from ewasmi.stats.reml import Profile, Spectrum


@dataclass(frozen=True)
class Regression:
    """The fitter of an analysis, with what the imputation and the tail correction need to know of it."""

    fitter: Fitter
    levers: np.ndarray
    """(terms, rows) the weights with which a site's values enter its estimate when it has no effect, up to a
    constant factor."""
    spectrum: Spectrum | None = None
    """The eigendecomposition of the samples' relationship matrix, or None if they are unrelated."""
    clusters: tuple[np.ndarray, ...] = ()
    """With a random intercept, the (clusters, size) indices of the samples, for each size of cluster."""


def check_combination(covariates: Covariates, settings: Settings) -> None:
    """Stop at a regression that cannot go with the formula, or with the samples' relatedness."""
    related = covariates.cohort.groups is not None
    plain = settings.regression == "least_squares"
    refusals = [
        (
            covariates.response and (related or not plain or settings.moderated or settings.method == "ipw"),
            "With methylation as a predictor the fit is plain maximum likelihood. Remove any random term, "
            "`pedigree`, `regression`, `moderated` and `method: ipw`.",
        ),
        (
            related and settings.moderated,
            "`moderated` shrinks one variance, and a random intercept or a pedigree gives a site two. "
            "Remove it.",
        ),
        (
            related and settings.method == "ipw",
            "`method: ipw` takes samples to be independent. "
            "With a random intercept or a pedigree, use the default.",
        ),
        (
            related and settings.sandwich not in (None, "HC3"),
            "`sandwich` has no effect with a random intercept or a pedigree: the errors are cluster-robust. "
            "Remove it.",
        ),
    ]
    for refused, reason in refusals:
        if refused:
            raise InputError(reason)
    if related:
        samples = np.arange(len(covariates.complete))
        means = np.nanmean(covariates.varying, 1, keepdims=True)
        columns = np.where(np.isnan(covariates.varying), means, covariates.varying)
        _spectrum(covariates.cohort, samples, np.concatenate([covariates.fixed, columns]))


def regression(
    covariates: Covariates,
    settings: Settings,
    samples: np.ndarray,
    stack: Stack,
    contrasts: np.ndarray,
    weights: np.ndarray | None,
) -> Regression:
    """Return the regression that the settings and the formula ask for, set up for this stack.

    Parameters
    ----------
    samples
        (samples,) indices into the cohort, in the order of the stack.
    contrasts
        (terms and contrasts, terms) the weights of each reported estimate.
    weights
        (samples,) inverse probability weights, or None.
    """
    k = contrasts.shape[1]
    cohort = covariates.cohort
    prior = stack.incomplete.prior
    if response := covariates.response:
        outcome = response.values[samples, None]
        families: dict[str, Family] = {"linear": LinearOutcome(outcome), "logistic": Logistic(outcome)}
        family = families.get(response.family) or Cox(outcome, response.times[samples])
        likelihood, residuals = without_site(family, stack, prior)
        return Regression(likelihood, residuals.T)

    totals = None if weights is None else weights[:, None]
    inverse_rows = stack.products(totals, prior).factor().last(k)
    levers = stack.predict(inverse_rows)[..., 0] * (1 if weights is None else weights)
    spectrum, clusters = None, []
    errors: Robust = Sandwich(
        "HC0" if settings.regression == "robust" else settings.sandwich or "HC3",
        settings.tails == "corrected",
    )
    if cohort.groups is not None:
        spectrum = _spectrum(cohort, samples, stack.means)
        clusters = [] if cohort.families else list(spectrum.members)
        if settings.regression == "least_squares":
            return Regression(Mixed(spectrum, contrasts), levers, spectrum, tuple(clusters))
        errors = clustered(list(spectrum.members), stack.means, contrasts)
    plain = settings.regression == "least_squares" and weights is None
    fitter: Fitter = (
        Huber(k, errors)
        if settings.regression == "robust"
        else LeastSquares(k, None if plain else errors, totals)
    )
    return Regression(fitter, levers, spectrum, tuple(clusters))


def _spectrum(cohort: Cohort, samples: np.ndarray, design: np.ndarray) -> Spectrum:
    """Return the eigendecomposition of these samples' relationship matrix.

    Stop if the variance of the random effect cannot be estimated beside the (p, samples) design.
    """
    if cohort.clusters is not None:
        blocks = [
            (rows, np.ones((*rows.shape, rows.shape[1])))
            for rows in members_by_size(cohort.clusters[samples])
        ]
    else:
        place, by_size = np.full(len(cohort.ids), -1), defaultdict(list)
        place[samples] = np.arange(len(samples))
        for members, matrices in cohort.families:
            for rows, matrix in zip(place[members], matrices, strict=True):
                by_size[(rows >= 0).sum()].append((rows[rows >= 0], matrix[np.ix_(rows >= 0, rows >= 0)]))
        groups = [group for size, group in sorted(by_size.items()) if size]
        blocks = [
            (np.array([rows for rows, _ in group]), np.array([one for _, one in group])) for group in groups
        ]
    spectrum = Spectrum.of(blocks)
    rotated = spectrum.rotate(orthonormal(design).T).T[None]
    [information] = Profile(spectrum.values, rotated, np.zeros((1, len(samples))), np.zeros(1)).information()
    if information[0, 0] < 1e-6 or np.linalg.det(information) < 1e-8 * np.prod(np.diag(information)):
        raise InputError(
            "pedigree: no two of the samples analysed are blood relatives. "
            "Check that it uses the samples' ids."
            if cohort.families
            else "model: the random intercept cannot be estimated. Some of its groups must hold several "
            "samples, and the other terms must not tell all its groups apart. Remove it, or those terms."
        )
    return spectrum
