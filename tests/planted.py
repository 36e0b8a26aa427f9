"""Simulated marker panels and trials whose causes are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from phenoray.data.dataset import Markers
from phenoray.data.folder import dataset_from_frames

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NO_GPU)]
TRAIT = "flowering_days"
PLANTED_MARKER, PLANTED_FACTOR, PLANTED_DAY = "M7", "tmax_c", 9


def line_names(count):
    return pd.Index([f"L{number}" for number in range(count)])


def with_markers(data, dosage):
    names = pd.Index([f"M{number}" for number in range(dosage.shape[1])])
    return replace(data, markers=Markers(line_names(len(dosage)), names, dosage.astype(np.int8)))


def structured_panel(lines=300, markers=5000, seed=0):
    """Three subpopulations that differ in the trait, and five causal markers.

    Returns the data, the causal markers, and those that only tell the subpopulations apart.
    The marker after each causal one is a copy with a few errors.
    """
    random = np.random.default_rng(seed)
    group = np.arange(lines) % 3
    ancestral = random.uniform(0.15, 0.85, markers)
    frequency = random.beta(6 * ancestral, 6 * (1 - ancestral), (3, markers))
    causal = np.linspace(50, markers - 50, 5).astype(int)
    followers = np.arange(20)
    frequency[:, causal] = random.uniform(0.3, 0.7, (3, 5))
    frequency[:, followers] = np.array([[0.02], [0.5], [0.98]])
    dosage = np.stack(
        [2 * (random.random(markers) < frequency[each]) for each in group], dtype="i1"
    )
    dosage[:, causal + 1] = np.abs(dosage[:, causal] - 2 * (random.random((lines, 5)) < 0.02))
    value = 8.0 * group + dosage[:, causal] @ np.array([1.5, -1.5, 1.5, -1.5, 1.5])
    value += random.normal(0, 2, lines)
    trials = pd.DataFrame(
        {
            "environment": np.repeat(["E1", "E2", "E3"], lines),
            "genotype": np.tile(line_names(lines), 3),
            TRAIT: np.add.outer([50, 60, 80], value).ravel() + random.normal(0, 3, 3 * lines),
        }
    ).sample(frac=0.85, random_state=seed)
    data = with_markers(dataset_from_frames(trials), dosage)
    return data, data.markers.names[causal], data.markers.names[followers]


def weather_tables(environments, random):
    """Every factor but humidity, from ten days before planting."""
    names = [f"E{number}" for number in range(environments)]
    places = pd.DataFrame({"environment": names, "latitude": 30.0, "planting_date": "2020-05-11"})
    days = pd.date_range("2020-05-01", periods=40).strftime("%Y-%m-%d")
    weather = pd.MultiIndex.from_product([names, days], names=["environment", "date"]).to_frame(
        False
    )
    for name, (low, high) in {
        "tmin_c": (12, 18),
        "tmax_c": (24, 34),
        "rain_mm": (0, 10),
        "radiation_mj_m2": (15, 25),
    }.items():
        weather[name] = random.uniform(low, high, len(weather)).round(1)
    return places, weather


def planted_trials(lines=80, markers=24, environments=8, records=400, seed=0):
    """Flowering follows one marker and one day's highest temperature."""
    random = np.random.default_rng(seed)
    places, weather = weather_tables(environments, random)
    heat_c = weather[PLANTED_FACTOR].to_numpy().reshape(environments, -1)[:, 10 + PLANTED_DAY]
    dosage = 2 * random.integers(2, size=(lines, markers))
    place, line = np.divmod(random.choice(lines * environments, records, replace=False), lines)
    value = 60 + 3.0 * dosage[line, 7] - (heat_c[place] - 29) + random.normal(0, 1, records)
    trials = pd.DataFrame(
        {"environment": [f"E{each}" for each in place], "genotype": line_names(lines)[line]}
    )
    return with_markers(
        dataset_from_frames(trials.assign(**{TRAIT: value}), places, weather), dosage
    )


def as_frames(data):
    """The trials and the markers, as a user would give them."""
    markers = pd.DataFrame(data.markers.dosage, data.markers.lines, data.markers.names)
    return {
        "trials": data.trials[["environment", "genotype", TRAIT]],
        "markers": markers.reset_index(names="genotype"),
    }
