"""What every repeat shares: the complete cohort, its sites, its own results and the true effects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ewasmi.cohort.cohort import Cohort, Variable
from ewasmi.cohort.matching import match_samples
from ewasmi.cohort.names import find_column
from ewasmi.config.analysis import Settings
from ewasmi.config.simulation import OBSERVED, Compared, SimulationConfig
from ewasmi.errors import InputError, listing
from ewasmi.ewas.assembly import assemble, named_variable
from ewasmi.ewas.bins import Plan, analyse_bins
from ewasmi.ewas.cost import Forecast, forecast
from ewasmi.ewas.exclusions import listed_ids, match_sample_lists, tested_rows
from ewasmi.ewas.planning import make_plan
from ewasmi.ewas.results import Results, pool
from ewasmi.ewas.sites import Preparation, Reader, Sites
from ewasmi.io.sites import Store
from ewasmi.io.tables import numbers, read_table
from ewasmi.simulation.masking import MASKS, REDUCTION, Chances, chances, masked, stream

_MASKS_TRIED = 5


@dataclass(frozen=True)
class Study:
    """The arrays have one row for each site that is studied."""

    cohort: Cohort
    chances: dict[str, Chances]
    """Each mechanism's probabilities of losing values, by its name."""
    terms: tuple[str, ...]
    rows: np.ndarray
    """The sites' rows in the store, shuffled."""
    tests: int
    """Bonferroni's divisor. Neither a reduction nor added null sites change it."""
    significant: np.ndarray
    """(sites,) true for the complete data's hits."""
    estimate: np.ndarray
    """(sites, terms) in the complete data, as is `se`."""
    se: np.ndarray
    truth: np.ndarray
    """(sites, terms) on the scale of the estimates; NaN where unknown."""


def pooled(plan: Plan, read: Reader, terms: tuple[str, ...], settings: Settings) -> Results:
    """Run a plan. Its sites must be rows 0, 1, 2 and so on of `read`, and the table has that order."""
    return pool(analyse_bins(plan, read), plan.rows, len(plan.rows), terms, plan.imputations, settings)


def by_term(table: pd.DataFrame, terms: tuple[str, ...], statistic: str) -> np.ndarray:
    """(sites, terms) one statistic of a results table."""
    return np.column_stack([table[f"{term}_{statistic}"].to_numpy() for term in terms])


def complete_cohort(
    config: SimulationConfig, tables: dict[str, pd.DataFrame], samples: Sequence[str]
) -> tuple[Cohort, Callable[[str], Variable], Cohort]:
    """Return the complete data that a simulation starts from.

    Returns
    -------
    cohort
        The samples that have every variable of the model.
    column
        A function that gives any variable of the sample table by its name, in those samples.
    whole
        The cohort before its incomplete samples were left out.
    """
    settings = config.settings()
    match_sample_lists(tables, samples, config.sample_id, settings)
    cohort = whole = assemble(tables, samples, config.sample_id, settings)
    if not cohort.complete.all():
        lacking = [variable.name for variable in cohort.variables if variable.missing.any()]
        is_asked = config.drop_incomplete or OBSERVED in [mechanism.name for mechanism in config.mechanisms]
        if not is_asked or not cohort.complete.any():
            raise InputError(
                f"A simulation starts from complete data, and {(~cohort.complete).sum():,} samples of "
                f"{' and '.join(tables)} lack {listing(lacking)}. Give a complete table, or study the "
                "complete cases with `drop_incomplete: true`."
            )
        dropped = [samples[column] for column in cohort.columns[~cohort.complete]]
        left_out = cohort.left_out | {"incomplete": tuple(dropped)}
        excluded = [*listed_ids(settings.exclude_samples), *dropped]
        settings = settings.model_copy(update={"exclude_samples": excluded})
        cohort = replace(assemble(tables, samples, config.sample_id, settings), left_out=left_out)
    matched = match_samples(tables, samples, config.sample_id, listed_ids(settings.exclude_samples))
    return cohort, lambda name: named_variable(matched, name, settings), whole


def trial(
    config: SimulationConfig,
    cohort: Cohort,
    name: str,
    chance: Chances,
    compared: Compared,
    sites: int = 1,
) -> Forecast:
    """Return a method's forecast cost on the first mask that it can analyse. Stop if a few masks all fail."""
    for repeat in range(min(_MASKS_TRIED, config.repeats)):
        try:
            gappy = masked(cohort, chance, stream(config.seed, MASKS, repeat, name))
            return forecast(gappy, config.settings(compared), sites)
        except InputError as error:
            reason = str(error)
    raise InputError(f"{compared.label} cannot be run under {name}. {reason}")


def read_truth(config: SimulationConfig, terms: tuple[str, ...]) -> pd.DataFrame:
    """The true effects by site id, with one column a term; no rows if the config gives none."""
    if config.truth is None:
        return pd.DataFrame(columns=list(terms), dtype=float)
    table, source = read_table(config.truth), str(config.truth)
    sites, *effects = (table[find_column(list(table.columns), name, source)] for name in ("site", *terms))
    if sites.duplicated().any():
        raise InputError(f"{source} lists {listing(sites[sites.duplicated()])} twice. Keep one row a site.")
    return pd.DataFrame(np.column_stack([numbers(column, source) for column in effects]), sites, list(terms))


def set_up(config: SimulationConfig, tables: dict[str, pd.DataFrame], store: Store) -> Study:
    """Check the study against its data, and analyse the complete data."""
    settings = config.settings()
    cohort, column, whole = complete_cohort(config, tables, store.samples)
    ids, rows = pd.Index(store.sites), tested_rows(store.sites, settings)
    as_given = Preparation(cohort.columns, settings.outliers, settings.winsorise_fraction, "as_given")

    def site(name: str) -> np.ndarray:
        if name not in ids:
            raise InputError(f"the matrix has no site {name!r}. Its ids look like {listing(ids[:3])}.")
        return as_given.apply(store.read(np.flatnonzero(ids == name))).values[0]

    def read(positions: np.ndarray) -> np.ndarray:
        return store.read(rows[positions])

    chance = {
        mechanism.name: chances(mechanism, cohort, column, site, whole) for mechanism in config.mechanisms
    }
    for name in chance:
        for compared in config.compared():
            trial(config, cohort, name, chance[name], compared)
    planned = make_plan(cohort, read, np.arange(len(rows)), settings)
    truth = read_truth(config, planned.terms).reindex(ids[rows]).to_numpy(dtype=float, copy=True)
    if config.truth and np.isnan(truth).all():
        raise InputError(f"{config.truth} has none of the matrix's sites, such as {listing(ids[:3])}.")
    if config.scale == "standardised":
        for some, block in Sites(read, as_given, np.flatnonzero((np.abs(truth) > 0).any(axis=1))).blocks():
            variance = block.unit**2 * len(cohort.ids) / np.maximum(block.present.sum(axis=1) - 1, 1)
            truth[some] /= np.sqrt(np.where(variance > 0, variance, np.nan))[:, None]

    results = pooled(planned.plan, read, planned.terms, settings)
    kept = _studied(results.table, config)
    table = results.table.iloc[kept]
    return Study(
        cohort,
        chance,
        planned.terms,
        rows[kept],
        results.tested if config.bonferroni_tests == "auto" else config.bonferroni_tests,
        table["significant"].to_numpy(),
        by_term(table, planned.terms, "estimate"),
        by_term(table, planned.terms, "se"),
        truth[kept],
    )


def _studied(table: pd.DataFrame, config: SimulationConfig) -> np.ndarray:
    """Return the indices of the sites with a result or, with `reduce_to`, of the hits and random others."""
    fitted, hits = table["p"].notna().to_numpy(), table["significant"].to_numpy()
    if not fitted.any():
        raise InputError(f"No site has a result in the complete data ({listing(table['note'].unique())}).")
    size = min(config.reduce_to or len(table), fitted.sum())
    if hits.sum() > size:
        raise InputError(f"reduce_to: the complete data have {hits.sum():,} hits. Give at least that many.")
    rest = stream(config.seed, REDUCTION).permutation(np.flatnonzero(fitted & ~hits))
    return np.sort(np.append(np.flatnonzero(hits), rest[: size - hits.sum()]))
