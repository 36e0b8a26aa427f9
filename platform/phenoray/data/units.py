"""Units, read from the end of a column's name."""

from collections.abc import Sequence
from dataclasses import dataclass

_ACRE_M2 = 4046.8564224
_POUND_ACRE_MG_HA = 0.45359237e-3 / 0.40468564224
_BUSHEL_LB = {"maize": 56.0, "corn": 56.0, "sorghum": 56.0, "rye": 56.0, "wheat": 60.0}
_BUSHEL_LB |= {"soybean": 60.0, "canola": 50.0, "barley": 48.0, "rice": 45.0, "oat": 32.0}
_PHOTONS_PER_JOULE = 4.57 * 0.45  # µmol in a joule of PAR, and PAR's share of sunlight


@dataclass(frozen=True)
class Conversion:
    """The standard value is the given one times `factor`, plus `offset`."""

    factor: float = 1.0
    offset: float = 0.0
    per_hour: bool = False  # a rate, still to be multiplied by the hours that it lasted


def _units(factors: dict[str, float], *, per_hour: bool = False) -> dict[str, Conversion]:
    """Each key lists the spellings of one unit."""
    return {
        suffix: Conversion(factor, per_hour=per_hour)
        for suffixes, factor in factors.items()
        for suffix in suffixes.split()
    }


def _per_area(amounts: str, areas: str) -> str:
    joints = ("_", "_per_", "")
    return " ".join(a + j + b for a in amounts.split() for j in joints for b in areas.split())


_HA, _ACRE, _M2 = "ha ha_1", "ac acre a ac_1", "m2 m_2"
_FAHRENHEIT = Conversion(5 / 9, -160 / 9)

# By standard unit, then by the suffixes that convert to it.
_CONVERSIONS: dict[str, dict[str, Conversion]] = {
    "": {},
    "c": {"f": _FAHRENHEIT, "k": Conversion(1.0, -273.15)}
    | dict.fromkeys(("degf", "deg_f", "fahrenheit"), _FAHRENHEIT)
    | _units({"degc deg_c celsius oc": 1.0}),
    "cm": _units({"mm": 0.1, "m": 100.0, "in inch inches": 2.54, "ft feet": 30.48}),
    "days": _units({"d dap das dap_days": 1.0}),
    "m2": _units(
        {
            "ha per_ha ha_1": 1e-4,
            "ft2 sq_ft sqft per_ft2": 1 / 0.09290304,
            "ac acre per_ac per_acre": 1 / _ACRE_M2,
            "per_m2 m_2": 1.0,
        }
    ),
    "m_s": _units(
        {
            "km_h kmh kph": 1 / 3.6,
            "mph": 0.44704,
            "knots kt": 1852 / 3600,
            "km_d km_day": 1 / 86.4,
            "ms mps m_s_1": 1.0,
        }
    ),
    "mg_ha": _units(
        {
            "t_ha": 1.0,
            "kg_ha": 1e-3,
            "lb_ac": _POUND_ACRE_MG_HA,
            _per_area("mg t tonnes", _HA): 1.0,
            _per_area("dt q", _HA): 0.1,
            _per_area("kg", _HA): 1e-3,
            _per_area("g", _M2): 0.01,
            _per_area("lb lbs", _ACRE): _POUND_ACRE_MG_HA,
            _per_area("ton tons", _ACRE): 2000 * _POUND_ACRE_MG_HA,
        }
    ),
    "mj_m2": _units({"w_m2 w_m_2 wm2": 0.0036}, per_hour=True)
    | _units({"j_m2": 1e-6, "kj_m2": 1e-3, "wh_m2": 0.0036, "langleys ly": 0.04184})
    | _units({"kwh_m2 kwh_m2_day kw_hr_m2_day": 3.6, "mj_m_2 mj_m2_day mj_m2_d mj_hr": 1.0})
    | _units({"umol_m2_s": 0.0036 / _PHOTONS_PER_JOULE}, per_hour=True),
    "mm": _units({"in inches inch": 25.4, "cm": 10.0})
    | _units({"mm_day mm_d": 1 / 24, "mm_h mm_hr mm_hour": 1.0}, per_hour=True),
    "pct": _units({"percent pct_vwc": 1.0, "fraction m3_m3": 100.0}),
}


def spellings(stems: Sequence[str], unit: str, *, crop: str | None = None) -> dict[str, Conversion]:
    """Every column name that holds the quantity, the clean one first, with its conversion."""
    conversions = {unit: Conversion(), **_CONVERSIONS[unit]}
    if unit == "mg_ha" and (pounds := _BUSHEL_LB.get((crop or "").removesuffix("s"))):
        conversions |= _units({_per_area("bu", _ACRE): pounds * _POUND_ACRE_MG_HA})
    return {
        f"{stem}_{suffix}".rstrip("_"): conversion
        for stem in stems
        for suffix, conversion in conversions.items()
    }


def has_unit(key: str) -> bool:
    """Whether a column's name ends in a unit. A single letter is too little to go by."""
    suffixes = (suffix for unit, more in _CONVERSIONS.items() for suffix in (unit, *more))
    endings = tuple(f"_{suffix}" for suffix in suffixes if len(suffix) > 1)
    return key.endswith(endings)
