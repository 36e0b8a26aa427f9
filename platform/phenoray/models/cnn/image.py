"""Artificial image objects: six rows, with markers on the left and days of weather on the right.

Reference: Bavykina et al. (2022), section 3.5.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.models.features.weather import FACTORS

Pixels = NDArray[np.float32]  # (images, 3 colours, 6 rows, columns)
Encoding = Literal["scaled", "paper"]

ROWS = len(FACTORS)
BYTE = 255
FULL_COLOUR_DEVIATIONS = 4.0  # a cloudburst, or a climate unlike all in training, is held to this


def marker_pixels(dosages: NDArray[np.float32]) -> Pixels:
    """Red for dosage 0, green for 1 and blue for 2; a fraction mixes two. Filled by columns."""
    colours = np.maximum(1 - np.abs(dosages[:, None] - np.arange(3)[:, None]), 0)
    padded = np.pad(colours, ((0, 0), (0, 0), (0, -dosages.shape[1] % ROWS)))
    by_column = padded.reshape(len(dosages), 3, padded.shape[2] // ROWS, ROWS)
    return by_column.swapaxes(2, 3).astype(np.float32)


def weather_scaling(factors: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
    """From the training environments: each factor's mean and spread, and which pixels any had."""
    masked = np.ma.masked_invalid(factors)
    return {
        "mean": masked.mean(axis=(0, 2)).filled(0.0),
        "spread": np.maximum(masked.std(axis=(0, 2)).filled(1.0), 1e-3),
        "seen": ~np.isnan(factors).all(axis=0),
    }


def weather_pixels(
    factors: NDArray[np.float32], scaling: dict[str, NDArray[np.float32]], encoding: Encoding
) -> Pixels:
    """What was not measured is black, as is what no training environment had.

    `paper` is equation 5, in shares of a byte: it drops fractions, and wraps at 255. `scaled` has
    red above the training mean and blue below it.
    """
    factors = np.where(scaling["seen"], factors, np.nan)
    if encoding == "paper":
        wraps, rest = np.divmod(np.trunc(np.abs(factors)), BYTE)
        colours = [wraps / BYTE, factors <= 0, rest / BYTE]
    else:
        score = (factors - scaling["mean"][:, None]) / scaling["spread"][:, None]
        colours = [np.clip(sign * score / FULL_COLOUR_DEVIATIONS, 0, 1) for sign in (1, 0, -1)]
    return np.asarray(np.nan_to_num(np.stack(colours, axis=1)), dtype=np.float32)


@dataclass(frozen=True)
class Images:
    """An image per record. Records share their halves, which are held once each."""

    markers: Pixels
    weather: Pixels
    genotype: NDArray[np.intp]  # of each record, in `markers`
    environment: NDArray[np.intp]  # in `weather`

    def __len__(self) -> int:
        return len(self.genotype)

    def __getitem__(self, records: slice | NDArray[np.intp]) -> Pixels:
        halves = self.markers[self.genotype[records]], self.weather[self.environment[records]]
        return np.concatenate(halves, axis=-1)


def pixel_legend(markers: list[str], days: range) -> pd.DataFrame:
    """A row per pixel other than padding: `row`, `column`, `kind`, `feature` and `day`."""
    column, row = np.divmod(np.arange(len(markers)), ROWS)
    genetic = {"row": row, "column": column, "kind": "marker", "feature": markers}
    place, row = np.divmod(np.arange(ROWS * len(days)), ROWS)
    climatic = {
        "row": row,
        "column": -(-len(markers) // ROWS) + place,
        "kind": "weather",
        "feature": np.array(FACTORS)[row],
        "day": np.array(days)[place],
    }
    legend = pd.concat([pd.DataFrame(genetic), pd.DataFrame(climatic)], ignore_index=True)
    return legend.astype({"day": "Int64"})
