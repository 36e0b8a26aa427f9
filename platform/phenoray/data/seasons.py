"""The weather of whole seasons as dense arrays, ready for the crop model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float32]


@dataclass(frozen=True)
class SeasonWeather:
    """Day 0 is the day of planting. Past an environment's `days`, values are finite padding."""

    days: NDArray[np.int64]  # (environments,) from planting to harvest

    # (environments, days, 24), in local time
    temperature_c: Values
    radiation_mj_m2: Values  # total solar, received in that hour
    vapour_deficit_kpa: Values
    wind_m_s: Values  # at 2 m

    # (environments, days)
    rain_mm: Values
    reference_et_mm: Values
    day_length_h: Values  # with civil twilight: the sun above -6 degrees
    soil_temperature_c: Values  # of the seed bed
    soil_wetness: Values  # 0 at wilting point, 1 at field capacity; NaN where not measured
