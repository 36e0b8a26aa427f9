import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from phenoray.data.dataset import RECORD_COLUMNS
from phenoray.data.folder import dataset_from_frames, read_dataset
from phenoray.models.executor import SerialExecutor
from phenoray.models.factory import new_model
from phenoray.models.interface import rehearse
from phenoray.models.predictor import Predictor
from phenoray.models.registry import MODELS
from table_support import planted_table, trials_of, two_parts

NAMES = ["additive", "finlay-wilkinson", "ammi", "factor-analytic", "bicluster"]


def fitted(name, trials, **settings):
    data = dataset_from_frames(trials=trials)
    model = new_model(name, data, [], settings, seed=0)
    model.fit(data, SerialExecutor())

    def ask(**columns):
        records = pd.DataFrame(columns).reindex(columns=RECORD_COLUMNS, fill_value="")
        return model.predict(records, data.environments)["score"], model.fallbacks(records)

    return ask


def held_out_rmse(name, data, trait):
    folds, errors = data.folds["records"].to_numpy(), []
    model = new_model(name, data, [trait], {}, seed=0)
    for fold in np.unique(folds):
        predicted = rehearse((model, data), folds == fold)[trait].to_numpy()
        errors.append(predicted - data.plot_means[trait].to_numpy()[folds == fold])
    return np.sqrt(np.mean(np.concatenate(errors) ** 2))


@pytest.mark.parametrize(
    ("folder", "trait", "bicluster", "factor_analytic"),
    [
        ("sorghum-flowering", "flowering_gdd_f", 142.1, 124.2),
        ("maize-drought", "yield_mg_ha", 0.783, 0.755 * 1.01),
        ("rice-flowering", "flowering_days", 3.38, 2.64 * 1.01),
        ("wheat-california", "yield", 772.2, 759.0 * 0.97),
        ("soybean-nam", "yield_kg_ha", 638.0, 622.7),
    ],
)
def test_real_tables_are_predicted_as_well_as_plain_versions_do(
    shared_data, folder, trait, bicluster, factor_analytic
):
    data = read_dataset(shared_data / folder)

    assert held_out_rmse("bicluster", data, trait) <= bicluster
    assert held_out_rmse("factor-analytic", data, trait) <= factor_analytic


@pytest.mark.parametrize("name", NAMES[1:])
def test_crossing_slopes_are_recovered(name):
    random = np.random.default_rng(0)
    truth = 10 + np.outer(random.choice([0.5, 1.5], 80), np.linspace(-4, 4, 10))
    hidden = random.random(truth.shape) < 0.25
    ask = fitted(name, trials_of(np.where(hidden, np.nan, random.normal(truth, 0.1))))
    wanted = trials_of(np.where(hidden, truth, np.nan))

    predicted, _ = ask(environment=wanted["environment"], genotype=wanted["genotype"])

    assert np.sqrt(np.mean((predicted - wanted["score"]) ** 2)) < 0.15  # additive leaves 1.4


@pytest.mark.parametrize("name", NAMES)
def test_new_names_fall_back_and_types_stay_apart(name):
    grain = trials_of(planted_table()).assign(type="grain")
    forage = grain.assign(
        type="forage", genotype="F" + grain["genotype"], score=grain["score"] + 80
    )
    ask = fitted(name, pd.concat([grain, forage]))

    predicted, flagged = ask(
        environment=["E00", "E00", "new", "new", "new"],
        genotype=["G000", "new", "G000", "new", "new"],
        type=["grain"] * 4 + ["forage"],
    )

    np.testing.assert_allclose(predicted, [20, 20, 20, 20, 100], atol=5)
    assert flagged.tolist() == [False, True, True, True, True]


def test_an_untested_cross_takes_after_its_parents():
    rows = [
        (f"E{place}", f"F{female}", f"M{male}", place + female + 2.0 * male)
        for place, female, male in np.ndindex(3, 6, 4)
        if (female, male) != (5, 3)
    ]
    ask = fitted("additive", pd.DataFrame(rows, columns=["environment", "female", "male", "score"]))

    predicted, _ = ask(environment=["E1"], genotype=["F5 × M3"], female=["F5"], male=["M3"])

    assert predicted[0] == pytest.approx(12, abs=0.1)


def test_a_cell_whose_block_has_no_data_gets_the_additive_value():
    table = planted_table(missing=0.0)
    table[0, 1:] = np.nan  # nothing is known of this genotype in the odd environments
    records = {"environment": ["E01", "E01"], "genotype": ["G000", "G001"]}

    predicted, flagged = fitted("bicluster", trials_of(table), restarts=1)(**records)

    additive, _ = fitted("additive", trials_of(table))(**records)
    assert flagged.tolist() == [True, False]
    assert predicted[0] == additive[0]
    assert predicted[1] != additive[1]


@pytest.mark.parametrize("name", NAMES)
def test_a_cell_between_disconnected_parts_is_flagged(name):
    ask = fitted(name, trials_of(two_parts()))

    _, flagged = ask(environment=["E09", "E00"], genotype=["G000", "G000"])

    assert flagged.tolist() == [True, False]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "table",
    [
        np.full((6, 4), 3.0),
        np.zeros((6, 4)),
        np.add.outer(np.arange(6.0), np.arange(4.0)),
        np.add.outer(np.zeros(6), np.arange(4.0)),
        np.array([[1.0, 2.0], [2.0, 1.0]]),
        np.array([[1.0, np.nan], [np.nan, 2.0]]),
        two_parts(),
    ],
    ids=["constant", "zero", "additive", "alike", "2x2", "no overlap", "two parts"],
)
def test_odd_tables_give_values_within_reach(name, table):
    predicted, _ = fitted(name, trials_of(table))(
        environment=["E00", "E09", "new"], genotype=["G000", "G000", "new"]
    )

    reach = np.nanmax(table) - np.nanmin(table) + 1e-9
    assert (np.abs(predicted - np.nanmean(table)) <= reach).all()


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_fit_predicts_the_same(name, tmp_path):
    data = dataset_from_frames(trials=trials_of(planted_table(rows=20, columns=6)))
    predictor = Predictor.fit(name, data, SerialExecutor())
    predictor.save(tmp_path)
    records = data.trials.head(3).assign(environment=["E00", "E01", "new"])

    pd.testing.assert_frame_equal(
        Predictor.load(tmp_path).predict(records), predictor.predict(records)
    )


def test_table_models_do_without_torch():
    modules = ", ".join(MODELS[name][0].partition(":")[0] for name in NAMES)
    script = f"import sys, {modules}; sys.exit('torch' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
