"""Pieces that several figures share."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from phenoray.report.hover import Cells
from phenoray.report.labels import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

WIDTH_INCHES = 11.5  # fills a laptop's window
MOST_ACROSS = 4
MOST_NAMED = 50  # along one side of a heat map


def size_for(count: int, height_inches: float, across: int = MOST_ACROSS) -> tuple[float, float]:
    return WIDTH_INCHES if count > 1 else 7.5, height_inches * math.ceil(count / across)


def panels(canvas: "Canvas", count: int, across: int = MOST_ACROSS) -> "list[Axes]":
    rows = math.ceil(count / across)
    grid = canvas.add_gridspec(rows, math.ceil(count / rows))
    return [canvas.add_subplot(grid[number]) for number in range(count)]


def name_rows(axes: "Axes", names: "pd.Series | pd.Index") -> None:
    """The first at the top."""
    axes.set_yticks(range(len(names)), [shortened(name) for name in names], fontsize="small")
    axes.set_ylim(len(names) - 0.5, -0.5)


def heat_map(axes: "Axes", table: pd.DataFrame, joint: str, unit: str, **style: object) -> Cells:
    axes.imshow(table.to_numpy(dtype=np.float64), aspect="auto", interpolation="none", **style)  # type: ignore[arg-type]
    axes.set(xticks=[], yticks=[])
    if len(table.index) <= MOST_NAMED:
        name_rows(axes, table.index)
    if len(table.columns) <= MOST_NAMED:
        names = [shortened(name, 18) for name in table.columns]
        axes.set_xticks(range(len(names)), names, fontsize="small", rotation=90)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return Cells(axes, table, joint, unit)
