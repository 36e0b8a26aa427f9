"""What a breeder would measure on a crop in a given state."""

from collections.abc import Sequence
from functools import cached_property
from typing import get_args

import torch
from torch import Tensor

from phenoray.crop.day import TINY, Parameters, State, squared_height_cm2
from phenoray.data.dataset import Part, Product

MG_HA_PER_G_M2 = 0.01
MILKY_GRAIN_MOISTURE, AIR_DRY_GRAIN_MOISTURE = 0.80, 0.13
YOUNG_MOISTURE, FLOWERING_MOISTURE, DEAD_LEAF_MOISTURE, RIPE_STEM_MOISTURE = 0.88, 0.80, 0.2, 0.68
ROOT_MOISTURE = 0.8
SEEDLING_HEIGHT_CM = 1.0
LATEST_EVENT = 1.5  # an event not reached is dated at most this many times the season so far
FILL_PER_VEGETATIVE_DAY = 0.6  # dates maturity before there is any filling to go by

# The traits that calibration recognises, in their standard names and units.
MEASURED = (
    "yield_mg_ha",
    "grain_dry_mg_ha",
    "biomass_dry_mg_ha",
    "leaf_stem_dry_mg_ha",
    "height_cm",
    "leaf_area_index",
    "flowering_days",
    "maturity_days",
    "lodging_pct",
    "moisture_pct",
)
OUTPUTS = (
    *MEASURED,
    *(f"{organ}_dry_mg_ha" for organ in ("leaf", "stem", "root")),
    *(f"{organ}_wet_mg_ha" for organ in ("leaf", "stem", "root", "grain")),
)


def product_table(products: Sequence[Product]) -> Tensor:
    """(3, products): whether it has grain, whether it has leaf and stem, and its dry share."""
    grain, leaf_stem, _ = get_args(Part)
    rows = [(p.part != leaf_stem, p.part != grain, 1 - p.moisture_pct / 100) for p in products]
    return torch.tensor(rows, dtype=torch.float32).T


class Phenotypes:
    """An attribute for each of `OUTPUTS`, computed when it is first read."""

    def __init__(self, state: State, plant: Parameters, product: Tensor) -> None:
        self.state, self._plant = state, plant
        self._has_grain, self._has_leaf_stem, self._dry_share = product.unbind()

    @cached_property
    def leaf_dry_mg_ha(self) -> Tensor:
        return MG_HA_PER_G_M2 * self.state.leaf_g_m2

    @cached_property
    def stem_dry_mg_ha(self) -> Tensor:
        return MG_HA_PER_G_M2 * self.state.stem_g_m2

    @cached_property
    def root_dry_mg_ha(self) -> Tensor:
        return MG_HA_PER_G_M2 * self.state.root_g_m2

    @cached_property
    def grain_dry_mg_ha(self) -> Tensor:
        return MG_HA_PER_G_M2 * self.state.grain_g_m2

    @cached_property
    def leaf_stem_dry_mg_ha(self) -> Tensor:
        return self.leaf_dry_mg_ha + self.stem_dry_mg_ha

    @cached_property
    def biomass_dry_mg_ha(self) -> Tensor:
        """Above ground."""
        return self.leaf_stem_dry_mg_ha + self.grain_dry_mg_ha

    @cached_property
    def leaf_wet_mg_ha(self) -> Tensor:
        green = self.state.green_leaf_area / self.state.formed_leaf_area
        return self.leaf_dry_mg_ha * (
            green / (1 - self._living_moisture) + (1 - green) / (1 - DEAD_LEAF_MOISTURE)
        )

    @cached_property
    def stem_wet_mg_ha(self) -> Tensor:
        ripening = (FLOWERING_MOISTURE - RIPE_STEM_MOISTURE) * self.state.maturity.clamp(max=1)
        return self.stem_dry_mg_ha / (1 - self._living_moisture + ripening)

    @cached_property
    def root_wet_mg_ha(self) -> Tensor:
        return self.root_dry_mg_ha / (1 - ROOT_MOISTURE)

    @cached_property
    def grain_wet_mg_ha(self) -> Tensor:
        return self.grain_dry_mg_ha / (1 - self._grain_moisture)

    @property
    def leaf_area_index(self) -> Tensor:
        return self.state.green_leaf_area

    @cached_property
    def height_cm(self) -> Tensor:
        return (
            squared_height_cm2(self.state.frame_g_m2, self._plant) + SEEDLING_HEIGHT_CM**2
        ).sqrt()

    @cached_property
    def flowering_days(self) -> Tensor:
        """Past the last day simulated, this is a projection at the pace so far."""
        return self.state.flowering_days / self.state.flowering.clamp(1 / LATEST_EVENT, 1)

    @cached_property
    def maturity_days(self) -> Tensor:
        still_to_fill = (1 - self.state.maturity).relu()
        return (
            self.flowering_days
            + (self.state.maturity_days - self.state.flowering_days)
            + still_to_fill * FILL_PER_VEGETATIVE_DAY * self.flowering_days
        )

    @cached_property
    def lodging_pct(self) -> Tensor:
        return -100 * torch.expm1(-self.state.lodging_hazard)

    @cached_property
    def yield_mg_ha(self) -> Tensor:
        """The type's product at its reporting moisture, less what lodging loses."""
        standing = self._product_dry_mg_ha / self._dry_share
        return standing * (1 - self._plant.lodging_loss * self.lodging_pct / 100)

    @cached_property
    def moisture_pct(self) -> Tensor:
        """Of the product, as harvested."""
        wet_mg_ha = (
            self.leaf_wet_mg_ha + self.stem_wet_mg_ha + self._has_grain * self.grain_wet_mg_ha
        )
        forage = 1 - self._product_dry_mg_ha / (wet_mg_ha + TINY)
        return 100 * torch.where(self._has_leaf_stem > 0, forage, self._grain_moisture)

    @cached_property
    def _product_dry_mg_ha(self) -> Tensor:
        return (
            self._has_grain * self.grain_dry_mg_ha + self._has_leaf_stem * self.leaf_stem_dry_mg_ha
        )

    @cached_property
    def _living_moisture(self) -> Tensor:
        stage = self.state.flowering.clamp(max=1)
        return YOUNG_MOISTURE - (YOUNG_MOISTURE - FLOWERING_MOISTURE) * stage

    @cached_property
    def _grain_moisture(self) -> Tensor:
        undried = torch.exp(-self.state.grain_drying)
        return AIR_DRY_GRAIN_MOISTURE + (MILKY_GRAIN_MOISTURE - AIR_DRY_GRAIN_MOISTURE) * undried
