"""From a data set to a calibration that is ready to run."""

import numpy as np
import pandas as pd
import torch

from phenoray.crop.fields import FIELD_FACTORS, Fields
from phenoray.crop.preset import Crop
from phenoray.crop.trenotypes import Bounds
from phenoray.data.dataset import Dataset, Product, parent_lines, positions_in, record_keys
from phenoray.evaluation.folds import deal
from phenoray.genetics.calls import evenly_spaced, filled_dosages
from phenoray.models.bistage.network import initial_network
from phenoray.models.bistage.objective import Problem
from phenoray.models.bistage.observations import Terms, observed_seasons
from phenoray.models.bistage.plants import Population
from phenoray.models.bistage.pretraining import pretrain
from phenoray.models.bistage.settings import BistageSettings

LEAST_STOPPING_RECORDS = 30  # fewer say more about their own noise than about the fit
INITIAL_INFORMATION = 0.2  # what a record tells about a parent, relative to the prior


def build_problem(data: Dataset, crop: Crop, settings: BistageSettings, seed: int) -> Problem:
    seasons = observed_seasons(data)
    seasons["field"], names = pd.factorize(seasons["environment"])
    fields = Fields.of(data.environments, list(names), crop)

    parents = pd.concat(parent_lines(seasons))
    lines, alleles = pd.Index(sorted(parents.unique())), None
    if data.markers is not None and lines.isin(data.markers.lines).any():
        lines = data.markers.lines.append(lines.difference(data.markers.lines))
        columns = evenly_spaced(data.markers, settings.loci)
        alleles = torch.as_tensor(filled_dosages(data.markers.dosage[:, columns]) / 2)
    types = pd.Index(sorted({*data.trials["type"], *seasons["type"]}))
    population = Population(crop, lines, types, [_product(data, crop, name) for name in types])

    heritable = int((Bounds(crop).score_spreads() > 0).sum())
    fixed, start = initial_network(settings, len(lines), heritable, alleles, seed)
    fixed_centres, centres = pretrain(population, seasons, fields, settings.pretraining_steps)
    records = np.bincount(positions_in(lines, parents), minlength=len(lines))
    fixed |= fixed_centres | {"line_records": torch.tensor(records, dtype=torch.float32)}
    start |= centres | {
        "ancestry_information": torch.full((heritable,), np.log(INITIAL_INFORMATION)),
        "log_spread": torch.zeros(heritable),
        "field_factors": torch.zeros(len(names), len(FIELD_FACTORS)),
    }

    # A record's growth samples are held out with it.
    record = pd.factorize(record_keys(seasons))[0]
    stopping_records = int(settings.stopping_share * (record.max() + 1))
    draw = deal(record, len(record), np.random.default_rng(seed))
    held_out = draw < (stopping_records if stopping_records >= LEAST_STOPPING_RECORDS else 0)
    return Problem(
        population, seasons, Terms.of(seasons), held_out, fields, fixed, start, settings, seed
    )


def _product(data: Dataset, crop: Crop, type_name: str) -> Product:
    return data.products.get(type_name) or (crop.plant_type(type_name) or crop).product
