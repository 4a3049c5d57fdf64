"""The page that every report shares: one HTML file with its style and figures inside, and no script.

A report's template extends `base.html` and fills the block `body`. The functions `table` and `figure`
and the filter `number` are given to every template, and all text is escaped.
"""

import base64
import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from ewasmi import __version__
from ewasmi.io.files import atomic

BLUE, ORANGE, GREY, GREEN, PURPLE = "#0b62a4", "#d55e00", "#8a949e", "#009e73", "#a0569b"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, GREY)
_DPI = 130

_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "legend.frameon": False,
    "text.parse_math": False,  # A label with dollar signs is text.
}


@contextmanager
def plot_style() -> Iterator[None]:
    """Apply the reports' style to the figures drawn in this context, and keep labels as plain text."""
    with mpl.rc_context(_STYLE):
        yield


def new_figure(width: float = 4.6, height: float = 3.6) -> Figure:
    """Return an empty figure of this size in inches. The page is about 9.5 inches wide."""
    return Figure(figsize=(width, height), dpi=_DPI, layout="constrained")


def figure(drawing: Figure, caption: str) -> Markup:
    """Return the figure's HTML. It is embedded as a PNG, whose size does not grow with the points drawn."""
    buffer = io.BytesIO()
    with plot_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        drawing.savefig(buffer, format="png", dpi=_DPI, metadata={"Software": None})
    width = round(100 * drawing.get_figwidth())
    return Markup(
        '<figure style="width:{}px"><img alt="{}" src="data:image/png;base64,{}">'
        "<figcaption>{}</figcaption></figure>"
    ).format(width, caption, base64.b64encode(buffer.getvalue()).decode(), caption)


def number(value: Any) -> str:
    """Format a value for a report: three significant digits, counts in full, and a dash if it is missing."""
    if value is None or value is pd.NA or (isinstance(value, Real) and math.isnan(value)):
        return "\N{EN DASH}"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real):
        return (
            f"{float(value):,.0f}" if 100 <= abs(float(value)) < 1e9 else f"{float(value):#.3g}".rstrip(".")
        )
    return str(value)


def table(frame: pd.DataFrame) -> Markup:
    """Return the HTML table of a frame's columns, without its index."""
    numeric = [dtype.kind in "fiu" for dtype in frame.dtypes]
    rows = frame.astype(object).to_numpy().tolist()
    template = _environment().get_template("table.html")
    return Markup(template.render(names=frame.columns, numeric=numeric, rows=rows))


def write_page(path: Path, template: str, title: str, **context: Any) -> None:
    """Render a template of `downstream/templates` and write it atomically."""
    page = _environment().get_template(template).render(title=title, version=__version__, **context)
    with atomic(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("ewasmi.downstream"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(table=table, figure=figure)
    environment.filters["number"] = number
    return environment
