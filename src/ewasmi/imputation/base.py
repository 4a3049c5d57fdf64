"""The base model of the paper's methods: each incomplete variable given the other covariates, with no site.

It is fitted once, and all the bins share it.
"""

from dataclasses import replace

import numpy as np

from ewasmi.imputation.chains import impute
from ewasmi.imputation.convergence import autocorrelation, sweeps_to_forget
from ewasmi.imputation.model import ImputationModel, Target
from ewasmi.stats.linalg import cholesky_and_inverse
from ewasmi.stats.multinomial import fit_multinomial

CHAINS = 10
POOL = 1000
"""The number of posterior draws that are kept of each base model. Every imputation picks one of them."""
PRIOR_SD, INTERCEPT_SD = 2.5, 10.0
_CONFOUNDER_SDS = PRIOR_SD / 2.0 ** np.arange(7, -1, -1)
MOST_THINNING = 60
_CYCLES = 3
_ROUNDS = 10
_INDEPENDENT = 0.15
"""The autocorrelation that thinning may leave between successive imputations."""


def new_target(name: str, levels: int, ordered: bool, values: np.ndarray, shift: np.ndarray) -> Target:
    """Return a target whose `base` and `starts` are still empty, for `fit_base` to fill in."""
    return Target(name, levels, ordered, values, shift, base=np.empty(0), starts=np.empty(0))


def fit_base(
    fixed: np.ndarray,
    targets: list[Target],
    imputer: str,
    imputations: int,
    rng: np.random.Generator,
    confounders: int = 0,
) -> ImputationModel:
    """Fit each categorical target's base model, and choose the chains' starting values and thinning.

    If there are several targets, they are first imputed from the covariates alone, and the base models are
    fitted to those data sets. That run's autocorrelation sets the burn-in and the thinning.

    Parameters
    ----------
    fixed
        (columns, samples) the intercept, and then the complete predictors.
    imputer
        The key in `IMPUTERS` that the bins will use.
    confounders
        How many rows of `fixed`, after the intercept, every site's regression adjusts for. Their slopes are
        shrunk.
    """
    chains = 1 if len(targets) == 1 else min(CHAINS, imputations)
    unshifted = [
        replace(t, shift=np.zeros(t.width), starts=rng.choice(t.values[t.observed], (len(t.missing), chains)))
        for t in targets
    ]
    model = _refit(
        ImputationModel(fixed, tuple(unshifted), "bayesian", chains * _ROUNDS, 1), confounders, rng
    )
    thinning = 1
    if len(targets) > 1:
        for _ in range(_CYCLES):
            drawn = [values[0] for values in impute(model, np.empty((1, 0, fixed.shape[1])), rng)]
            moved = (replace(t, starts=v[:, -chains:]) for t, v in zip(model.targets, drawn, strict=True))
            model = _refit(replace(model, targets=tuple(moved)), confounders, rng)
        each = {t.name: autocorrelation(t, v, chains) for t, v in zip(model.targets, drawn, strict=True)}
        thinning = sweeps_to_forget(each, _INDEPENDENT, MOST_THINNING)
    shifted = (replace(fitted, shift=t.shift) for fitted, t in zip(model.targets, targets, strict=True))
    return ImputationModel(fixed, tuple(shifted), imputer, imputations, thinning)


def _refit(model: ImputationModel, confounders: int, rng: np.random.Generator) -> ImputationModel:
    """Return the model with new posterior draws of each categorical target's base model.

    Each is fitted to every chain's starting values, and drawn from the fit's normal approximation.
    """
    fixed = np.broadcast_to(model.fixed, (model.chains, *model.fixed.shape))
    targets = []
    for target, order in zip(model.targets, model.orders, strict=True):
        if target.levels:
            design = np.concatenate([fixed, model.start[:, order[: -target.width]]], axis=1)
            k, p = target.width, design.shape[1]
            counts = np.eye(target.levels)[target.values[target.observed].astype(int)]
            known = design[..., target.observed].mT
            fit = fit_multinomial(known, counts, _likeliest_prior(target, known[0], counts, confounders))
            _, root = cholesky_and_inverse(fit.information)
            errors = rng.standard_normal((model.chains, POOL // model.chains, k * p)) @ root
            pool = (fit.coefficients[:, None] + errors.reshape(model.chains, -1, k, p)).reshape(-1, k, p)
            target = replace(target, base=np.ascontiguousarray(pool.transpose(1, 2, 0)))
        targets.append(target)
    return replace(model, targets=tuple(targets))


def _likeliest_prior(target: Target, design: np.ndarray, counts: np.ndarray, confounders: int) -> np.ndarray:
    """Return the prior precision matrix whose SD for the confounders' slopes best fits the data.

    The SDs on a grid are compared by Laplace's approximation to the marginal likelihood.

    Under a weak prior, dozens of confounders give a rare level extreme log-odds. It is then imputed far too
    often, which attenuates its effect. Shrinking the confounders' slopes is safe because the analysis adjusts
    for them anyway. That is not so for the other slopes, which carry the information that imputation
    recovers.
    """
    spreads, shrunk = np.r_[INTERCEPT_SD, np.full(design.shape[1] - 1, PRIOR_SD)], slice(1, 1 + confounders)
    scales = np.maximum(design[:, shrunk].std(axis=0), 1e-9)
    start, tried = None, []
    for spread in _CONFOUNDER_SDS:
        spreads[shrunk] = np.minimum(spread / scales, PRIOR_SD)
        prior = _prior(target, spreads)
        fit = fit_multinomial(design, counts, prior, start)
        volume = np.linalg.slogdet(prior)[1] - np.linalg.slogdet(fit.information)[1]
        start = fit.coefficients
        tried.append((float(fit.log_posterior + volume / 2), prior))
    return max(tried, key=lambda pair: pair[0])[1]


def _prior(target: Target, spreads: np.ndarray) -> np.ndarray:
    """Return the (width * p, width * p) precision of a normal prior with these (p,) SDs.

    For an ordinal target, a large penalty on second differences makes each slope the same between all
    adjacent levels.
    """
    slopes = np.arange(len(spreads)) > 0
    ridge = np.kron(np.eye(target.width), np.diag(spreads**-2))
    if not target.ordered:
        return ridge
    second_differences = np.diff(np.eye(target.levels)[:, 1:], n=2, axis=0)
    return ridge + 1e6 * np.kron(second_differences.T @ second_differences, np.diag(slopes))
