"""Heritability of any trait, from data frames."""

import warnings

import numpy as np
import pandas as pd

from ewasmi.cohort.kinship import relationships
from ewasmi.cohort.names import id_keys, within_family
from ewasmi.cohort.pedigree import Pedigree, build_pedigree
from ewasmi.errors import InputError, listing, suggestion
from ewasmi.longitudinal.design import independent_columns
from ewasmi.stats.allocator import keep_freed_memory
from ewasmi.stats.variance_components import Heritability, Likelihood, PolygenicModel

MOST_LEVELS = 500


def heritability(
    pedigree: pd.DataFrame,
    trait: pd.Series,
    covariates: pd.DataFrame | None = None,
    method: Likelihood = "ml",
) -> Heritability:
    """Fit the polygenic model: covariance = polygenic x 2 x kinship + residual x I.

    Parameters
    ----------
    pedigree
        Columns `id`, `father` and `mother`, and optionally `family` and `mztwin`, in any row order.
        An unknown parent is empty or 0; a parent without a row is a founder.
    trait
        Indexed by id, or by (family, id) where ids repeat between families.
    covariates
        Indexed like `trait`. Text and categorical columns become indicators. An intercept is added.
        People who lack the trait or a covariate are left out, and still link their relatives.
    method : "ml" or "reml"

    Returns
    -------
    Heritability
        `h2`, `polygenic` and `residual` with their standard errors, `p`, and the people used, `n`.
    """
    if method not in ("ml", "reml"):
        raise InputError(f"method: {method!r} is unknown. {suggestion(str(method), ['ml', 'reml'])}")
    keep_freed_memory()
    tree = build_pedigree(pedigree.reset_index(drop=pedigree.index.name is None), "pedigree", {})
    values = _by_key(_numbers(trait, "trait").to_frame(), tree, "trait")
    predictors = values[[]] if covariates is None else _by_key(pd.DataFrame(covariates), tree, "covariates")
    keys = values.index.intersection(predictors.index).sort_values()
    if keys.empty:
        raise InputError("Nobody has both the trait and every covariate. Index both by the pedigree's ids.")
    positions = tree.locate(keys, "trait")
    if (positions < 0).any():
        warnings.warn(
            f"Not in the pedigree, so unrelated to all: {listing(keys[positions < 0])}", stacklevel=2
        )
    model = PolygenicModel(relationships(tree, positions))
    return model.fit(values.loc[keys].to_numpy()[:, 0], _design(predictors.loc[keys]), method)


def _numbers(values: pd.Series, source: str) -> pd.Series:
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    wrong = values[values.notna().to_numpy() & ~np.isfinite(numbers.to_numpy())]
    if len(wrong):
        raise InputError(
            f"{source}: {listing(wrong, 1)}, of {listing(wrong.index[:1])}, is not a finite number. "
            "Correct it, or set it to NaN."
        )
    return numbers


def _by_key(table: pd.DataFrame, pedigree: Pedigree, source: str) -> pd.DataFrame:
    """The complete rows, indexed as the pedigree is."""
    # Row numbers would match most of a pedigree whose ids are 1, 2, 3, each to the wrong person.
    if table.index.name is None and table.index.equals(pd.RangeIndex(len(table))):
        raise InputError(f"{source}: is indexed by row numbers. Index it by id, as with `set_index('id')`.")
    table = table.dropna()
    index = table.index.to_frame(index=False)
    if pedigree.by_family and index.shape[1] != 2:
        raise InputError(f"{source}: the pedigree's ids repeat between families, so index by (family, id).")
    ids = index.iloc[:, -1]
    keys = pd.Index(within_family(index.iloc[:, 0], ids) if pedigree.by_family else id_keys(ids))
    if keys.has_duplicates:
        raise InputError(
            f"{source}: {listing(keys[keys.duplicated()].unique())} repeat. Give one row a person."
        )
    return table.set_axis(keys)


def _design(covariates: pd.DataFrame) -> np.ndarray:
    columns: list[np.ndarray] = [np.ones(len(covariates))]
    for name, column in covariates.items():
        if pd.api.types.is_numeric_dtype(column):
            columns.append(_numbers(column, f"covariate {name!r}").to_numpy())
        elif column.nunique() > min(MOST_LEVELS, len(column) // 4):
            raise InputError(
                f"covariate {name!r} is text with {column.nunique():,} different values. "
                "Convert it to numbers, or merge its categories."
            )
        else:
            columns.append(pd.get_dummies(column.astype(str), dtype=float).to_numpy())
    design = np.column_stack(columns)
    return design[:, independent_columns(design)]
