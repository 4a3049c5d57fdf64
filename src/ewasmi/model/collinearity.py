"""Refusing a model whose columns cannot be told apart."""

import numpy as np

from ewasmi.cohort.cohort import Variable
from ewasmi.errors import InputError, listing
from ewasmi.model.covariates import Covariates
from ewasmi.model.formula import label_of
from ewasmi.stats.linalg import standardised, whitener


def check_collinearity(covariates: Covariates) -> None:
    """Raise an InputError that names the terms, if some of the model's columns determine another."""
    plain = {label_of(term) for term in covariates.fitted if term not in covariates.tested}
    _check_fractions([variable for variable in covariates.cohort.variables if variable.name in plain])
    names = [label_of(term) for term, coding in covariates.codings.items() for _ in coding.names]
    design = np.concatenate([covariates.fixed, standardised(covariates.varying)])
    # The complete columns go first, so that they are judged on all the samples.
    order = np.argsort(np.isnan(design).any(axis=1), kind="stable")
    _check_rank(np.array([*covariates.fixed_terms, *names])[order], design[order])


def _check_fractions(variables: list[Variable]) -> None:
    """Stop at fractions whose sum varies by their rounding alone, which hides them from `_check_rank`."""
    for whole in (1, 100):
        shares = [v for v in variables if not v.levels and np.nanmax(np.abs(v.values / whole - 0.5)) <= 0.55]
        if len(shares) < 2:
            continue
        table = np.array([variable.values for variable in shares]) / whole
        table = table[:, ~np.isnan(table).any(axis=0)]
        if table.shape[1] < 2 * len(shares):
            continue
        parts = np.abs(np.linalg.lstsq(table.T, np.ones(table.shape[1]))[0] - 1) < 0.25
        steps = np.array([np.diff(np.unique(row.round(12))).min(initial=1) for row in table[parts]])
        total, rounding = table[parts].sum(axis=0), np.sqrt(steps @ steps / 12)
        if parts.sum() > 1 and abs(total.mean() - 1) < 0.01 and total.std() <= 1.3 * rounding + 1e-9:
            names = [variable.name for variable, part in zip(shares, parts, strict=True) if part]
            raise InputError(
                f"model: the fractions {listing(names, 20)} sum to {whole}, so one of them is collinear with "
                f"the rest. Drop the largest, {names[table[parts].mean(axis=1).argmax()]!r}."
            )


def _check_rank(names: np.ndarray, design: np.ndarray) -> None:
    """Stop at the first column that earlier ones determine, over the rows where they are all known."""
    known = np.logical_and.accumulate(~np.isnan(design))
    for first in np.unique(known.sum(axis=1), return_index=True)[1][::-1]:
        last = np.flatnonzero(known.sum(axis=1) == known[first].sum())[-1] + 1
        rows = design[:last, known[first]]
        if first and rows.shape[1] < 2 * last:
            return  # Too few complete rows to tell.
        aliased = ~whitener(rows @ rows.T)[1] & (np.arange(last) >= first) & (np.ptp(rows, axis=1) > 0)
        if aliased.any():
            at = aliased.argmax()
            weights = np.linalg.lstsq(rows[:at].T, rows[at])[0]
            others = dict.fromkeys(names[1:at][np.abs(weights[1:]) > 1e-6].tolist())
            others.pop(names[at], None)
            raise InputError(
                f"model: {str(names[at])!r} is collinear with {listing(others or [names[0]], 20)}, so their "
                "effects cannot be told apart. Drop one of them, or merge levels."
            )
