"""What makes a cross good: a trait, and which way it should go."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from phenoray.data.dataset import NO_NAME, Trait
from phenoray.errors import InputError
from phenoray.models.predictor import Predictor
from phenoray.selection.limits import split_range

Direction = Literal["up", "down"]

# Only a part of the plant may come before the word, and only a unit after it: `yield_loss_pct` and
# `lodging_resistance` go the other way.
_PARTS = r"((dry|ear|forage|fresh|grain|harvest|root|seed|silage|stalk|stem|total)_)*"
_UNITS = r"(_(a|ac|acre|bu|dry|g|ha|kg|lbs?|m2|mg|pct|per|percent|plant|plot|q|t|tons?|tonnes))*"
_USUAL_DIRECTIONS: dict[str, Direction] = {
    "(yield|biomass|grain_dry|leaf_stem_dry)": "up",
    "(lodging|moisture)": "down",
}

# Ni et al. (2025), Front. Plant Sci., doi:10.3389/fpls.2025.1617753, section 3.2.
PAPER_DAY = 140
_PAPER_TRAITS = {
    ("grain", "g"): "grain_dry_mg_ha",
    ("forage", "f"): "leaf_stem_dry_mg_ha",
    ("photoperiod_sensitive", "ps"): "leaf_stem_dry_mg_ha",
    ("dual_purpose", "dp"): "biomass_dry_mg_ha",
}


@dataclass(frozen=True)
class Goal:
    """Higher, lower, or as near as can be to the middle of a range."""

    aim: Direction | tuple[float, float]

    def score(self, values: Any) -> Any:
        """For a series or an array. Higher is better."""
        if isinstance(self.aim, tuple):
            return -abs(values - sum(self.aim) / 2)
        return values if self.aim == "up" else -values

    @property
    def direction(self) -> Direction:
        """A range is taken as upwards, where some way has to be named."""
        return "down" if self.aim == "down" else "up"

    def __str__(self) -> str:
        if isinstance(self.aim, tuple):
            return f"from {self.aim[0]:g} to {self.aim[1]:g}, the nearer the middle the better"
        return "higher is better" if self.aim == "up" else "lower is better"


def parse_range(value: object) -> object:
    return split_range(value) if isinstance(value, str) else value


def goal_for(trait: Trait, direction: Direction | None, bounds: tuple[float, float] | None) -> Goal:
    if direction and bounds:
        raise InputError("Give `--direction` or `--range`, not both.")
    if bounds and not bounds[0] < bounds[1]:
        raise InputError(f"`--range` goes from low to high: found {bounds[0]:g} to {bounds[1]:g}.")
    if aim := direction or bounds or usual_direction(trait):
        return Goal(aim)
    raise InputError(
        f"Say what is better for '{trait.name}': `--direction up`, `--direction down` "
        "or `--range LOW..HIGH`."
    )


def usual_direction(trait: Trait) -> Direction | None:
    for word, usual in _USUAL_DIRECTIONS.items():
        if re.fullmatch(_PARTS + word + _UNITS, _plain(trait.standard or trait.name)):
            return usual
    return None


def fitted_trait(name: str | None, predictor: Predictor) -> Trait:
    if name is None or name not in predictor.model.traits:
        found = f"This run does not predict '{name}'. " if name else ""
        raise InputError(f"{found}Choose a `--trait` from: {', '.join(predictor.model.traits)}.")
    return predictor.data.traits[name]


def main_trait(predictor: Predictor) -> str | None:
    """The run's yield, or its only trait."""
    names = predictor.model.traits
    yields = [name for name in names if predictor.data.traits[name].standard == "yield_mg_ha"]
    return next(iter(yields or names), None) if yields or len(names) == 1 else None


def recorded_types(predictor: Predictor) -> list[str]:
    return sorted(set(predictor.data.trials["type"].unique()) - {NO_NAME})


def type_named(name: str, types: list[str]) -> str:
    """The type as the trials spell it, given its name in any case or the paper's letters."""
    spellings = next((names for names in _PAPER_TRAITS if _plain(name) in names), [_plain(name)])
    matches = [name] if name in types else [found for found in types if _plain(found) in spellings]
    if not matches:
        choices = f"Choose from: {', '.join(types)}." if types else "They have no `type` column."
        raise InputError(f"The trials have no type '{name}'. {choices}")
    return matches[0]


def paper_traits(predictor: Predictor, types: list[str]) -> dict[str, str]:
    """The trait that the paper judges each type by, under the name that this run gives it."""
    if not types:
        raise InputError("The paper's criteria go by type, and the trials have no `type` column.")
    standards = {name: trait for names, trait in _PAPER_TRAITS.items() for name in names}
    predicted = {
        predictor.data.traits[name].standard or name: name for name in predictor.model.traits
    }
    traits = {}
    for name in types:
        if (standard := standards.get(_plain(name))) is None:
            raise InputError(
                f"The paper has no criterion for the type '{name}', only for grain (G), forage "
                "(F), dual-purpose (DP) and photoperiod-sensitive (PS). Name those with `--type`."
            )
        if standard not in predicted:
            raise InputError(
                f"The paper judges the type '{name}' by '{standard}', but this run predicts only "
                f"{', '.join(predictor.model.traits)}. Fit `bistage` to data with that trait, or "
                "select by `--trait`."
            )
        traits[name] = predicted[standard]
    return traits


def _plain(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))
