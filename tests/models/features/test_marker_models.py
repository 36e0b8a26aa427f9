from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from phenoray.data.dataset import RECORD_COLUMNS
from phenoray.errors import InputError
from phenoray.genetics import selection
from phenoray.models.executor import SerialExecutor
from phenoray.models.factory import new_model, restore_model
from phenoray.models.storage import load_state, save_state
from planted import PLANTED_MARKER, TRAIT, planted_trials

BRIEF = {"forest": {"trees": 30}, "cnn": {"epochs": 12}}
DATA = planted_trials()


def fitted(name, data, **settings):
    model = new_model(name, data, [TRAIT], BRIEF[name] | settings, seed=0)
    model.fit(data, SerialExecutor())
    return model


@pytest.fixture(scope="module", params=BRIEF)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    return fitted(name, DATA.subset(~DATA.trials["genotype"].str.endswith("0").to_numpy()))


def test_new_lines_are_predicted_from_their_markers(model):
    new = DATA.trials[DATA.trials["genotype"].str.endswith("0")]

    predicted = model.predict(new[RECORD_COLUMNS], DATA.environments)[TRAIT]

    # Noise alone gives 1, and ignoring the marker 3.2.
    assert np.sqrt(np.mean((predicted.to_numpy() - new[TRAIT]) ** 2)) < 2.5


def test_crosses_and_strangers_get_finite_predictions(model):
    early, late = (DATA.markers.lines[DATA.markers.dosage[:, 7] == call] for call in (0, 2))
    crosses = [(f"{a} × {b}", a, b) for a, b in (early[:2], late[:2], (early[0], "new"))]
    rows = [(place, *cross, "") for place in ("E0", "elsewhere") for cross in crosses]
    records = pd.DataFrame(rows, columns=RECORD_COLUMNS).astype("category")

    predicted = model.predict(records, DATA.environments)[TRAIT]

    assert np.isfinite(predicted).all()
    assert predicted[1] - predicted[0] > 3
    assert list(model.fallbacks(records)) == [False, False, True] * 2
    assert model.predict(records[:0], DATA.environments).shape == (0, 1)


def test_a_saved_model_predicts_the_same(name, model, tmp_path):
    save_state(model.saved(), tmp_path / "model")

    loaded = restore_model(name, load_state(tmp_path / "model"))

    pd.testing.assert_frame_equal(
        *(each.predict(DATA.trials[RECORD_COLUMNS], DATA.environments) for each in (model, loaded))
    )


@pytest.mark.parametrize("records", [1, 3])
def test_a_few_equal_records_give_their_value(name, records):
    data = DATA.subset(np.arange(len(DATA.trials)) < records)
    data = replace(data, trials=data.trials.assign(**{TRAIT: 60.0}))

    model = fitted(name, data, least_markers=6)

    np.testing.assert_allclose(model.predict(DATA.trials, DATA.environments), 60, rtol=1e-6)


def test_markers_of_other_lines_are_refused(name):
    data = replace(DATA, markers=replace(DATA.markers, lines="other " + DATA.markers.lines))

    with pytest.raises(InputError, match="markers"):
        fitted(name, data)


def test_both_models_share_one_selection_per_training_set(monkeypatch):
    sizes, select = [], selection.select_quickly
    monkeypatch.setattr(
        selection,
        "select_quickly",
        lambda panel, seed: sizes.append(len(panel.genotypes)) or select(panel, seed),
    )
    data = planted_trials(seed=11)
    kept = ~data.trials["genotype"].str.endswith("0").to_numpy()

    models = [
        fitted(name, data.subset(kept), least_markers=0, marker_set="cross") for name in BRIEF
    ]
    fitted("forest", data, least_markers=0)

    assert sizes == [72, 80]
    for model in models:
        assert list(model.tables()["selected_markers"]["marker"]) == [PLANTED_MARKER]
