from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

import phenoray
from decisions import CROSS, crop_run, without_figures  # noqa: F401
from phenoray.data.dataset import Environments
from phenoray.data.season_weather import season_weather
from phenoray.models.executor import SerialExecutor
from phenoray.models.predictor import Predictor
from phenoray.selection.replay import Replay, Scenario
from programmes import small_programme

MAY = date(2031, 5, 20)


@pytest.fixture(scope="module")
def predictor(crop_run):  # noqa: F811
    return Predictor.load(crop_run)


@pytest.fixture
def outlook(crop_run, tmp_path):  # noqa: F811
    def result(**settings):
        settings = {"cross": CROSS, "site": "SIM-1", "planting_date": MAY} | settings
        return phenoray.outlook(crop_run, out=tmp_path / "next", overwrite=True, **settings)

    return result


def weather_of(replay):
    environments = replay.environments
    return season_weather(environments, list(environments.table.index), open_season_days=1)


def test_a_replay_has_each_past_years_own_weather_however_that_is_keyed(predictor):
    trials = predictor.data.environments
    by_trial = trials.weather.assign(site=lambda w: w["site"] + "_" + w["time"].dt.year.astype(str))
    by_trial = replace(trials, weather=by_trial.rename(columns={"site": "environment"}))

    replays = [Replay(predictor, each, ["SIM-2"], Scenario(MAY)) for each in (None, by_trial)]

    noon = trials.weather.set_index(["site", "time"])["temperature_c"]
    expected = [noon["SIM-2", pd.Timestamp(year, 5, 21, 12)] for year in (2015, 2016, 2017)]
    for replay in replays:
        np.testing.assert_allclose(weather_of(replay).temperature_c[:, 1, 12], expected, rtol=1e-6)
        assert replay.environments.table["year"].isna().all()


def test_warmth_and_drought_change_the_weather_by_what_was_asked(predictor):
    usual, changed = (
        weather_of(Replay(predictor, None, ["SIM-1"], scenario))
        for scenario in (Scenario(), Scenario(warmer_c=2, drier_pct=25))
    )

    np.testing.assert_allclose(changed.temperature_c, usual.temperature_c + 2, atol=1e-4)
    np.testing.assert_allclose(changed.rain_mm, 0.75 * usual.rain_mm, atol=1e-4)
    assert changed.soil_wetness.mean() < 0.8 * usual.soil_wetness.mean()


def test_a_year_with_a_hole_in_its_weather_is_not_replayed(predictor):
    trials = predictor.data.environments
    holed = trials.weather[~trials.weather["time"].between("2016-07-01", "2016-07-30")]
    replay = Replay(predictor, Environments(trials.table, holed), ["SIM-1"], Scenario())
    assert replay.environments.table["weather_year"].tolist() == [2015, 2017]


def test_the_outlook_sums_up_its_years_and_flags_unseen_weather(outlook):
    result = outlook(warmer_c=7, check="SIM-F002 x SIM-M001", trait="yield_mg_ha")

    table = result.table().query("genotype == @CROSS").set_index("scenario")
    years = result.table("years.csv").query("genotype == @CROSS").groupby("scenario")["predicted"]
    usual, hot = "planted 20 May", "planted 20 May, +7 °C"
    assert list(table.index) == [usual, hot]
    np.testing.assert_allclose(table["predicted"], years.mean()[table.index])
    np.testing.assert_allclose(table["bad_year"], years.min()[table.index])
    assert (table["lower"] < table["bad_year"]).all()
    assert ((table["beats_check_pct"] > 50) == (table["margin"] > 0)).all()
    assert table.loc[hot, "years_outside_training"] == 3
    seasons = result.table("seasons.csv").set_index("scenario")
    assert seasons.loc[hot, "outside_training"].str.contains("mean_temperature_c").all()


def test_a_new_site_needs_only_its_place_and_its_weather(outlook):
    weather = small_programme()[0].tables["weather"].query("site == 'SIM-2'").assign(site="Farm")
    place = pd.DataFrame({"environment": ["next"], "site": "Farm", "latitude": 42.0})

    table = outlook(site="Farm", history={"environments": place, "weather": weather}).table()

    assert table[["site", "years"]].drop_duplicates().to_numpy().tolist() == [["Farm", 3]]


def test_select_optimises_the_bad_year_that_the_outlook_gives(crop_run, outlook, tmp_path):  # noqa: F811
    season = {"site": "SIM-1", "planting_date": MAY, "trait": "yield_mg_ha"}
    limits = {"n": 12, "type": "forage", "max_per_parent": 12}
    safe, bold = (
        phenoray.select(crop_run, score=score, out=tmp_path / score, **season, **limits)
        for score in ("bad-year", "predicted")
    )

    plan = safe.table()
    assert plan["bad_year"].is_monotonic_decreasing
    assert plan["bad_year"].sum() >= bold.table()["bad_year"].sum() - 1e-6
    assert plan["predicted"].sum() <= bold.table()["predicted"].sum() + 1e-6
    again = plan.merge(outlook(cross=[], plan=safe).table(), on=["female", "male"])
    assert len(again) == 12
    for column in ("bad_year", "lower", "upper", "beats_check_pct"):
        np.testing.assert_allclose(again[f"{column}_x"], again[f"{column}_y"], rtol=1e-4)


def test_a_model_that_ignores_the_weather_promises_nothing(predictor):
    blind = Predictor.fit("progeny-mean", predictor.data, SerialExecutor(), traits=["height_cm"])
    with pytest.raises(phenoray.InputError, match="predicts the same in any weather"):
        Replay(blind, None, [], Scenario()).require_response(blind)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"site": "SIM1"}, "no site 'SIM1'. Did you mean"),
        ({"planting_date": "2031-12-01"}, "fewer than 2 years of weather"),
        ({"cross": []}, "with `--plan` or `--cross`"),
        ({"cross": "SIM-F001"}, "is a parent"),
        ({"trait": "height_cm"}, "Say what is better"),
    ],
)
def test_a_mistake_is_explained(outlook, settings, message):
    with pytest.raises(phenoray.InputError, match=message):
        outlook(**settings)
