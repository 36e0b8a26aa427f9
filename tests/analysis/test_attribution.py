import pytest

from phenoray.analysis.attribution import METHODS, Attributions, randomised
from phenoray.models.cnn import model as cnn_model
from phenoray.models.executor import SerialExecutor
from phenoray.models.factory import new_model
from planted import DEVICES, PLANTED_DAY, PLANTED_FACTOR, PLANTED_MARKER, TRAIT, planted_trials


def planted_scores(table, method):
    """How far the planted marker and day stand above the other pixels, in standard deviations."""
    marker = table["feature"] == PLANTED_MARKER
    day = (table["feature"] == PLANTED_FACTOR) & (table["day"] == PLANTED_DAY)
    others = table.loc[~marker & ~day, method]
    return (table.loc[marker | day, method] - others.mean()) / (others.std() + 1e-9)


@pytest.mark.parametrize("device", DEVICES)
def test_maps_point_at_the_planted_causes_and_lose_them_with_the_weights(device, monkeypatch):
    monkeypatch.setattr(cnn_model, "default_device", lambda: device)
    data = planted_trials(environments=300, records=1200)
    model = new_model("cnn", data, [TRAIT], {"epochs": 20}, seed=0)
    model.fit(data, SerialExecutor())
    arguments = (model, TRAIT, data.trials[::4], data.environments)

    table = Attributions.of(*arguments).table()
    shuffled = Attributions.of(*arguments, randomised(model.network(TRAIT), seed=1)).table()

    for method in METHODS:
        best = table.sort_values(f"{method}_rank").groupby("kind").first()
        assert best.loc["marker", "feature"] == PLANTED_MARKER
        assert list(best.loc["weather", ["feature", "day"]]) == [PLANTED_FACTOR, PLANTED_DAY]
        assert planted_scores(shuffled, method).max() < 3
        assert table.loc[table["feature"] == "humidity_pct", method].isna().all()
