from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from phenoray.data.dataset import RECORD_COLUMNS
from phenoray.data.folder import dataset_from_frames
from phenoray.genetics.similarity import learn_weights
from phenoray.models.executor import SerialExecutor
from phenoray.models.factory import new_model
from planted import TRAIT, line_names, weather_tables, with_markers


def interacting_genes():
    """Two of 200 markers together delay flowering, and the more so the colder the season."""
    random = np.random.default_rng(0)
    places, weather = weather_tables(8, random)
    cold_c = np.linspace(0, 7, 8)
    weather[["tmin_c", "tmax_c"]] -= cold_c.repeat(len(weather) // 8)[:, None]
    dosage = 2 * random.integers(2, size=(150, 200))
    is_late = (dosage[:, 7] == 2) & (dosage[:, 90] == 0)
    value = 60 + 2 * cold_c[:, None] + np.outer(4 + 2 * cold_c, is_late)
    trials = pd.MultiIndex.from_product(
        [places["environment"], line_names(150)], names=["environment", "genotype"]
    ).to_frame(index=False)
    trials[TRAIT] = value.ravel() + random.normal(0, 1, value.size)
    return with_markers(dataset_from_frames(trials, places, weather), dosage)


DATA = interacting_genes()
NEW_LINE = DATA.trials["genotype"].str.endswith("0").to_numpy()
NEW_TRIAL = (DATA.trials["environment"] == "E6").to_numpy()


def fitted(name, data):
    model = new_model(name, data, [TRAIT], {}, seed=0)
    model.fit(data.subset(~NEW_LINE & ~NEW_TRIAL), SerialExecutor())
    return model


@pytest.mark.parametrize(
    "new",
    [NEW_LINE & ~NEW_TRIAL, ~NEW_LINE & NEW_TRIAL, NEW_LINE & NEW_TRIAL],
    ids=["lines", "trial", "both"],
)
def test_markers_and_weather_carry_the_table_beyond_its_edges(new):
    records = DATA.trials[new]

    def error(name):
        predicted = fitted(name, DATA).predict(records[RECORD_COLUMNS], DATA.environments)[TRAIT]
        return np.sqrt(np.mean((predicted.to_numpy() - records[TRAIT]) ** 2))

    assert error("kernel") < 2 < 4 < error("factor-analytic")  # noise alone gives 1


def test_without_markers_or_weather_a_record_gets_what_the_table_alone_gives():
    data = replace(DATA, environments=replace(DATA.environments, weather=None))
    rows = [("E0", "stranger"), ("E6", "L1"), ("E0", "L10")]
    records = pd.DataFrame([(*row, "", "", "") for row in rows], columns=RECORD_COLUMNS)
    kernel, table = fitted("kernel", data), fitted("factor-analytic", data)

    ours, plain = (model.predict(records[:2], data.environments) for model in (kernel, table))

    pd.testing.assert_frame_equal(ours, plain)
    assert kernel.fallbacks(records).tolist() == [True, True, False]


def test_the_weights_find_genes_that_have_no_effect_on_their_own():
    random = np.random.default_rng(1)
    dosages = random.choice([-1.0, 1.0], (200, 20))
    targets = dosages[:, [3]] * dosages[:, [11]] + random.normal(0, 0.3, (200, 1))

    weights, _ = learn_weights(dosages, targets)

    assert set(np.argsort(-weights)[:2]) == {3, 11}
