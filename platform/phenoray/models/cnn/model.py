"""The convolutional network behind the model interface: one network per trait."""

from typing import ClassVar

import numpy as np
import pandas as pd
import torch

from phenoray.data.dataset import Dataset, Environments, distinct_genotypes
from phenoray.models.cnn.image import (
    Images,
    marker_pixels,
    pixel_legend,
    weather_pixels,
    weather_scaling,
)
from phenoray.models.cnn.network import Network, class_edges
from phenoray.models.cnn.settings import CnnSettings
from phenoray.models.cnn.training import new_network, run, train
from phenoray.models.executor import Executor, Range, Space, default_device
from phenoray.models.features.markers import MarkerModel, choose_markers, chosen_dosages
from phenoray.models.features.weather import daily_factors, missing_weather


class Cnn(MarkerModel[CnnSettings]):
    settings_class = CnnSettings
    space: ClassVar[Space] = {
        "first_filters": Range(4, 24),
        "second_filters": Range(16, 64),
        "hidden_units": Range(16, 96),
        "activation": ["relu", "elu", "tanh"],
        "batch_norm": [False, True],
        "marker_dropout": Range(0.0, 0.5),
    }

    def fit(self, data: Dataset, executor: Executor) -> None:
        for trait in self.traits:
            records = data.trials[data.trials[trait].notna()]
            names, values = list(records["environment"].unique()), records[trait].to_numpy()
            factors = daily_factors(data.environments, names, self.settings.days)
            edges = class_edges(values, self.settings.classes)
            self.state[trait] = {
                "markers": choose_markers(data, trait, self.settings, self.seed),
                "weather": weather_scaling(factors),
                "masked": missing_weather(factors, names, self.settings.days),
                "edges": edges,
            }
            images = self.images(trait, records, data.environments)
            network = train(images, values, edges, self.settings, self.seed, default_device())
            weights = network.state_dict()
            self.state[trait]["weights"] = {name: weights[name].cpu().numpy() for name in weights}

    def predict(self, records: pd.DataFrame, environments: Environments) -> pd.DataFrame:
        return pd.DataFrame(
            {
                trait: run(self.network(trait), self.images(trait, records, environments))
                for trait in self.traits
            }
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        masked = pd.concat([self.state[trait]["masked"] for trait in self.traits])
        classes = pd.concat([self.classes(trait).assign(trait=trait) for trait in self.traits])
        return super().tables() | {"masked_weather": masked.drop_duplicates(), "classes": classes}

    def classes(self, trait: str) -> pd.DataFrame:
        """`class`, from 1; the value that it goes `up_to`; and its `mean` in training."""
        state = self.state[trait]
        means = state["weights"]["class_means"]
        numbers = np.arange(len(means)) + 1
        return pd.DataFrame({"class": numbers, "up_to": [*state["edges"], np.nan], "mean": means})

    def images(self, trait: str, records: pd.DataFrame, environments: Environments) -> Images:
        state = self.state[trait]
        genotypes, rows = distinct_genotypes(records)
        place, names = pd.factorize(records["environment"])
        factors = daily_factors(environments, list(names), self.settings.days)
        return Images(
            markers=marker_pixels(chosen_dosages(state["markers"], genotypes)),
            weather=weather_pixels(factors, state["weather"], self.settings.encoding),
            genotype=rows,
            environment=place,
        )

    def legend(self, trait: str) -> pd.DataFrame:
        return pixel_legend(self.state[trait]["markers"]["names"], self.settings.days)

    def network(self, trait: str) -> Network:
        weights = self.state[trait]["weights"]
        columns, classes = weights["mean_image"].shape[-1], len(weights["class_means"])
        network = new_network(self.settings, columns, classes, self.seed)
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        return network.to(default_device()).eval()
