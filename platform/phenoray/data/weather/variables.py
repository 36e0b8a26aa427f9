"""The weather variables, with what is physically possible for each."""

import re
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Variable:
    """Each pair is for daily values, then for hourly ones."""

    stem: str
    unit: str
    low: float
    high: tuple[float, float]
    slack: float = 0.0  # a reading this far past a limit is sensor drift, and is set to the limit
    spike: tuple[float, float] | None = None  # the least jump that is a fault; None if not smooth
    memory_days: float = 0.0  # how long a departure from the usual lasts
    is_amount: bool = False  # summed over time, not averaged
    if_absent: str = ""
    also_called: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.stem}_{self.unit}"


_AIR = Variable("temperature", "c", -70.0, (58.0, 58.0), spike=(18.0, 8.0), memory_days=2.0)
DEW_POINT = replace(_AIR, stem="dew_point", also_called=("dewpoint", "tdew"))
_SOIL_TEMPERATURE = Variable(
    "soil_temperature", "c", -50.0, (70.0, 70.0), spike=(12.0, 8.0), memory_days=4.0
)
_SOIL_MOISTURE = Variable(
    "soil_moisture", "pct", 0.0, (80.0, 80.0), spike=(20.0, 12.0), memory_days=20.0
)
_ABOVE_GROUND = [
    Variable(
        "humidity",
        "pct",
        0.0,
        (100.0, 100.0),
        slack=5.0,
        spike=(70.0, 55.0),
        memory_days=1.0,
        if_absent="the dew point is taken to be the day's lowest temperature",
        also_called=("relative_humidity", "rh"),
    ),
    Variable(
        "radiation",
        "mj_m2",
        0.0,
        (45.0, 5.5),
        slack=0.2,
        is_amount=True,
        if_absent="estimated from the day's range of temperature (Hargreaves)",
        also_called=(
            "solar_radiation",
            "srad",
            "solar",
            "radn",
            "global_radiation",
            "ghi",
            "shortwave_radiation",
        ),
    ),
    Variable(
        "rain",
        "mm",
        0.0,
        (1000.0, 300.0),
        is_amount=True,
        if_absent="a season with neither rain nor soil moisture is taken to be well watered",
        also_called=("rainfall", "precipitation", "precip", "prcp", "ppt"),
    ),
    Variable(
        "wind",
        "m_s",
        0.0,
        (50.0, 75.0),
        memory_days=0.5,
        if_absent="taken as 2 m/s",
        also_called=("wind_speed", "windspeed", "wind_2m"),
    ),
    Variable(
        "evapotranspiration",
        "mm",
        0.0,
        (25.0, 3.0),
        slack=0.5,
        is_amount=True,
        if_absent="computed for short grass (FAO-56 Penman-Monteith)",
        also_called=("et0", "eto", "reference_et"),
    ),
]
_AIR_NAMES = ("temp", "air_temperature", "air_temp", "tair")
_AT_DEPTH = re.compile(r"(soil_temperature|soil_moisture)_(\d+)cm(?=_)")


def _extreme(end: str) -> Variable:
    forms = (f"{end}_{{}}", f"{{}}_{end}", f"{end}imum_{{}}")
    names = tuple(form.format(name) for form in forms for name in ("temperature", "t", *_AIR_NAMES))
    return replace(_AIR, stem=f"t{end}", also_called=(*names, f"{end}t"))


def expected_variables(columns: list[str], *, hourly: bool) -> list[Variable]:
    """Air temperature first, then the others, with a soil variable for each depth in `columns`."""
    air = [replace(_AIR, also_called=_AIR_NAMES)] if hourly else [_extreme("min"), _extreme("max")]
    soil = {variable.stem: variable for variable in (_SOIL_TEMPERATURE, _SOIL_MOISTURE)}
    found = {match[0]: soil[match[1]] for name in columns if (match := _AT_DEPTH.match(name))}
    layers = [replace(variable, stem=stem) for stem, variable in found.items()]
    return [*air, *_ABOVE_GROUND, *soil.values(), *layers]


def depths_cm(columns: list[str], stem: str) -> dict[str, int]:
    """The columns of one soil variable and their depths, from the surface down."""
    matches = filter(None, map(_AT_DEPTH.match, columns))
    depths = {match.string: int(match[2]) for match in matches if match[1] == stem}
    return dict(sorted(depths.items(), key=lambda layer: layer[1]))
