"""The `report.html` of a result folder: one file that opens offline.

    write_page(folder / "report.html", "Fit of yield", [
        Facts({"Records": 5149, "Error, Mg/ha": 1.234}),
        Heading("By environment"),
        Paragraphs("One paragraph.", "Another."),
        Table(errors, caption="Out-of-fold errors."),
        Figure(lambda figure: figure.subplots().hist(errors["rmse"]), caption="Their spread."),
    ], simulated=False)

Every string is shown as plain text, never as markup.
"""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

from phenoray.report.cells import column_texts, is_number, value_text

if TYPE_CHECKING:
    import matplotlib.figure

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#F0E442"]


@dataclass(frozen=True)
class Heading:
    text: str


class Paragraphs:
    def __init__(self, *texts: str) -> None:
        self.texts = texts


@dataclass(frozen=True)
class Facts:
    """A few headline values, by label."""

    values: Mapping[str, object]

    def texts(self) -> list[tuple[str, str]]:
        return [(label, value_text(value)) for label, value in self.values.items()]


@dataclass(frozen=True)
class Table:
    """The columns of a data frame, without its index. A click on a header sorts by it."""

    frame: pd.DataFrame
    caption: str = ""
    max_rows: int = 2000  # the page says so when it shows only the first rows

    def headers(self) -> list[tuple[str, bool]]:
        """Each column's name, and whether it holds numbers."""
        return [(str(name), is_number(column)) for name, column in self.frame.items()]

    def rows(self) -> Iterable[tuple[str, ...]]:
        shown = self.frame.head(self.max_rows)
        return zip(*(column_texts(column) for _, column in shown.items()), strict=True)


@dataclass(frozen=True)
class Figure:
    """`draw` is given an empty matplotlib figure. Pass `rasterized=True` for many points.

    Text is never read as mathematics, so a log axis needs a plain tick formatter.
    """

    draw: "Callable[[matplotlib.figure.Figure], object]"
    caption: str
    size_inches: tuple[float, float] = (9.0, 4.0)

    def svg(self) -> bytes:
        import matplotlib.figure
        from matplotlib.rcsetup import cycler

        style: dict[Any, Any] = {
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "image.cmap": "cividis",
            "legend.frameon": False,
            "svg.fonttype": "none",  # the browser's fonts cover more scripts than matplotlib's
            "svg.hashsalt": "phenoray",  # the same figure gives the same bytes
            "text.parse_math": False,  # a name may hold dollar signs
        }
        with matplotlib.rc_context(style), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = matplotlib.figure.Figure(figsize=self.size_inches, layout="constrained")
            self.draw(figure)
            image = io.BytesIO()
            figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
        return image.getvalue()

    def data_uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg()).decode()


Section = Heading | Paragraphs | Facts | Table | Figure


def write_page(path: Path, title: str, sections: Iterable[Section], *, simulated: bool) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("phenoray.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        title=title,
        sections=[(type(section).__name__, section) for section in sections],
        simulated=simulated,
    )
    path.write_text(page, encoding="utf-8")
