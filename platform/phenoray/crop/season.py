"""Whole seasons: from trenotypes and fields to phenotypes, on one day or on every day."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from phenoray.crop.blocks import Blocks
from phenoray.crop.day import Flows, Parameters, State, Weather, advance_day, at_planting
from phenoray.crop.fields import Fields, factor_targets
from phenoray.crop.phenotypes import Phenotypes
from phenoray.crop.trenotypes import TRENOTYPES

SEASONS_AT_ONCE = {"cpu": 8_192, "cuda": 4_194_304}  # the first keeps the work in cache


@dataclass(frozen=True)
class Plants:
    """The genotypes to grow."""

    trenotypes: Tensor  # (genotypes, `TRENOTYPES`)
    products: Tensor  # (3, genotypes), from `product_table`


@dataclass(frozen=True)
class Curves:
    """(days, seasons), at the end of each day from planting. They stand still after harvest."""

    phenotypes: Phenotypes
    flows: Flows
    plant: Parameters


class Seasons:
    """A list of seasons, each a genotype in a field, laid out once to be grown many times."""

    def __init__(
        self,
        fields: Fields,
        genotype: NDArray[np.intp],
        environment: NDArray[np.intp],
        days: NDArray[np.int64] | None = None,
    ) -> None:
        """A season ends after its `days`, or at harvest if that is sooner."""
        harvest = fields.days[environment]
        self._fields, self._genotype, self._environment = fields, genotype, environment
        self._days = harvest if days is None else np.minimum(days, harvest)
        self._blocks = Blocks(fields.tables, environment, self._days)
        self._slot_of_season = self._tensor(self._blocks.slot_of_season)
        self._slot_genotype = self._tensor(genotype[self._blocks.season_in_slot])
        self._slot_environment = self._tensor(environment[self._blocks.season_in_slot])
        self._factor_targets = factor_targets()

    def grow(self, plants: Plants, traits: Sequence[str], factors: Tensor | None = None) -> Tensor:
        """(traits, seasons) on each season's last day. Differentiable, and fused for speed.

        `factors` is (environments, `FIELD_FACTORS`), as natural logarithms.
        """
        plant, product = self._plants(plants, factors, self._slot_genotype, self._slot_environment)
        final = self._blocks.final_state(torch.stack([*at_planting(plant), *plant]))
        phenotypes = Phenotypes(State(*final), plant, product)
        values = torch.stack([getattr(phenotypes, trait) for trait in traits])
        return values.index_select(1, self._slot_of_season)

    def curves(self, plants: Plants, factors: Tensor | None = None) -> Curves:
        """Every state and flow on every day, op by op and in the fields' own precision."""
        environment, days = self._tensor(self._environment), self._tensor(self._days)
        plant, product = self._plants(plants, factors, self._tensor(self._genotype), environment)
        state, states, flows = torch.stack(at_planting(plant)), [], []
        for day in range(self._days.max()):
            weather = Weather(*self._fields.tables[environment, day].T)
            advanced, moved = advance_day(State(*state), plant, weather)
            state = torch.where(day < days, torch.stack(advanced), state)
            states.append(state)
            flows.append(torch.stack(moved) * (day < days))
        phenotypes = Phenotypes(State(*torch.stack(states, dim=1)), plant, product)
        return Curves(phenotypes, Flows(*torch.stack(flows, dim=1)), plant)

    def _plants(
        self, plants: Plants, factors: Tensor | None, genotype: Tensor, environment: Tensor
    ) -> tuple[Parameters, Tensor]:
        management = self._fields.management
        by_field = torch.cat([management.new_ones(len(management), len(TRENOTYPES)), management], 1)
        if factors is not None:
            by_field = by_field * torch.exp(factors @ self._factor_targets.to(factors))
        by_genotype = torch.nn.functional.pad(
            plants.trenotypes, (0, management.shape[1]), value=1.0
        )
        table = by_genotype.index_select(0, genotype) * by_field.index_select(0, environment)
        rows = table.to(self._fields.tables.dtype).T.contiguous()
        return Parameters(*rows), plants.products.index_select(1, genotype)

    def _tensor(self, values: NDArray[np.integer]) -> Tensor:
        return torch.as_tensor(values, device=self._fields.tables.device)


@torch.no_grad()
def grow_in_pieces(
    fields: Fields,
    plants: Plants,
    genotype: NDArray[np.intp],
    environment: NDArray[np.intp],
    traits: Sequence[str],
    factors: Tensor | None = None,
    day: int | None = None,
) -> NDArray[np.float32]:
    """`Seasons.grow` for any number of seasons, in bounded memory and without gradients."""
    values = np.empty((len(traits), len(environment)), dtype=np.float32)
    order, size = np.argsort(environment, kind="stable"), SEASONS_AT_ONCE[fields.tables.device.type]
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        days = None if day is None else np.full(len(rows), day)
        seasons = Seasons(fields, genotype[rows], environment[rows], days)
        values[:, rows] = seasons.grow(plants, traits, factors).cpu().numpy()
    return values
