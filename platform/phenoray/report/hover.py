"""What a figure says when the pointer rests on it. `templates/figures.js` shows it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from phenoray.report.cells import decimals_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Points:
    """A text for each point, in the data coordinates of `axes`."""

    axes: "Axes"
    x: ArrayLike
    y: ArrayLike
    texts: Iterable[str]

    def placed(self) -> dict[str, object]:
        places = zip(_in_image(self.axes, self.x, self.y), self.texts, strict=True)
        return {"points": [[*place, text] for place, text in places if np.isfinite(place).all()]}


@dataclass(frozen=True)
class Cells:
    """A table that `axes.imshow` drew. A cell says its row, `joint`, its column and its value."""

    axes: "Axes"
    table: pd.DataFrame
    joint: str
    unit: str

    def placed(self) -> dict[str, object]:
        rows, columns = self.table.shape
        values = self.table.to_numpy(dtype=np.float64)
        rounded = values.round(decimals_for(values, digits=3)).astype(object)
        rounded[~np.isfinite(values)] = None
        return {
            "corners": _in_image(self.axes, [-0.5, columns - 0.5], [-0.5, rows - 0.5]),
            "rows": [f"{name}{self.joint}" for name in self.table.index],
            "columns": [str(name) for name in self.table.columns],
            "values": rounded.tolist(),
            "unit": self.unit,
        }


def _in_image(axes: "Axes", x: ArrayLike, y: ArrayLike) -> list[list[float]]:
    """Shares of the image's width and height, from its top left corner."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    shares = (axes.transData - figure.transFigure).transform(np.column_stack([x, y]).astype(float))
    places: list[list[float]] = (shares * [1, -1] + [0, 1]).round(5).tolist()
    return places
