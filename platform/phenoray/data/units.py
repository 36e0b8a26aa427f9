"""Units, read from the end of a column's name."""

from dataclasses import dataclass

_POUND_ACRE_MG_HA = 0.45359237e-3 / 0.40468564224
_BUSHEL_LB = {"maize": 56.0, "sorghum": 56.0, "wheat": 60.0, "soybean": 60.0}


@dataclass(frozen=True)
class Conversion:
    """The standard value is the given one times `factor`, plus `offset`."""

    factor: float = 1.0
    offset: float = 0.0


def _scaled(**factors: float) -> dict[str, Conversion]:
    return {unit: Conversion(factor) for unit, factor in factors.items()}


# By standard unit, then by the suffixes that convert to it.
_CONVERSIONS = {
    "": _scaled(),
    "c": {"f": Conversion(5 / 9, -160 / 9), "k": Conversion(1.0, -273.15)},
    "cm": _scaled(mm=0.1, m=100.0, inches=2.54, ft=30.48, feet=30.48, **{"in": 2.54}),
    "days": _scaled(d=1.0, dap=1.0),
    "m2": _scaled(ha=1e-4, ft2=1 / 0.09290304, ac=1 / 4046.8564224, acre=1 / 4046.8564224),
    "m_s": _scaled(km_h=1 / 3.6, mph=0.44704, knots=1852 / 3600),
    "mg_ha": _scaled(t_ha=1.0, dt_ha=0.1, kg_ha=1e-3, g_m2=0.01, lb_ac=_POUND_ACRE_MG_HA),
    "mj_m2": _scaled(j_m2=1e-6, kj_m2=1e-3, wh_m2=0.0036, kwh_m2=3.6),
    "mm": _scaled(cm=10.0, inches=25.4, **{"in": 25.4}),
    "pct": _scaled(percent=1.0, fraction=100.0),
}


def spellings(stem: str, unit: str, *, crop: str | None = None) -> dict[str, Conversion]:
    """Every column name that holds the quantity `stem`, and its conversion to `unit`."""
    conversions = {unit: Conversion(), **_CONVERSIONS[unit]}
    if unit == "mg_ha" and crop in _BUSHEL_LB:
        conversions["bu_ac"] = Conversion(_BUSHEL_LB[crop] * _POUND_ACRE_MG_HA)
    return {f"{stem}_{suffix}".rstrip("_"): value for suffix, value in conversions.items()}
