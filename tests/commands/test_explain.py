from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import phenoray
from decisions import CROSS, crop_run, without_figures  # noqa: F401
from phenoray.analysis.plots import Plots
from phenoray.analysis.stress import daily_costs
from phenoray.analysis.trenotypes import pinned_down
from phenoray.models.predictor import Predictor

TRIAL = "SIM-1_2016"


@pytest.fixture(scope="module")
def predictor(crop_run):  # noqa: F811
    return Predictor.load(crop_run)


@pytest.fixture(scope="module")
def grain(predictor):
    trials = predictor.data.trials
    return trials.loc[trials["type"] == "grain", ["genotype", "female", "male", "type"]].iloc[0]


def test_curves_end_at_the_prediction_and_hours_meet_days(crop_run, tmp_path):  # noqa: F811
    result = phenoray.explain(crop_run, cross=CROSS, target=TRIAL, hourly=True, out=tmp_path / "x")

    traits, days, hours = map(result.table, ["traits.csv", "days.csv", "hours.csv"])
    height = traits.set_index("trait").loc["height_cm"]
    assert days["height_cm"].iloc[-1] == pytest.approx(height["value"], rel=1e-4)
    for name in ("height_cm", "biomass_dry_mg_ha"):
        np.testing.assert_allclose(hours[name][23::24], days[name], rtol=1e-4)
    table = result.table("trenotypes.csv").set_index("trenotype")
    assert table.loc["extinction", "pinned_down"] == "same for all"
    light = table.loc["radiation_use_g_mj"]
    assert np.sign(light["effect"]) == np.sign(light["value"] - light["population"])


def test_under_additive_genetics_the_parents_explain_all(hybrid_run, tmp_path):
    result = phenoray.explain(hybrid_run, cross="003 x =M1", out=tmp_path / "why")

    row = result.table("traits.csv").iloc[0]
    assert row["from_female"] + row["from_male"] == pytest.approx(row["value"] - row["population"])
    assert abs(row["from_female"]) > 0.01
    assert "need a crop model" in (tmp_path / "why/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("stress", "column", "value"),
    [
        ("heat", "temperature_c", 44.0),
        ("wind", "wind_m_s", 16.0),
        ("drought", "soil_moisture_pct", 1.0),
    ],
)
def test_a_planted_bad_day_is_the_costliest(predictor, grain, stress, column, value):
    environments = predictor.data.environments
    weather = environments.weather.copy()
    start = environments.table.at[TRIAL, "planting_date"] + pd.Timedelta(days=69)
    weather.loc[weather["time"].dt.normalize() == start, column] = value
    plots = Plots.of(predictor.model, grain, replace(environments, weather=weather), [TRIAL])

    costs = daily_costs(plots, "yield_mg_ha").loc[0]

    assert costs[stress].idxmax() == 70


def test_the_days_of_wind_add_up_to_what_a_calm_season_gains(predictor, grain):
    environments, record = (
        predictor.data.environments,
        pd.DataFrame([grain]).assign(environment=TRIAL),
    )
    calm = replace(environments, weather=environments.weather.assign(wind_m_s=0.0))
    gain = np.subtract(
        *(predictor.model.predict(record, each)["yield_mg_ha"][0] for each in (calm, environments))
    )

    costs = daily_costs(Plots.of(predictor.model, grain, environments, [TRIAL]), "yield_mg_ha")

    assert costs["wind"].sum() == pytest.approx(gain, abs=1e-4)
    assert gain > 0


def test_a_trenotype_is_pinned_down_only_by_a_trait_that_it_moves(predictor, grain):
    data = predictor.data
    unmeasured = replace(data, trials=data.trials.assign(lodging_pct=np.nan))

    known, without = (pinned_down(predictor.model, each, grain) for each in (data, unmeasured))

    assert without.loc["stem_strength", "known_pct"] < known.loc["stem_strength", "known_pct"] / 2
    assert known.loc["dry_down_per_mm", "pinned_down"] == "no"  # moisture is not in the trials
