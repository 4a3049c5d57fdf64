"""The inputs from which a method makes its plan, and the two plans that the methods build on.

One analyses the complete cases. The other analyses everyone, by weighting their completions.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from ewasmi.config.analysis import Settings
from ewasmi.errors import InputError
from ewasmi.ewas.bins import CHAINS, Plan, generator
from ewasmi.ewas.regressions import Regression, regression
from ewasmi.ewas.sites import Sites
from ewasmi.ewas.sizing import SHARED_BLOCK, Sizing, bin_bounds, check_complete_cases
from ewasmi.ewas.tails import CORRECTED_BELOW, COSTLY_CORRECTED_BELOW, Tails
from ewasmi.ewas.turns import Turns
from ewasmi.ewas.weighted import Weighted
from ewasmi.imputation.weighting.between import Weighting
from ewasmi.imputation.weighting.calibration import Calibration, calibrate
from ewasmi.imputation.weighting.completions import Completions, complete, complete_cases
from ewasmi.imputation.weighting.prior_error import prior_errors
from ewasmi.imputation.weighting.protocol import SiteModel
from ewasmi.imputation.weighting.related import Related
from ewasmi.imputation.weighting.site_model import unrelated
from ewasmi.model.covariates import Covariates, scaled
from ewasmi.stats.linalg import standardised


@dataclass(frozen=True)
class Study:
    """The sites, covariates and settings of one analysis. A method turns it into a `Plan`."""

    sites: Sites
    covariates: Covariates
    sizing: Sizing
    settings: Settings
    findings: dict[str, Any]
    """The plan's part of `run.json`, which a method adds to."""

    @property
    def fallbacks(self) -> Counter[str]:
        return self.covariates.fallbacks

    @cached_property
    def unimputed(self) -> Plan | None:
        """The plan of the complete-case analysis, or None if the complete cases cannot give a result."""
        try:
            check_complete_cases(self.covariates, self.covariates.width)
            return self.complete_cases()
        except InputError:
            self.fallbacks["too few complete cases to analyse on their own"] += 1
            return None

    def complete_cases(self, weights: np.ndarray | None = None) -> Plan:
        """Return the plan of the complete-case analysis, with these (complete cases,) weights if any."""
        return self._plan(complete_cases(self.covariates), [], SHARED_BLOCK, weights)

    def weighted(self, scores: np.ndarray) -> Plan:
        """Return the plan that analyses everyone, imputing with the help of the (columns, samples) scores."""
        covariates = self.covariates
        settings = self.settings
        sizing = self.sizing
        sweeps = None if settings.thinning == "auto" else settings.thinning
        rng = generator(settings.seed, CHAINS)
        completions = complete(
            covariates, sizing.targets, scores, sizing.shifts, settings.imputations, sweeps, rng
        )
        self.findings.update(chains=completions.chains, burn_in=completions.sweeps, thinning=1)
        auxiliary = [scaled(variable) for variable in covariates.auxiliary if not variable.missing.any()]
        return self._plan(completions, [scores, *auxiliary], sizing.bin_size, None)

    def _plan(
        self, completions: Completions, others: list[np.ndarray], size: int, weights: np.ndarray | None
    ) -> Plan:
        """Return the plan that fits the regression to these completions.

        Parameters
        ----------
        others
            (columns, the cohort's samples) arrays of further predictors for the site model.
        size
            The number of sites in a bin.
        weights
            (samples,) inverse probability weights, or None.
        """
        covariates = self.covariates
        settings = self.settings
        contrasts = self.sizing.contrasts
        samples = completions.samples
        stack = completions.stack
        part = completions.stack.incomplete
        analysis = regression(covariates, settings, samples, stack, contrasts, weights)
        outcome = [standardised(covariates.response.predictors)] if covariates.response else []
        gaps = np.reshape([v.missing for v in covariates.incomplete], (-1, len(covariates.complete)))
        predictors = np.concatenate([gaps[:0], *outcome, *others])
        calibration = calibrate(completions.unshifted, predictors[:, samples], gaps[:, samples])
        model = self._site_model(calibration, completions, analysis)

        k, width = contrasts.shape[1], calibration.design.shape[1]
        # In related samples each site has its own rotated design, which enlarges its working arrays.
        rotated_rows = len(samples) * bool(analysis.spectrum)
        weighting = None
        if part.shapes:
            errors = prior_errors(covariates, samples, stack, analysis.levers, predictors[:, samples])
            log_prior = np.log(np.maximum(part.prior, 1e-300)) - 1e100 * (part.prior == 0)
            weighting = Weighting(calibration, log_prior, completions.draws, errors)
        load = max(
            k * len(stack.columns), width * max(width, rotated_rows), stack.columns.shape[1] * len(part.basis)
        )
        mixing = {name: {"autocorrelation": value} for name, value in completions.autocorrelation.items()}
        turns = Turns(samples, stack, load, rotated_rows)
        exposure_imputed = not covariates.exposure_known.all()
        engine = Weighted(
            turns, analysis.fitter, model, weighting, exposure_imputed, completions.imputed, mixing
        )

        tails = None
        if settings.tails == "corrected":
            level = COSTLY_CORRECTED_BELOW if covariates.response else CORRECTED_BELOW
            thresholds = np.sqrt(special.chdtri([*[1] * len(contrasts), k], level))
            guarded = not settings.moderated and not (settings.delta and analysis.spectrum)
            turns = Turns(
                samples, stack, max(k * len(samples), width * max(width, rotated_rows)), rotated_rows
            )
            tails = Tails(
                turns, model, thresholds, guarded, settings.regression == "robust", analysis.clusters
            )
        rows, observed = np.sort(self.sites.rows), covariates.exposure_known
        bounds = bin_bounds(len(rows), size)
        return Plan(
            self.sites.preparation, rows, bounds, engine, tails, contrasts, observed, settings.min_call_rate
        )

    def _site_model(
        self, calibration: Calibration, completions: Completions, analysis: Regression
    ) -> SiteModel:
        """Return the site model, P(y | x, z), for unrelated or for related samples."""
        stack = completions.unshifted
        robust = self.settings.regression == "robust"
        if not analysis.spectrum:
            return unrelated(calibration, completions.stack, analysis.levers, robust)
        # A column is cluster-level if its expected value is constant within every cluster.
        shared = np.full(stack.columns.shape[1], bool(analysis.clusters))
        for rows in analysis.clusters:
            shared &= np.ptp(stack.means[stack.basis.shape[1] :, rows], axis=2).max(axis=1) < 1e-9
        analysed = np.linalg.lstsq(calibration.design, completions.stack.means.T)[0]
        mixed = self.settings.regression == "least_squares"
        return Related(calibration, robust, analysis.spectrum, shared, analysed, len(analysis.levers), mixed)
