"""A model with one setting whose best value is known, for tests of searches."""

from typing import ClassVar

import pytest

from phenoray.models.executor import Range
from phenoray.models.interface import ModelSettings
from phenoray.models.progeny_mean import ProgenyMean
from phenoray.models.registry import MODELS


class StretchedSettings(ModelSettings):
    stretch: float = 8.0
    shift: float = 0.0


class Stretched(ProgenyMean):
    """Progeny means halve additive effects, so a stretch of about 2 is best."""

    settings_class = StretchedSettings
    space: ClassVar = {"stretch": Range(0.0, 8.0)}

    def predict(self, records, environments):
        mean = self.state["overall"]
        spread = super().predict(records, environments) - mean
        return mean + self.settings.stretch * spread + self.settings.shift


@pytest.fixture
def stretched(monkeypatch):
    monkeypatch.setitem(MODELS, "stretched", ("search_support:Stretched",))
