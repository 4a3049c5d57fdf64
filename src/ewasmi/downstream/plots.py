"""The figures of the EWAS report."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ewasmi.cohort.cohort import Variable
from ewasmi.downstream.page import BLUE, GREY, ORANGE, new_figure

_GRID = 500
_LOG_P = "\N{MINUS SIGN}log\N{SUBSCRIPT ONE}\N{SUBSCRIPT ZERO} p"
_MOST_LEVELS = 12


def thin(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the indices of the points to draw: one finite point from each occupied cell of a grid.

    The cells are smaller than a marker, so the plot looks the same with far fewer points.
    """
    finite = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if not finite.size:
        return finite
    column, row = (
        ((v - v.min()) / (np.ptp(v) or 1) * (_GRID - 1)).astype(int) for v in (x[finite], y[finite])
    )
    occupant = np.full(_GRID * _GRID, -1)
    occupant[column * _GRID + row] = finite
    return occupant[occupant >= 0]


def _points(axes: Axes, x: np.ndarray, y: np.ndarray, colour: str, label: str | None = None) -> None:
    kept = thin(x, y)
    axes.plot(x[kept], y[kept], "o", markersize=2.8, markeredgewidth=0, color=colour, label=label)


def _hits_apart(axes: Axes, x: np.ndarray, y: np.ndarray, significant: np.ndarray) -> None:
    """Draw the significant sites in orange, over the others in grey."""
    _points(axes, x[~significant], y[~significant], GREY)
    _points(axes, x[significant], y[significant], ORANGE)


def _short(label: str, most: int = 32) -> str:
    return label if len(label) <= most else label[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def qq(analyses: dict[str, np.ndarray], width: float) -> Figure:
    """Return a QQ plot of one or two analyses, given their (sites,) -log10 p by label."""
    drawing = new_figure(width, 3.2)
    axes = drawing.subplots()
    for (label, log_p), colour in reversed(list(zip(analyses.items(), (BLUE, GREY), strict=False))):
        observed = -np.sort(-log_p[~np.isnan(log_p)])
        expected = -np.log10((np.arange(len(observed)) + 0.5) / max(len(observed), 1))
        _points(axes, expected, observed, colour, label)
    axes.axline((0, 0), slope=1, color="black", linewidth=0.7)
    axes.set(xlabel=f"Expected {_LOG_P}", ylabel=f"Observed {_LOG_P}")
    axes.legend(loc="upper left", markerscale=2, reverse=True, handletextpad=0, borderaxespad=0)
    return drawing


def manhattan(results: pd.DataFrame, threshold: float) -> Figure:
    """Return a Manhattan plot of the joint test. The table must have `chromosome` and `position`."""
    drawing = new_figure(9.5, 3)
    axes = drawing.subplots()
    codes, names = pd.factorize(results["chromosome"])
    position = results["position"].to_numpy(dtype=float, na_value=np.nan)
    order = sorted(
        range(len(names)),
        key=lambda at: (names[at] == "M", names[at].rjust(3, "0") if names[at].isdigit() else names[at]),
    )
    lengths = pd.Series(position).groupby(codes).max()[order].to_numpy()
    starts = np.cumsum(lengths) - lengths
    rank = np.append(np.argsort(order), 0)[codes]
    x, y = starts[rank] + position, results["neg_log10_p"].to_numpy()
    significant = results["significant"].to_numpy()
    kept = thin(x, y)
    for parity, colour in enumerate((BLUE, GREY)):
        shown = kept[rank[kept] % 2 == parity]
        _points(axes, x[shown], y[shown], colour)
    _points(axes, x[significant], y[significant], ORANGE)
    axes.axhline(-np.log10(threshold), color="black", linewidth=0.7, linestyle="--")
    wide = lengths > lengths.sum() / 100
    labels = [_short(name, 6) for name in names[order][wide]]
    axes.set_xticks((starts + lengths / 2)[wide], labels, fontsize=7)
    axes.set(xlabel="Chromosome", ylabel=_LOG_P, ylim=(0, None))
    axes.margins(x=0.01)
    return drawing


def volcano(results: pd.DataFrame, term: str, width: float) -> Figure:
    """Return a plot of a term's -log10 p against its estimate."""
    drawing = new_figure(width, 3.2)
    axes = drawing.subplots()
    axes.locator_params("x", nbins=5)
    log_p = -np.log10(np.maximum(results[f"{term}_p"].to_numpy(), np.finfo(float).tiny))
    _hits_apart(axes, results[f"{term}_estimate"].to_numpy(), log_p, results["significant"].to_numpy())
    axes.set(xlabel=f"Estimate, {_short(term)}", ylabel=_LOG_P)
    return drawing


def against_complete_cases(results: pd.DataFrame, complete_case: pd.DataFrame, term: str) -> Figure:
    """Return plots of a term's estimates and standard errors, and the joint test, in the two analyses."""
    drawing = new_figure(9.5, 3.2)
    panels = {
        f"{term}_estimate": f"Estimate, {_short(term, 24)}",
        f"{term}_se": "Standard error",
        "neg_log10_p": f"Joint test, {_LOG_P}",
    }
    for axes, (column, title) in zip(drawing.subplots(1, 3), panels.items(), strict=True):
        _hits_apart(
            axes,
            complete_case[column].to_numpy(),
            results[column].to_numpy(),
            results["significant"].to_numpy(),
        )
        axes.axline((0, 0), slope=1, color="black", linewidth=0.7)
        axes.set(xlabel="Complete cases", ylabel="All samples", title=title)
    return drawing


def missing_information(results: pd.DataFrame, terms: tuple[str, ...]) -> Figure:
    """Return a histogram, over the sites, of each term's fraction of missing information."""
    drawing = new_figure(height=3)
    axes = drawing.subplots()
    for term in terms:
        counts, edges = np.histogram(results[f"{term}_fmi"].dropna(), bins=100, range=(0, 1))
        axes.stairs(counts, edges, label=_short(term), linewidth=1.4)
    axes.set(xlabel="Fraction of missing information", ylabel="Sites")
    axes.legend()
    return drawing


def imputed_values(variable: Variable, draws: np.ndarray, min_cell: int) -> Figure:
    """Return a plot of a variable's observed values beside its (imputations, missing samples) draws.

    For a continuous variable, a bar of fewer than `min_cell` observed values is not drawn, and the bars'
    edges are round numbers, so that the extremes do not show.
    """
    drawing = new_figure(height=3)
    axes = drawing.subplots()
    groups = {"Observed": variable.values[~variable.missing], "Imputed": draws.ravel()}
    edges = np.asarray(MaxNLocator(25).tick_values(*np.quantile(groups["Observed"], [0.01, 0.99])))
    for side, (label, values), colour in zip((-0.2, 0.2), groups.items(), (GREY, BLUE), strict=True):
        if variable.levels:
            shares = 100 * np.bincount(values.astype(int), minlength=len(variable.levels)) / len(values)
            axes.bar(np.arange(len(shares)) + side, shares, 0.4, color=colour, label=label)
        else:
            counts = np.histogram(values, edges)[0]
            hidden = (counts > 0) & (counts < min_cell) & (label == "Observed")
            shares = np.where(hidden, np.nan, 100 * counts / len(values))
            axes.stairs(shares, edges, color=colour, label=label, linewidth=1.6)
    if 0 < len(variable.levels) <= _MOST_LEVELS:
        labels = [_short(level, 14) for level in variable.levels]
        axes.set_xticks(range(len(labels)), labels, rotation=90 if len("".join(labels)) > 45 else 0)
    axes.set(xlabel=_short(variable.name), ylabel="Per cent")
    axes.legend()
    return drawing
