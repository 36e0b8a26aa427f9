"""Which columns are traits, and what is known about each from its name."""

import numpy as np
import pandas as pd

from phenoray.data.dataset import Trait
from phenoray.data.settings import DataSettings
from phenoray.data.table import Table
from phenoray.data.units import spellings

# The traits of the crop model: stem, standard unit, and the most that is physically possible.
_STANDARD = [
    ("yield", "mg_ha", np.inf),
    ("grain_dry", "mg_ha", np.inf),
    ("biomass_dry", "mg_ha", np.inf),
    ("leaf_stem_dry", "mg_ha", np.inf),
    ("height", "cm", np.inf),
    ("leaf_area_index", "", np.inf),
    ("flowering", "days", np.inf),
    ("maturity", "days", np.inf),
    ("lodging", "pct", 100.0),
    ("moisture", "pct", 100.0),
]
_LEEWAY = 0.25  # the adjusted means of a failed trial dip a little below zero
# Numbers that describe the layout of a trial and measure nothing.
_LAYOUT = {"", "block", "rep", "replicate", "plot", "row", "range", "column", "col", "entry", "id"}
_LAYOUT |= {"year", "site", "location", "latitude", "longitude", "date", "unnamed_0"}


def read_traits(table: Table, settings: DataSettings) -> tuple[pd.DataFrame, dict[str, Trait]]:
    """Every column of numbers that nothing else has asked for, under the user's own heading."""
    values, traits = {}, {}
    for key in table.unused():
        if key in _LAYOUT:
            continue
        name = table.heading(key)
        trait = _standard_trait(name, key, settings.crop)
        if trait is None and table.is_text(key):
            table.note(key, "holds text, so not a trait", len(table.rows))
            continue
        if trait is None:
            numbers = table.numbers(key, 0.0 if key == "yield" else -np.inf, leeway=_LEEWAY)
            trait = _other_trait(name, key, numbers)
        else:
            numbers = table.numbers(key, trait.minimum, trait.maximum, leeway=_LEEWAY)
        if numbers.isna().all():
            table.note(key, "empty, so not a trait", len(table.rows))
            continue
        values[name], traits[name] = numbers, trait
    return pd.DataFrame(values, index=table.rows), traits


def _standard_trait(name: str, key: str, crop: str | None) -> Trait | None:
    for stem, unit, maximum in _STANDARD:
        if conversion := spellings(stem, unit, crop=crop).get(key):
            standard = f"{stem}_{unit}".rstrip("_")
            return Trait(name, standard, conversion.factor, 0.0, maximum / conversion.factor)
    return None


def _other_trait(name: str, key: str, values: pd.Series) -> Trait:
    """The range that the unit suggests, unless the values show a difference or a ratio."""
    if values.min() < 0:
        return Trait(name)
    if key.endswith("_pct"):
        return Trait(name, minimum=0.0, maximum=100.0 if values.max() <= 100 else np.inf)
    is_amount = key.startswith("yield") or key.endswith(("_ha", "_m2", "_ac", "_cm", "_days"))
    return Trait(name, minimum=0.0 if is_amount else -np.inf)
