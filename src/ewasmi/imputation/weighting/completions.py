"""Each incomplete sample's completions, and their prior probabilities under the covariate model.

A sample that lacks one variable gets that variable's whole distribution: its levels, or a grid of values. A
sample that lacks several gets the chains' joint draws. Every term of the model is computed from the completed
values, so weighting them by the site model makes the imputation compatible with the analysis
(Bartlett et al. 2015).
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ewasmi.cohort.clusters import is_constant_within
from ewasmi.cohort.cohort import Variable
from ewasmi.errors import InputError
from ewasmi.imputation.weighting.chains import Chains, Unknown
from ewasmi.imputation.weighting.conditional import SHRUNK, WEAK
from ewasmi.model.covariates import Covariates, scaled
from ewasmi.model.formula import variables_of
from ewasmi.model.stack import Shape, Stack
from ewasmi.stats.linalg import orthonormal, standardised

FEWEST_DRAWS = 100
_SHARP = 5
"""Scores and auxiliaries may predict the variable almost perfectly, so the priors on their slopes are this
many times wider."""


@dataclass(frozen=True)
class Completions:
    """The analysis's design with a row for each completion, and what the report says of the imputation."""

    samples: np.ndarray
    """(samples,) indices into the cohort, in the order of the stacks: the complete samples first."""
    stack: Stack
    """The analysis's design, with the values and probabilities shifted by any `delta`."""
    unshifted: Stack
    """The design for the site model: without `delta`, and with the incomplete auxiliaries as first columns.
    """
    draws: np.ndarray
    """(incomplete rows, 1) how many of the chains' draws each row stands for. It is infinite for a level or a
    grid point, which has no Monte Carlo error."""
    imputed: dict[str, np.ndarray]
    """For each variable, (imputations, missing samples) draws from the covariate model, for the report."""
    autocorrelation: dict[str, float]
    chains: int
    sweeps: int


@dataclass(frozen=True)
class _Unit:
    """The completions of one sample, or of several samples that are completed together."""

    samples: np.ndarray
    values: np.ndarray
    """(variables, completions, samples)"""
    chances: np.ndarray
    """(completions,) prior probabilities."""
    draws: float
    """The number of random draws behind them; infinite for levels or a grid."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of completions and of samples."""
        return len(self.chances), len(self.samples)

    def by_row(self, by_completion: np.ndarray) -> np.ndarray:
        """Repeat (completions,) values for each sample, in the order of the unit's rows in a stack."""
        return by_completion.repeat(len(self.samples))


def complete_cases(covariates: Covariates) -> Completions:
    """Return the design of the complete cases alone, with one row a sample."""
    samples = np.flatnonzero(covariates.complete)
    basis, columns = orthonormal(covariates.fixed[:, samples]).T.copy(), covariates.varying.T[samples]
    stack = Stack(basis, columns, ((len(samples), 1, 1),), np.ones((len(samples), 1)))
    return Completions(samples, stack, stack, np.empty((0, 1)), {}, {}, 0, 0)


def complete(
    covariates: Covariates,
    targets: list[Variable],
    scores: np.ndarray,
    shifts: list[np.ndarray],
    imputations: int,
    sweeps: int | None,
    rng: np.random.Generator,
) -> Completions:
    """Fit the covariate model, and list every incomplete sample's completions.

    Parameters
    ----------
    targets
        The variables to impute, the most complete first. They may include auxiliaries.
    scores
        (columns, samples) methylation scores, which join the predictors.
    shifts
        Each target's `delta`: a shift of its mean, or of each level's log-odds against the first.
    imputations
        The number of joint draws, which is raised to `FEWEST_DRAWS`.
    sweeps
        The number of sweeps of the chained equations; None to choose it from their autocorrelation.
    """
    unknowns = [_unknown(covariates, target, scores) for target in targets]
    chains = Chains(unknowns, max(imputations, FEWEST_DRAWS), rng, sweeps)
    in_model = np.array([any(target is one for one in covariates.incomplete) for target in targets])
    units = sorted(_units(chains, in_model), key=lambda unit: unit.shape)
    samples, stack = _empty_stack(covariates, units)
    first, sample_of_row = stack.complete, samples[stack.sample]

    # Every variable's value in every row of the stack.
    observed = [drawn[0, samples[:first]] for drawn in chains.values]
    filled = np.hstack([observed, *(unit.values.reshape(len(targets), -1) for unit in units)])
    values = {name: by_sample[sample_of_row] for name, by_sample in covariates.values.items()}
    values |= {target.name: by_row for target, by_row in zip(targets, filled, strict=True)}

    # A complete case may still lack an auxiliary. It has only one row, so it takes the chains' mean.
    auxiliary = []
    for unknown, by_row, drawn in zip(unknowns, filled, chains.values, strict=True):
        if unknown.variable.name not in covariates.values:
            mean = sum(unknown.encode(chain[samples[:first]]) for chain in drawn) / len(drawn)
            auxiliary.append(np.hstack([mean, unknown.encode(by_row[first:])]))
    unshifted = _possible(replace(stack, columns=np.concatenate([*auxiliary, covariates.derive(values)]).T))

    # `delta` multiplies a level's prior odds by exp(delta), and is added to a continuous value.
    tilt = np.zeros(stack.prior.shape)
    for target, shift in zip(targets, shifts, strict=True):
        missing = target.missing[sample_of_row]
        if target.levels:
            tilt[:, 0] += missing * np.r_[0, shift][values[target.name].astype(int)]
        else:
            values[target.name] = values[target.name] + shift * missing
    tilt = np.exp(stack.join(tilt) / stack.spread(stack.unit_sizes))
    stack = _possible(replace(stack, columns=covariates.derive(values).T, prior=unshifted.prior * tilt))

    imputed = {
        target.name: _shown(stack, values[target.name], np.argsort(samples)[target.missing], imputations, rng)
        if inside
        else drawn[:imputations, target.missing]
        for target, inside, drawn in zip(targets, in_model, chains.values, strict=True)
    }
    draws = np.concatenate([u.by_row(np.where(u.chances > 0, u.chances, np.inf) * u.draws) for u in units])
    mixing = chains.autocorrelation if len(targets) > 1 else {}
    return Completions(
        samples, stack, unshifted, draws[:, None], imputed, mixing, len(chains.values[0]), chains.sweeps
    )


def _empty_stack(covariates: Covariates, units: list[_Unit]) -> tuple[np.ndarray, Stack]:
    """Lay out the complete cases and then the units, which must be sorted by shape.

    Returns
    -------
    samples
        (samples,) indices into the cohort, in the stack's order.
    stack
        Has its basis and prior probabilities, but no other columns yet.
    """
    cases = np.flatnonzero(covariates.complete)
    samples = np.concatenate([cases, *(unit.samples for unit in units)])
    counts = Counter(unit.shape for unit in units)
    shapes: tuple[Shape, ...] = ((len(cases), 1, 1), *((count, *shape) for shape, count in counts.items()))
    prior = np.concatenate([np.ones(len(cases)), *(unit.by_row(unit.chances) for unit in units)])[:, None]
    basis = orthonormal(covariates.fixed[:, samples]).T.copy()
    return samples, Stack(basis, np.empty((len(prior), 0)), shapes, prior)


def _unknown(covariates: Covariates, target: Variable, scores: np.ndarray) -> Unknown:
    """Return a target with its complete predictors, each assigned to a penalty group.

    The confounders are shrunk, since the analysis adjusts for them anyway. The exposure is not, and nor is
    its fitted value from the confounders: shrinking either would leave residual confounding. Each complete
    auxiliary has a penalty of its own.
    """
    fixed, tested = covariates.fixed, covariates.tested_columns()
    unshrunk = [_SHARP * scores, standardised(tested[~np.isnan(tested).any(axis=1)])]
    if target.name not in variables_of(covariates.tested) and len(fixed) > 1:
        known = ~np.isnan(tested).any(axis=0)
        unshrunk.append(standardised(np.linalg.lstsq(fixed[:, known].T, tested[:, known].T)[0].T @ fixed))
    parts = [(WEAK, fixed[:1]), (SHRUNK, fixed[1:]), *((WEAK, rows) for rows in unshrunk)]
    complete_auxiliaries = [variable for variable in covariates.auxiliary if not variable.missing.any()]
    parts += [
        (SHRUNK + 1 + at, _SHARP * scaled(variable)) for at, variable in enumerate(complete_auxiliaries)
    ]
    clusters = covariates.cohort.clusters
    shared = clusters is not None and is_constant_within(target, clusters)
    return Unknown(
        target,
        covariates.scale_of(target),
        clusters if clusters is not None and shared else np.arange(fixed.shape[1]),
        np.concatenate([rows for _, rows in parts]),
        np.concatenate([np.full(len(rows), group) for group, rows in parts]),
    )


def _units(chains: Chains, in_model: np.ndarray) -> list[_Unit]:
    """Return the completions of every unit that lacks a variable of the model.

    A unit is one sample, or all the samples of a cluster that lacks a cluster-level variable. `in_model` is
    (variables,), and false for an auxiliary.
    """
    gaps, count = chains.gaps, len(chains.values[0])
    label = np.arange(gaps.shape[1])  # A unit is labelled by its first sample.
    for unknown, missing in zip(chains.unknowns, gaps & in_model[:, None], strict=True):
        label = np.minimum(label, np.where(missing, unknown.first[unknown.units], label))
    members = defaultdict(list)
    for sample in np.flatnonzero(gaps[in_model].any(axis=0)):
        members[label[sample]].append(sample)
    units, lack_one = [], defaultdict(list)
    for samples in map(np.array, members.values()):
        if len(lacking := np.flatnonzero(gaps[:, samples].any(axis=1))) == 1:
            lack_one[int(lacking[0])].append(samples)
            continue
        drawn = np.array([variable[:, samples] for variable in chains.values])
        _, kept, times = np.unique(drawn[lacking], axis=1, return_index=True, return_counts=True)
        # Equal draws are merged. Their number is padded to a power of two, so that units share a few shapes.
        padding = (0, min(1 << int(len(kept) - 1).bit_length(), count) - len(kept))
        units.append(
            _Unit(samples, drawn[:, np.pad(kept, padding, "edge")], np.pad(times, padding) / count, count)
        )
    for at, each in lack_one.items():
        numbers = [chains.unknowns[at].units[samples[0]] for samples in each]
        distinct, order = np.unique(numbers, return_index=True)
        for place, nodes, chances in zip(order, *chains.grid(at, distinct), strict=True):
            values = np.array([chain[:1, each[place]] for chain in chains.values]).repeat(len(nodes), axis=1)
            values[at] = nodes[:, None]
            units.append(_Unit(each[place], values, chances, np.inf))
    return units


def _possible(stack: Stack) -> Stack:
    """Return the stack with probability 0 for impossible completions, and the rest rescaled to sum to 1.

    A completion is impossible if a term has no finite value at it, as with the logarithm of 0.
    """
    finite = np.isfinite(stack.columns)
    prior = stack.prior * (stack.join(1.0 * ~finite.all(axis=1, keepdims=True)) == 0)
    if not (totals := stack.collect(prior)).all():
        raise InputError("model: one of its terms has no value for some sample, however that is completed.")
    return replace(
        stack, columns=np.where(finite, stack.columns, 0).copy(), prior=prior / stack.spread(totals)
    )


def _shown(
    stack: Stack, values: np.ndarray, samples: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return (count, samples) random draws of one variable from the prior, for the report.

    `values` is (rows,), the variable in each row of the stack. `samples` are positions in the stack.
    """
    order = np.argsort(stack.sample, kind="stable")
    sizes = stack.unit_sizes[:, 0]
    # The samples of a unit share one random number, so that they take the same completion.
    units = np.floor(np.cumsum(1 / sizes) - 0.5 / sizes).astype(int)[samples]
    points = samples + rng.uniform(1e-6, 1 - 1e-6, (count, units.max() + 1))[:, units]
    return values[order[stack.prior[order, 0].cumsum().searchsorted(points)]]
