"""The models by name. Each is imported only when it is asked for."""

import pkgutil
from typing import TYPE_CHECKING, Any

from phenoray.errors import InputError

if TYPE_CHECKING:
    from phenoray.models.interface import Model

MODELS = {
    "ensemble": "phenoray.models.ensemble.model:Ensemble",
    "bistage": "phenoray.models.bistage.model:Bistage",
    "cnn": "phenoray.models.cnn.model:Cnn",
    "forest": "phenoray.models.forest:Forest",
    "mixed": "phenoray.models.mixed.model:Mixed",
    "reaction-norm": "phenoray.models.mixed.model:ReactionNorm",
    "progeny-mean": "phenoray.models.progeny_mean:ProgenyMean",
    "bicluster": "phenoray.models.bicluster.model:Bicluster",
    "additive": "phenoray.models.tables.model:Additive",
    "finlay-wilkinson": "phenoray.models.tables.finlay_wilkinson:FinlayWilkinson",
    "ammi": "phenoray.models.tables.factors:Ammi",
    "factor-analytic": "phenoray.models.tables.factors:FactorAnalytic",
}
DEFAULT_MODEL = "ensemble"


def model_class(name: str) -> "type[Model[Any]]":
    if name not in MODELS:
        raise InputError(f"There is no model '{name}'. Choose from: {', '.join(MODELS)}.")
    found: type[Model[Any]] = pkgutil.resolve_name(MODELS[name])
    return found
