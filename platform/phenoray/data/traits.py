"""Which columns are traits, and what is known about each from its name."""

import numpy as np
import pandas as pd

from phenoray.data.dataset import Trait
from phenoray.data.settings import DataSettings
from phenoray.data.table import BLANK_NUMBERS, Table, some
from phenoray.data.units import spellings

# The traits of the crop model: stem, standard unit, and more than any whole trial reaches.
_STANDARD = {
    ("yield", "mg_ha"): 300.0,
    ("grain_dry", "mg_ha"): 40.0,
    ("biomass_dry", "mg_ha"): 120.0,
    ("leaf_stem_dry", "mg_ha"): 120.0,
    ("height", "cm"): 1000.0,
    ("leaf_area_index", ""): 25.0,
    ("flowering", "days"): 500.0,
    ("maturity", "days"): 730.0,
    ("lodging", "pct"): 100.0,
    ("moisture", "pct"): 100.0,
}
_LEEWAY = 0.2  # the adjusted means of a failed trial dip a little below zero
# Numbers that describe the layout of a trial and measure nothing.
_LAYOUT = {"", "block", "rep", "replicate", "plot", "row", "range", "column", "col", "entry", "id"}
_LAYOUT |= {"year", "site", "location", "latitude", "longitude", "date", "day", "unnamed_0"}


def read_traits(table: Table, settings: DataSettings) -> tuple[pd.DataFrame, dict[str, Trait]]:
    """Every column of numbers that nothing else has asked for, under the user's own heading."""
    values, traits = {}, {}
    for key in table.unused():
        if key in _LAYOUT:
            continue
        name = table.heading(key)
        if standard := _read_standard_trait(table, key, settings.crop):
            numbers, trait = standard
        elif table.is_text(key):
            table.note(key, "holds text, so not a trait", len(table.rows))
            continue
        else:
            numbers = table.numbers(key)
            negative = numbers[numbers < 0]
            if key == "yield" or (len(negative) and negative.isin(BLANK_NUMBERS).all()):
                numbers = table.numbers(key, 0.0, leeway=_LEEWAY)
            trait = _other_trait(name, key, numbers)
        if numbers.isna().all():
            table.note(key, "empty, so not a trait", len(table.rows))
            continue
        values[name], traits[name] = numbers, trait
    return pd.DataFrame(values, index=table.rows), traits


def _read_standard_trait(
    table: Table, key: str, crop: str | None
) -> tuple[pd.Series, Trait] | None:
    for (stem, unit), most in _STANDARD.items():
        names = spellings(stem, unit, crop=crop)
        if key not in names:
            continue
        factor = names[key].factor
        maximum = most / factor if unit == "pct" else np.inf
        numbers = table.numbers(key, 0.0, maximum, leeway=_LEEWAY)
        if numbers.quantile(0.25) * factor > most:
            table.fail(
                numbers.idxmax(),
                key,
                f"no crop passes {most / factor:g} in this unit, and most values here do. "
                f"Name the column for its real unit: {some(names, 8)}.",
            )
        return numbers, Trait(table.heading(key), next(iter(names)), factor, 0.0, maximum)
    return None


def _other_trait(name: str, key: str, values: pd.Series) -> Trait:
    """The range that the unit suggests, unless the values show a difference or a ratio."""
    if values.min() < 0:
        return Trait(name)
    if key.endswith("_pct"):
        return Trait(name, minimum=0.0, maximum=100.0 if values.max() <= 100 else np.inf)
    is_amount = key.startswith("yield") or key.endswith(("_ha", "_m2", "_ac", "_cm", "_days"))
    return Trait(name, minimum=0.0 if is_amount else -np.inf)
