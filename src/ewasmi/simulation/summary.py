"""The study's tables: each figure's mean over the repeats, and its Monte Carlo error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ewasmi.config.simulation import COMPLETE_DATA, NO_MECHANISM, Row
from ewasmi.errors import InputError
from ewasmi.simulation.illustration import SDS
from ewasmi.simulation.measures import Measure
from ewasmi.simulation.repeats import Repeats

KEYS = ["mechanism", "method", "imputer", "bin_size", "label"]


@dataclass(frozen=True)
class Summary:
    """The study's tables. A column `<figure>_mcse` holds the Monte Carlo standard error of `<figure>`."""

    performance: pd.DataFrame
    """The complete data's row is the first."""
    bias: pd.DataFrame
    calibration: pd.DataFrame
    illustration: pd.DataFrame
    events: pd.DataFrame
    """The number of repeats in which each fallback or failure happened."""
    seconds: float
    """The CPU time of all the analyses."""


def averaged(parts: Sequence[Repeats]) -> pd.DataFrame:
    """One row a measure: `value`, `mcse`, and the `repeats` that have it."""
    frames = [
        pd.DataFrame(part.values, columns=pd.Index(part.measures, tupleize_cols=False)) for part in parts
    ]
    values = pd.concat(frames).astype(float)
    figures = {"value": values.mean(), "mcse": values.sem(), "repeats": values.count()}
    table = pd.DataFrame(list(values.columns), columns=list(Measure._fields))
    return table.assign(**{name: column.to_numpy() for name, column in figures.items()})


def summarise(results: Sequence[tuple[Row, Sequence[Repeats]]], illustration: Repeats | None) -> Summary:
    """Gather the repeats of each of the config's rows."""
    figures = pd.concat([_labelled(row, parts) for row, parts in results], ignore_index=True)
    figures = figures.astype({"bin_size": "Int64"})

    def of(*tables: str) -> pd.DataFrame:
        return figures[figures["table"].isin(tables)]

    performance = _widened(of("performance"), [*KEYS, "succeeded", "failed"])
    bias = _widened(of("bias")[of("bias")["mechanism"] != NO_MECHANISM], [*KEYS, "term", "group", "sign"])
    calibration = of("calibration")[[*KEYS, "group", "term", "name", "value", "mcse"]]
    events = of("failures", "fallbacks")[["mechanism", "label", "table", "name", "repeats"]]
    illustrated = averaged([illustration]) if illustration else figures[:0]
    timed = pd.concat([table[table["name"] == "seconds"] for table in (figures, illustrated)])
    return Summary(
        _with_relative_time(performance.rename(columns={"succeeded": "repeats"})),
        bias[bias["sites"] > 0],
        calibration.rename(columns={"name": "measure"}),
        _illustration(illustrated) if illustration else pd.DataFrame(),
        events.rename(columns={"table": "kind", "name": "event"}),
        float((timed["value"] * timed["repeats"]).sum()),
    )


def _labelled(row: Row, parts: Sequence[Repeats]) -> pd.DataFrame:
    """Return one mechanism and method's `averaged` measures, with the columns that name them."""
    (mechanism, compared), figures = row, averaged(parts)
    name, sizes = mechanism.name if mechanism else NO_MECHANISM, figures[figures["table"] == "plan"]
    if sizes.empty:
        raise InputError(f"{compared.label} failed in every repeat of {name}. {figures['name'].iloc[0]}")
    return figures.assign(
        mechanism=name,
        method=compared.method if mechanism else COMPLETE_DATA,
        imputer=compared.imputer,
        bin_size=round(sizes["value"].item()) if compared.bin_size == "auto" else compared.bin_size,
        label=compared.label if mechanism else COMPLETE_DATA,
        succeeded=sizes["repeats"].item(),
        failed=figures.loc[figures["table"] == "failures", "repeats"].sum(),
    )


def _widened(figures: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """One row for each value of the keys, and two columns for each measure."""
    place = figures.groupby(keys, sort=False, dropna=False).ngroup()
    table = figures[keys].set_axis(place)[~place.duplicated().to_numpy()]
    for name, rows in figures.set_axis(place).groupby("name", sort=False):
        table = table.assign(**{str(name): rows["value"], f"{name}_mcse": rows["mcse"]})
    return table.reset_index(drop=True)


def _with_relative_time(performance: pd.DataFrame) -> pd.DataFrame:
    """Add each method's time over that of `separate`, as in the paper, or else over that of the slowest."""
    ranked = performance.assign(first=performance["method"] == "separate").sort_values(["first", "seconds"])
    unit = ranked.groupby("mechanism")[["seconds", "seconds_mcse", "label"]].transform("last").sort_index()
    ratio = performance["seconds"] / unit["seconds"]
    error = np.hypot(performance["seconds_mcse"], ratio * unit["seconds_mcse"]) / unit["seconds"]
    masked = performance["mechanism"] != NO_MECHANISM
    return performance.assign(
        relative_time=ratio.where(masked),
        relative_time_mcse=(error * (unit["label"] != performance["label"])).where(masked),
    )


def _illustration(figures: pd.DataFrame) -> pd.DataFrame:
    table = _widened(figures[figures["table"] == "illustration"], ["term"]).rename(
        columns={"term": "outcome"}
    )
    table.insert(1, "sd", SDS)
    return table
