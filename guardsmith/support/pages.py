"""Self-contained HTML pages, and the plots in them."""

import base64
import io
import warnings
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from guardsmith.support.console import printable

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#b8a900")


def render(template: Path, **variables: Any) -> str:
    """Fill a template. In an HTML template every value is escaped."""
    environment = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=".html" in template.suffixes,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"count": "{:,}".format, "percent": "{:.1%}".format}
    return environment.get_template(template.name).render(**variables)


def new_plot(width: float = 6, height: float = 3.5, **labels: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_prop_cycle(color=COLOURS)
    axes.set(**labels)
    return figure, axes


def plot_text(name: str, length: int = 48) -> str:
    """The end of a user's name for something, with nothing that matplotlib or an SVG reader would act on."""
    plain = printable(" ".join(name.split())).replace("\ufffe", "").replace("\uffff", "")  # XML allows neither
    shown = plain[-length:].lstrip("_")  # a legend leaves out a name that starts with an underscore
    return shown.replace("$", r"\$")  # $...$ is mathematics


def svg(figure: Figure) -> str:
    """The same figure always gives the same text."""
    text = io.StringIO()
    with rc_context({"svg.hashsalt": "guardsmith", "svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s)Glyph .* missing from")  # the reader's browser draws the text
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def inline(figure: Figure) -> str:
    """The figure as the `src` of an image."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg(figure).encode()).decode()
