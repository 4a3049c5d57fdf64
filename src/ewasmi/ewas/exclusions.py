"""The samples and the sites that an analysis is told to leave out."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ewasmi.cohort.matching import match_samples
from ewasmi.config.exclusions import Exclusions, chromosome_name
from ewasmi.errors import InputError, listing
from ewasmi.io.annotation import read_manifest
from ewasmi.io.cells import as_text
from ewasmi.io.id_lists import read_ids
from ewasmi.io.ids import r_name, without_suffix

CHROMOSOME_NOTE = "on a chromosome in exclude_chromosomes"


def id_lists(entries: Sequence[Any]) -> list[tuple[str, list[str]]]:
    """Return the name and the ids of each non-empty list in an `exclude_samples` or `exclude_sites` setting.

    The single ids form one list. Each nested list is another, and so is each file.
    """
    typed = [[entry for entry in entries if isinstance(entry, str)]]
    typed += [entry for entry in entries if isinstance(entry, list)]
    lists = [(f"the list {listing(ids, 2)}", list(dict.fromkeys(ids))) for ids in typed]
    lists += [(str(entry), read_ids(entry)) for entry in entries if isinstance(entry, Path)]
    return [(name, ids) for name, ids in lists if ids]


def listed_ids(entries: Sequence[Any]) -> list[str]:
    """Return the distinct ids of all the lists, in order of first appearance."""
    return list(dict.fromkeys(one for _, ids in id_lists(entries) for one in ids))


def match_sample_lists(
    tables: dict[str, pd.DataFrame], matrix_ids: Sequence[str], sample_id: list[str], analysis: Exclusions
) -> list[str]:
    """Return a sentence for each list of `exclude_samples`, which says how many of its ids matched.

    Stop if a list matches no sample at all.
    """
    if not (listed := listed_ids(analysis.exclude_samples)):
        return []
    matched = match_samples(tables, matrix_ids, sample_id, listed)
    names = [*matrix_ids, *(name for ids in matched.left_out.values() for name in ids)]
    for file, column in matched.id_columns.items():
        names += as_text(tables[file][column]).dropna().tolist() if column in tables[file] else []
    known = {r_name(name).casefold() for name in names}

    def count(ids: list[str]) -> int:
        return sum(r_name(name).casefold() in known for name in ids)

    return _matches("exclude_samples", analysis.exclude_samples, count, matrix_ids)


def match_site_lists(sites: Sequence[str] | pd.Index, analysis: Exclusions) -> list[str]:
    """Return a sentence for each list of `exclude_sites`, as `match_sample_lists` does for samples."""
    if not analysis.exclude_sites:
        return []
    known = pd.Index(sites).append(without_suffix(pd.Index(sites)))
    return _matches(
        "exclude_sites", analysis.exclude_sites, lambda ids: int(pd.Index(ids).isin(known).sum()), sites
    )


def _matches(key: str, entries: Sequence[Any], count: Callable[[list[str]], int], known: Any) -> list[str]:
    """Return a sentence for each list, with the `count` of its ids that match. Stop if that is 0.

    `known` holds the matrix's ids, of which the error shows a few.
    """
    sentences = []
    for name, ids in id_lists(entries):
        if not (found := count(ids)):
            raise InputError(
                f"{key}: nothing in {name} matches. It has {listing(ids, 3)}, and the matrix has "
                f"{listing(known[:3])}. Spell the ids as the matrix does, correct a file's name, or remove "
                "the list."
            )
        sentences.append(f"{key}: {found:,} of {len(ids):,} ids matched, in {name}.")
    return sentences


def on_excluded_chromosomes(sites: pd.Index, analysis: Exclusions) -> np.ndarray:
    """Return a (sites,) mask of the sites that the manifest puts on one of `exclude_chromosomes`."""
    if not (analysis.exclude_chromosomes and analysis.manifest):
        return np.zeros(len(sites), bool)
    chromosomes = read_manifest(analysis.manifest, analysis.manifest_columns, sites)["chromosome"]
    named = [
        name
        for name in chromosomes.dropna().unique()
        if chromosome_name(name) in analysis.exclude_chromosomes
    ]
    return chromosomes.isin(named).to_numpy(bool)


def tested_rows(sites: Sequence[str] | pd.Index, analysis: Exclusions) -> np.ndarray:
    """Return the rows of the sites that the exclusions leave, shuffled.

    They are sorted by a fixed hash of their ids, so the random bins and subsets that are cut from this order
    are the same for any order of the input. A listed probe also stands for its EPIC v2 replicates.
    """
    hashes = pd.util.hash_array(
        np.asarray(sites, dtype=object), hash_key="0123456789123456", categorize=False
    )
    shuffled = np.argsort(hashes, kind="stable")
    if not (analysis.exclude_sites or analysis.exclude_chromosomes):
        return shuffled
    match_site_lists(ids := pd.Index(sites), analysis)
    listed = listed_ids(analysis.exclude_sites)
    excluded = ids.isin(listed) | without_suffix(ids).isin(listed) | on_excluded_chromosomes(ids, analysis)
    if excluded.all():
        raise InputError("`exclude_sites` and `exclude_chromosomes` leave no site to test. Shorten them.")
    return shuffled[~excluded[shuffled]]


def note_chromosomes(tables: Sequence[pd.DataFrame | None], analysis: Exclusions) -> None:
    """Set the `note` of the sites on excluded chromosomes, in place. The tables must have the same sites."""
    present = [table for table in tables if table is not None]
    if (excluded := on_excluded_chromosomes(present[0].index, analysis)).any():
        for table in present:
            table["note"] = table["note"].mask(excluded, CHROMOSOME_NOTE)
