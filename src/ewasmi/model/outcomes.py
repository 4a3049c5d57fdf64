"""The left side of a model in which methylation is a predictor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ewasmi.cohort.cohort import Variable
from ewasmi.errors import InputError, listing


@dataclass(frozen=True)
class Response:
    """The outcome of a model in which methylation is a predictor."""

    family: str
    """linear, logistic or cox."""
    values: np.ndarray
    """(samples,) the outcome, or 1 for an event."""
    times: np.ndarray
    """(samples,) for Cox's model, and otherwise empty."""
    facts: dict[str, Any]
    """What `run.json` says of it."""

    @property
    def predictors(self) -> np.ndarray:
        """The (1 or 3, samples) columns that stand for the outcome in an imputation model.

        For Cox's model they are the event indicator, the Nelson-Aalen cumulative hazard
        (White and Royston 2009) and its logarithm. The logarithm is there because a strong risk factor is not
        linear in the hazard.
        """
        if not len(self.times):
            return self.values[None]
        _, place, counts = np.unique(self.times, return_inverse=True, return_counts=True)
        hazard = np.cumsum(np.bincount(place, self.values) / np.cumsum(counts[::-1])[::-1])
        return np.array([self.values, hazard := hazard[place], np.log(hazard + hazard.mean() / 10)])


def response_of(variables: list[Variable]) -> Response:
    """Check and return the outcome, given the left side's one variable, or its time and its event.

    The variables must have no missing values.
    """
    *time, outcome = variables
    seen = [outcome.levels[int(at)] if outcome.levels else f"{at:g}" for at in np.unique(outcome.values)]
    if len(seen) < 2:
        raise InputError(f"model: the outcome {outcome.name!r} is {seen[0]} in all the samples analysed.")
    if len(seen) > 2 and (time or outcome.levels):
        raise InputError(
            f"model: the outcome {outcome.name!r} has {len(seen):,} values ({listing(seen)}), and must be "
            f"binary{'' if time else ' or continuous'}. Merge its levels with `labels`, or keep two with "
            "`subset`."
        )
    facts: dict[str, Any] = {"variable": outcome.name}
    if not time and not outcome.levels:
        return Response("linear", outcome.values, np.empty(0), facts | {"family": "linear"})
    events, family = (outcome.values == outcome.values.max()).astype(float), "cox" if time else "logistic"
    facts |= {"family": family, "event": seen[1], "events": int(events.sum())}
    for one in time:
        if one.levels:
            raise InputError(
                f"model: Surv takes the time first, and {one.name!r} has categories. If it is the time, "
                f"declare `variables: {{{one.name}: {{type: continuous}}}}`."
            )
        if one.values.min() < 0:
            raise InputError(
                f"model: the time {one.name!r} is negative in {(one.values < 0).sum():,} samples, such as "
                f"{one.values.min():g}. Correct it, or declare it under `missing`."
            )
    return Response(family, events, time[0].values if time else np.empty(0), facts)
