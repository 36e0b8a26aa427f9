"""Trenotypes between their bounds, from unbounded scores (equation 8 of Ni et al. 2025)."""

import torch
from torch import Tensor

from phenoray.crop.day import Parameters
from phenoray.crop.preset import Crop
from phenoray.errors import InputError

TRENOTYPES = Parameters._fields[: Parameters._fields.index("plants_m2")]


class Bounds(torch.nn.Module):
    """Scales are logarithmic, since some bounds are a thousandfold apart."""

    log_low: Tensor
    log_span: Tensor

    def __init__(self, crop: Crop) -> None:
        super().__init__()
        if odd := set(TRENOTYPES) ^ set(crop.trenotypes):
            raise InputError(
                f"The preset of {crop.name} lacks or misnames the trenotypes "
                f"{', '.join(sorted(odd))}."
            )
        self._crop = crop
        low, high = self._column("low").log(), self._column("high").log()
        self.register_buffer("log_low", low, persistent=False)
        self.register_buffer("log_span", high - low, persistent=False)

    def forward(self, scores: Tensor) -> Tensor:
        """(..., trenotypes) in their own units."""
        return torch.exp(self.log_low + self.log_span * torch.sigmoid(scores))

    def typical_scores(self, type_name: str = "") -> Tensor:
        """The scores of the type's typical plant, or the crop's if the preset has no such type."""
        typical = self._column("typical")
        if plant_type := self._crop.plant_type(type_name):
            for name, value in plant_type.typical.items():
                typical[TRENOTYPES.index(name)] = value
        return torch.logit((typical.log() - self.log_low.cpu()) / self.log_span.cpu())

    def score_spreads(self) -> Tensor:
        """The preset's spread among genotypes, on the scale of the scores."""
        share = torch.sigmoid(self.typical_scores())
        return self._column("spread") / (self.log_span.cpu() * share * (1 - share))

    def _column(self, name: str) -> Tensor:
        return torch.tensor([getattr(self._crop.trenotypes[each], name) for each in TRENOTYPES])
