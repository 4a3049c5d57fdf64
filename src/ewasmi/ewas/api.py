"""The EWAS as a Python call."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ewasmi.config.analysis import Analysis
from ewasmi.config.base import validate
from ewasmi.config.inputs import MatrixOptions
from ewasmi.errors import InputError
from ewasmi.ewas.assembly import assemble
from ewasmi.ewas.bins import analyse_bins
from ewasmi.ewas.exclusions import match_sample_lists, note_chromosomes, tested_rows
from ewasmi.ewas.outcome import conclude
from ewasmi.ewas.planning import make_plan
from ewasmi.ewas.sites import as_slice
from ewasmi.io.cells import cell_text
from ewasmi.io.ids import check_ids
from ewasmi.io.layout import is_transposed, spellings
from ewasmi.io.matrix import check_finite, check_scales, marked_if_empty, slices
from ewasmi.io.results import versions


def analyse(methylation: pd.DataFrame, samples: pd.DataFrame, **settings: Any) -> pd.DataFrame:
    """Run an EWAS in this process, with the numbers that the workflow gives.

    Parameters
    ----------
    methylation
        Sites by samples or samples by sites, with their ids as the index and the columns. NaN is missing.
    samples
        One row a sample, indexed by id.
    **settings
        The config's analysis keys, of which `model` and `exposure` are required; also `sample_id`, and
        the matrix's key `same_scale`.

    Returns
    -------
    The results table, indexed by the sites of `methylation`. Its `attrs` hold what `private/run.json` does,
    but for the checksums of files. Each of `attrs["warnings"]` is also issued as a `UserWarning`.

    Raises
    ------
    InputError
        If the settings or the data are at fault.
    """
    sample_id = settings.pop("sample_id", "auto")
    same_scale = settings.pop("same_scale", False)
    analysis = validate(Analysis, settings, "ewasmi.analyse")
    for name, frame in {"methylation": methylation, "samples": samples}.items():
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"`{name}` must be a pandas DataFrame, not {type(frame).__name__}.")
    if wrong := [dtype for dtype in set(methylation.dtypes) if not pd.api.types.is_numeric_dtype(dtype)]:
        column = methylation.columns[methylation.dtypes.isin(wrong)][0]
        raise InputError(f"methylation: the column {column!r} is not numeric. Ids belong in the index.")
    table = samples.reset_index(drop=samples.index.name in samples.columns)
    known = spellings({text for _, column in table.items() for text in _ids(pd.Index(column.unique()))})
    if is_transposed(
        _ids(methylation.index[:2000]), _ids(methylation.columns[:2000]), MatrixOptions(), known
    ):
        methylation = methylation.T
    sites, sample_ids = _ids(methylation.index), _ids(methylation.columns)
    check_ids(sites, "site", "methylation")
    values = methylation.to_numpy(dtype=np.float64)
    for part in slices(*values.shape):
        check_finite(values[part], sites[part], sample_ids, "methylation")
    if not same_scale:
        check_scales(values[:2000], sample_ids, "methylation", "pass `same_scale=True`")
    sample_ids = marked_if_empty(sample_ids, values)
    match_sample_lists({"samples": table}, sample_ids, [sample_id], analysis)
    cohort = assemble({"samples": table}, sample_ids, [sample_id], analysis)

    def read(rows: np.ndarray) -> np.ndarray:
        return values[as_slice(rows)]

    # The matrices are small, and one thread rounds as the workflow's jobs do.
    with threadpool_limits(1):
        planned = make_plan(cohort, read, tested_rows(sites, analysis), analysis)
        moments = analyse_bins(planned.plan, read)
        outcome = conclude(planned, [moments], read, pd.Index(sites), analysis)
    note_chromosomes([outcome.results], analysis)
    outcome.results.index = methylation.index.rename("site")
    record = {"config": analysis.model_dump(mode="json"), "versions": versions()} | outcome.record
    record["complete_cases"] = int(outcome.cohort.complete.sum())
    left_out = {reason: list(ids) for reason, ids in outcome.cohort.left_out.items()}
    outcome.results.attrs.update((record | {"left_out": left_out}).items())
    for warning in record["warnings"]:
        warnings.warn(warning, stacklevel=2)
    return outcome.results


def _ids(labels: pd.Index) -> list[str]:
    """Return the labels as stripped text, with an empty string for a missing label."""
    if pd.api.types.is_string_dtype(labels) and not labels.hasnans:
        return labels.str.strip().tolist()
    return ["" if pd.isna(label) else cell_text(label) for label in labels]
