"""The counts of visits and gaps, as they may be sent."""

from itertools import combinations

import numpy as np
import pandas as pd

from ewasmi.downstream.audit import Audit, small_groups
from ewasmi.longitudinal.study import Study

_COUNTS = ["recorded", "sbp_gaps", "treated_gaps", "dropped_out"]


def sent_missingness(study: Study, min_cell: int) -> tuple[pd.DataFrame, dict[str, int | None]]:
    """Return `Study.missingness()` and the totals of its first three counts, as they may be sent.

    A count that would reveal fewer than `min_cell` people is NA in the table, and None among the totals.
    """
    visits, table = study.visits, study.missingness()
    people = visits.groupby("person").agg(cohort=("cohort", "first"), last=("visit", "max"))
    kinds = [visits["sbp"].notna(), visits["sbp"].isna(), visits["treated"].isna()]

    def tally(rows: pd.Series) -> np.ndarray:
        """(people,) how many of these visits are each one's."""
        return np.bincount(visits["person"][rows], minlength=len(people))

    cells, others, rare = [], [], []
    small: set[tuple[int, ...]] = set()
    for cohort, rows in table.groupby("cohort", sort=False):
        members = (people["cohort"] == cohort).to_numpy()
        rare += [cohort] * bool(members.sum() < min_cell)
        gone = [members & (people["last"] < visit).to_numpy() for visit in rows["visit"]]
        for visit, left in zip(rows["visit"], gone, strict=True):
            here = (visits["cohort"] == cohort) & (visits["visit"] == visit)
            cells.append([*(tally(here & kind) > 0 for kind in kinds), left])
            others.append(members & ~left & (tally(here) == 0))  # Those who enter later.
        others += [members, *(members & ~left for left in gone)]
        small |= small_groups((later & ~earlier for earlier, later in combinations(gone, 2)), min_cell)
    masks = np.array(cells)
    small |= small_groups(
        [*masks.reshape(-1, len(people)), *others, *(tally(kind) for kind in kinds)], min_cell
    )
    audit = Audit(small, [np.ones(len(people), bool)])
    totals = {
        name: int(kind.sum()) if audit.admits(tally(kind)) else None
        for name, kind in zip(_COUNTS, kinds, strict=False)
    }
    # The counts of gaps are offered first, since they are of more use than the counts of readings.
    for at in (1, 2, 0, 3):
        shown = [audit.admits(mask) and not 0 < mask.sum() < min_cell for mask in masks[:, at]]
        table[_COUNTS[at]] = table[_COUNTS[at]].astype("Int64").where(np.array(shown))
    return table[~table["cohort"].isin(rare)], totals
