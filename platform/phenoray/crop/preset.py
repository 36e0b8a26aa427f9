"""A crop is a preset file: its temperatures, plant types and the bounds of its trenotypes."""

from functools import cache
from importlib import resources
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from phenoray.data.dataset import Product
from phenoray.data.yaml_text import load_yaml
from phenoray.errors import InputError

PRESETS = resources.files("phenoray.crop") / "presets"


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Trenotype(_Strict):
    """`spread` is the prior standard deviation among genotypes, as a share of `typical`."""

    low: float = Field(gt=0)
    typical: float
    high: float
    spread: float = Field(default=0.0, ge=0)

    @model_validator(mode="after")
    def _check_order(self) -> "Trenotype":
        if not self.low < self.typical < self.high:
            raise ValueError("low, typical and high must rise in that order")
        return self


class PlantType(_Strict):
    product: Product
    aliases: tuple[str, ...] = ()
    typical: dict[str, float] = {}  # trenotypes in which the type differs from the crop


class Crop(_Strict):
    name: str
    development_optimum_c: float
    development_maximum_c: float
    heat_threshold_c: float
    plants_m2: float  # where an environment gives none
    open_season_days: int  # where an environment has no harvest date
    product: Product  # of records without a type
    types: dict[str, PlantType] = {}
    trenotypes: dict[str, Trenotype]

    def plant_type(self, name: str) -> PlantType | None:
        for own_name, plant_type in self.types.items():
            if _plain(name) in map(_plain, (own_name, *plant_type.aliases)):
                return plant_type
        return None


def crop_names() -> list[str]:
    return sorted(Path(preset.name).stem for preset in PRESETS.iterdir())


@cache
def load_crop(name: str) -> Crop:
    """A preset of ours by name, or the user's own by the path of its YAML file."""
    ours = {_plain(known): PRESETS / f"{known}.yaml" for known in crop_names()}
    source = ours.get(_plain(name), Path(name))
    if not source.is_file():
        raise InputError(
            f"There is no crop '{name}'. Choose from {', '.join(crop_names())}, "
            "or give the path of a preset file."
        )
    try:
        return Crop.model_validate(load_yaml(source.read_bytes()))
    except (yaml.YAMLError, ValidationError) as error:
        raise InputError(f"{name} is not a crop preset: {error}") from None


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
