"""The figures of the simulation report: one panel a mechanism, and one colour and marker a method."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ewasmi.config.simulation import NO_MECHANISM
from ewasmi.downstream.page import new_figure

_MARKERS = "os^DvP*X<>h"
_ACROSS = 2
_MOST_PANELS = 8


def positives(performance: pd.DataFrame) -> Figure:
    """Plot true against false positives, as in Figure 1 of Mills et al. 2019."""
    drawing = _sized(performance)
    for axes, rows, style in _panels(drawing, performance):
        x, y = "false_positive_pct", "true_positive_pct"
        across, up = (2 * rows[f"{name}_mcse"].fillna(0) for name in (x, y))
        axes.errorbar(rows[x], rows[y], up, across, linestyle="", **style)
        axes.set(xlabel="False positive %", ylabel="True positive %")
    return drawing


def tail(figures: pd.DataFrame) -> Figure:
    """Plot observed over expected type I errors, from one null group's rows of `calibration.tsv`."""
    drawing = _sized(figures)
    for axes, rows, style in _panels(drawing, figures):
        levels = rows["measure"].str.removeprefix("below_").astype(float)
        ratio, error = rows["value"] / levels, 2 * rows["mcse"].fillna(0) / levels
        axes.errorbar(levels, ratio, np.array([np.minimum(error, ratio), error]), linewidth=1, **style)
        axes.axhline(1, color="black", linewidth=0.7)
        axes.set_yscale("symlog", linthresh=2)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set(xscale="log", xlim=(levels.max() * 2, levels.min() / 2), xlabel="Level")
        axes.set_xticks(levels, [f"{level:g}" for level in levels])
        axes.minorticks_off()
        axes.set(ylabel="Observed over expected")
    ticks = np.array([0, 1, 2, 5, 10, 20, 50, 100, 1000, 10_000])
    highest = max(drawing.axes[0].get_ylim()[1], 2)
    drawing.axes[0].set(yticks=ticks[ticks <= highest], ylim=(0, highest))
    return drawing


def _mechanisms(table: pd.DataFrame) -> list[str]:
    return [name for name in table["mechanism"].unique() if name != NO_MECHANISM][:_MOST_PANELS]


def _sized(table: pd.DataFrame) -> Figure:
    down = -(-len(_mechanisms(table)) // _ACROSS)
    return new_figure(
        9.5 if len(_mechanisms(table)) > 1 else 6.5, max(3.4 * down, 0.2 * table["label"].nunique())
    )


def _panels(drawing: Figure, table: pd.DataFrame) -> Iterator[tuple[Axes, pd.DataFrame, dict[str, Any]]]:
    """Each method's rows in each panel, with their style. The complete data's are in every panel."""
    names, labels = _mechanisms(table), list(table.loc[table["mechanism"] != NO_MECHANISM, "label"].unique())
    across = min(len(names), _ACROSS)
    grid = drawing.subplots(-(-len(names) // across), across, sharex=True, sharey=True, squeeze=False).ravel()
    for axes in grid[len(names) :]:
        axes.remove()
    for axes, name in zip(grid, names, strict=False):
        axes.set_title(name)
        for label, rows in table[table["mechanism"].isin([name, NO_MECHANISM])].groupby("label", sort=False):
            at = labels.index(label) if label in labels else -1
            colour = colormaps["tab10"](at % 10) if at >= 0 else "black"
            style = {"color": colour, "marker": _MARKERS[at % len(_MARKERS)], "markersize": 5}
            yield axes, rows, style | {"elinewidth": 0.7, "label": label}
    drawing.legend(*grid[0].get_legend_handles_labels(), loc="outside right upper")
