"""Trials and growth samples as seasons to grow, and the paper's combined RRMSE against them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from phenoray.crop.phenotypes import MEASURED
from phenoray.data.dataset import RECORD_COLUMNS, Dataset

AT_HARVEST = 10_000  # a day later than any harvest
# No trait is taken to be measured better than this. A small trial could otherwise be fitted
# exactly in one trait, at any cost to the others.
LEAST_RRMSE = 0.01


def simulated_traits(data: Dataset) -> dict[str, str]:
    """The standard name of each of the data's traits that the crop model simulates."""
    return {
        name: trait.standard
        for name, trait in data.traits.items()
        if trait.standard is not None and trait.standard in MEASURED
    }


def observed_seasons(data: Dataset) -> pd.DataFrame:
    """`RECORD_COLUMNS`, `day`, `weight`, and the simulated traits in standard names and units.

    A growth sample is a season that ends on the day it was taken.
    """
    # Half of a plot's departure from its genotype is taken to be shared with its replicates.
    plots = data.trials["n_plots"]
    tables = [data.trials.assign(day=AT_HARVEST, weight=2 * plots / (1 + plots))]
    if data.growth is not None:
        tables.append(data.growth.assign(weight=1.0))
    table = pd.concat(tables, ignore_index=True)
    values = pd.DataFrame(index=table.index)
    for name, standard in simulated_traits(data).items():
        converted = table[name] * data.traits[name].to_standard
        values[standard] = converted.fillna(values[standard]) if standard in values else converted
    values = values.dropna(axis=1, how="all").dropna(how="all")
    return (
        table[[*RECORD_COLUMNS, "day", "weight"]].join(values, how="inner").reset_index(drop=True)
    )


def measured_traits(seasons: pd.DataFrame) -> list[str]:
    return [name for name in MEASURED if name in seasons]


@dataclass(frozen=True)
class Terms:
    """The terms of the combined RRMSE: one per trait, at harvest and in season.

    Yield has a term per type, since grain and forage yields are different things.
    """

    names: list[str]
    term: Tensor  # (traits, seasons)
    observed: Tensor  # (traits, seasons); 0 where missing
    weight: Tensor  # (traits, seasons); 0 where missing
    scale: Tensor  # (terms,) the mean that makes an error relative

    @classmethod
    def of(cls, seasons: pd.DataFrame) -> "Terms":
        traits = measured_traits(seasons)
        when = np.where(seasons["day"] < AT_HARVEST, " in season", "")
        of_type = " " + seasons["type"].to_numpy(dtype=object)
        labels = [
            name + (of_type if name == "yield_mg_ha" else "") + when.astype(object)
            for name in traits
        ]
        codes, names = pd.factorize(np.concatenate(labels))
        term = torch.as_tensor(codes).view(len(traits), -1)
        observed = torch.tensor(seasons[traits].to_numpy(np.float32).T)
        weight = torch.tensor(seasons["weight"].to_numpy(np.float32)) * ~observed.isnan()
        observed = observed.nan_to_num()
        terms = cls(
            [name.strip() for name in names], term, observed, weight, torch.ones(len(names))
        )
        mean = terms._totals(observed) / terms.counts().clamp(min=1e-9)
        # A trait that is nearly always zero, as lodging can be, has no useful mean.
        scale = torch.where(mean > 0.01, mean, 1.0)
        return cls(terms.names, term, observed, weight, scale)

    def part(self, rows: np.ndarray, device: str) -> "Terms":
        term, observed, weight = (
            each[:, torch.as_tensor(rows)].to(device)
            for each in (self.term, self.observed, self.weight)
        )
        return Terms(self.names, term, observed, weight, self.scale.to(device))

    def counts(self) -> Tensor:
        return self._totals(torch.ones_like(self.observed))

    def squared_errors(self, predicted: Tensor) -> Tensor:
        """Sums by term. Unlike RRMSE, these add up over workers."""
        return self._totals((predicted - self.observed) ** 2)

    def rrmse(self, squared_errors: Tensor, counts: Tensor) -> Tensor:
        return (squared_errors / counts.clamp(min=1e-9)).sqrt() / self.scale

    def slopes(self, squared_errors: Tensor, counts: Tensor, *, equal: bool) -> Tensor:
        """The derivative of the loss by each term's sum of squares.

        The loss is a weighted sum of the terms' RRMSEs, scaled as a log-likelihood so that
        priors can be added to it. The paper weights terms equally. Weighting each by its count
        over its RRMSE instead keeps a noisy trait from drowning out a precise one.
        """
        rrmse = self.rrmse(squared_errors, counts).hypot(counts.new_tensor(LEAST_RRMSE))
        present = counts > 0
        weights = present * counts.sum() / rrmse[present].sum() if equal else counts / rrmse
        return weights / (2 * counts.clamp(min=1e-9) * rrmse * self.scale**2)

    def _totals(self, values: Tensor) -> Tensor:
        weighted = (self.weight * values).flatten().double()
        return weighted.new_zeros(len(self.names)).index_add(0, self.term.flatten(), weighted)
