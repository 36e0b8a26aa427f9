from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from phenoray.errors import InputError
from phenoray.models.ensemble.blend import CASES, LEVEL, blend, learn_weights
from phenoray.models.executor import SerialExecutor
from phenoray.models.predictor import Predictor
from programmes import small_programme


def test_one_member_gives_a_new_trial_its_level_and_another_its_ranking():
    random = np.random.default_rng(0)
    trial = np.arange(3000) // 100
    level, merit = random.normal(10, 3, 30)[trial], random.normal(size=3000)
    levels = pd.DataFrame({"weather": level + random.normal(0, 0.3, 30)[trial], "pedigree": 10.0})
    predicted = levels + np.column_stack([random.normal(size=3000), merit])
    held_out = pd.DataFrame({"observed": level + merit + random.normal(0, 0.3, 3000)})
    held_out = held_out.assign(case=2, trial=trial)

    weights = learn_weights(held_out, predicted, levels, list(levels), prior_records=30)

    assert weights.loc[LEVEL, "weather"] > 0.9
    assert weights.loc[CASES[2], "pedigree"] > 0.9
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    errors = blend(weights, held_out["case"].to_numpy(), predicted, levels) - held_out["observed"]
    assert errors.std() < 0.5


def test_without_a_crop_it_leaves_the_crop_model_out_and_says_so():
    data = replace(small_programme()[1], crop=None)

    model = Predictor.fit("ensemble", data, SerialExecutor(), traits=["height_cm"]).model

    assert model.crop_model() is None
    assert any("leaves out bistage, for want of a crop" in remark for remark in model.remarks())
    assert {"weights", "combining_abilities", "heritability"} <= set(model.tables())


def test_an_unknown_member_is_refused():
    with pytest.raises(InputError, match="'bistag' is not a member"):
        Predictor.fit(
            "ensemble", small_programme()[1], SerialExecutor(), settings={"without": "bistag"}
        )
