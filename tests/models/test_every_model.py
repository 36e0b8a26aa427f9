"""What must hold for every registered model."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from phenoray.data.dataset import RECORD_COLUMNS, cross_names, record_keys
from phenoray.evaluation.schemes import Fold, training_part
from phenoray.models.executor import SerialExecutor
from phenoray.models.predictor import Predictor
from phenoray.models.registry import MODELS
from programmes import BRIEF_BISTAGE, small_programme

TRAITS = ["yield_mg_ha"]
BRIEF = {
    "bistage": BRIEF_BISTAGE | {"pretraining_steps": 5, "steps": 10, "finishing_steps": 3},
    "cnn": {"epochs": 2},
}
BRIEF["ensemble"] = {"options": dict(BRIEF)}

pytestmark = pytest.mark.parametrize("name", MODELS)


@cache
def study():
    """A data set with few markers, and a fold with new records, hybrids and an environment."""
    data = small_programme(markers=True)[1]
    markers = replace(
        data.markers, names=data.markers.names[::20], dosage=data.markers.dosage[:, ::20]
    )
    trials = data.trials
    test = (trials.index % 9 == 0) | (trials["environment"] == "SIM-2_2016")
    test = (test | trials["genotype"].isin(trials["genotype"][:8])).to_numpy()
    return replace(data, markers=replace(markers, positions=None)), Fold(1, ~test, test)


def fit(name, data):
    part = training_part(data, study()[1])
    return Predictor.fit(name, part, SerialExecutor(), traits=TRAITS, settings=BRIEF.get(name))


@cache
def fitted(name):
    data, fold = study()
    predictor = fit(name, data)
    return predictor, predictor.predict(data.trials[fold.test])


def test_a_refit_with_the_same_seed_is_the_same_whatever_the_held_out_records_hold(name):
    data, fold = study()

    def spoil(table, rows, columns):
        table = table.astype(dict.fromkeys(columns, float))
        table.loc[rows, columns] = table.loc[rows, columns].fillna(1) * 1.7 + 3
        return table

    samples = record_keys(data.growth).isin(record_keys(data.trials[fold.test]))
    spoilt = replace(
        data,
        trials=spoil(data.trials, fold.test, [*data.trial_traits, "plants_m2", "n_plots"]),
        plot_means=spoil(data.plot_means, fold.test, data.trial_traits),
        growth=spoil(data.growth, samples, ["height_cm", "leaf_stem_dry_mg_ha"]),
    )

    again = fit(name, spoilt).predict(spoilt.trials[fold.test])

    assert samples.any()
    pd.testing.assert_frame_equal(again, fitted(name)[1], check_exact=True)


def test_saving_and_loading_changes_no_prediction(name, tmp_path):
    (data, fold), (predictor, expected) = study(), fitted(name)
    predictor.save(tmp_path / "run")

    loaded = Predictor.load((tmp_path / "run").rename(tmp_path / "moved"))

    pd.testing.assert_frame_equal(loaded.predict(data.trials[fold.test]), expected)


def test_a_model_that_has_predicted_still_travels_to_workers(name):
    (data, fold), (predictor, expected) = study(), fitted(name)

    sent = pickle.loads(pickle.dumps(predictor))

    pd.testing.assert_frame_equal(sent.predict(data.trials[fold.test]), expected)


def test_a_prediction_does_not_depend_on_its_company(name):
    (data, fold), (predictor, expected) = study(), fitted(name)

    alone = predictor.predict(data.trials[fold.test][::-17])

    numbers = ["predicted", "lower", "upper"]
    np.testing.assert_allclose(alone[numbers], expected[numbers][::-17], rtol=1e-4, atol=1e-4)


def test_unknown_parents_are_flagged_and_alike_and_less_sure(name):
    predictor, _ = fitted(name)
    tested = predictor.data.trials[RECORD_COLUMNS].iloc[[0] * 3].reset_index(drop=True)
    records = tested.assign(male=[tested["male"][0], "SIM-M998", "stranger"])
    records["genotype"] = cross_names(records["female"], records["male"])

    table = predictor.predict(records)

    assert list(table["flag"] == "unknown parent") == [False, True, True]
    assert table["predicted"][1] == pytest.approx(table["predicted"][2])
    assert (table["lower"] >= 0).all()
    behind = predictor.held_out.iloc[[0] * 3].assign(
        environment="elsewhere",
        male_records=[50, 0, 50],
        environment_records=[50, 50, 0],
    )
    usual, new_parent, new_environment = predictor.intervals[TRAITS[0]].half_widths(behind)
    assert usual < min(new_parent, new_environment)
