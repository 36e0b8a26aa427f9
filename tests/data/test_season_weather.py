import numpy as np
import pandas as pd
import pytest

from phenoray.data.folder import read_dataset, read_environments
from phenoray.data.season_weather import season_weather
from phenoray.errors import InputError


@pytest.fixture
def daily():
    warmth = np.sin(np.arange(150) / 9)
    dates = pd.date_range("2020-05-01", periods=150)
    return pd.DataFrame(
        {"site": "S", "date": dates, "tmin_c": 15 + warmth, "tmax_c": 28 + warmth, "rain_mm": 2.0}
    )


@pytest.fixture
def hourly():
    times = pd.date_range("2020-05-01", periods=150 * 24, freq="h")
    sun = np.sin((times.hour.to_numpy() - 6) * np.pi / 12)
    drying = 35 - np.arange(len(times)) / 200
    return pd.DataFrame(
        {
            "site": "S",
            "time": times,
            "temperature_c": 22 + 6 * sun,
            "humidity_pct": 60.0,
            "radiation_w_m2": 800 * sun.clip(0),
            "rain_mm": 0.0,
            "wind_m_s": 3.0,
            "evapotranspiration_mm": 0.2,
            "soil_temperature_30cm_c": 15.0,
            "soil_temperature_10cm_c": 19.0,
            "soil_moisture_30cm_pct": drying,
            "soil_moisture_60cm_pct": drying,
        }
    )


def read(weather, **changes):
    table = {"environment": ["E"], "site": "S", "latitude": 40, "planting_date": "2020-05-01"}
    table |= {"harvest_date": "2020-09-08", **changes}
    return read_environments({"environments": pd.DataFrame(table), "weather": weather})


def season(environments, names=("E",)):
    return season_weather(environments, names, open_season_days=200)


def counted(environments, words):
    return {note.column: note.count for note in environments.notes if words in note.message}


@pytest.mark.parametrize(
    "name",
    [
        "maize-hybrids-2014-2017",
        "mungbean-flowering",
        "rice-flowering",
        "sorghum-flowering",
        "sorghum-growth-mali",
    ],
)
def test_real_seasons_are_whole_and_have_no_sensor_faults(shared_data, name):
    data = read_dataset(shared_data / name)

    weather = season(data.environments, list(data.environments.table.index))

    assert not counted(data, "sensor faults")
    assert weather.days.min() > 100
    for field, values in vars(weather).items():
        assert field == "days" or values.dtype == np.float32
        assert field == "soil_wetness" or np.isfinite(values).all()
    assert 2 < weather.reference_et_mm.mean() < 6


def test_seasons_share_their_sites_weather_from_their_own_planting(daily):
    environments = read(daily, environment=["E", "F"], planting_date=["2020-05-01", "2020-05-11"])

    weather = season(environments, ["F", "E"])

    assert weather.days.tolist() == [120, 130]
    np.testing.assert_allclose(weather.temperature_c[0, 1:119], weather.temperature_c[1, 11:129])
    np.testing.assert_allclose(weather.temperature_c[1].max(1), daily["tmax_c"][:130], atol=0.2)
    assert np.isnan(weather.soil_wetness).all()


def test_temperatures_alone_in_fahrenheit_are_enough_and_no_drought(daily):
    given = daily[["site", "date"]].assign(
        tmin_f=daily["tmin_c"] * 1.8 + 32, tmax_f=daily["tmax_c"] * 1.8 + 32
    )
    environments = read(given, harvest_date=None)

    weather = season(environments)

    assert weather.days.tolist() == [150]
    np.testing.assert_allclose(
        weather.temperature_c[:, :129], season(read(daily)).temperature_c[:, :129], rtol=1e-6
    )
    assert (weather.soil_wetness == 1).all()
    assert weather.wind_m_s.mean() == pytest.approx(2)
    assert counted(environments, "well watered") == {"rain_mm": 150}


def test_hourly_measurements_and_their_storms_come_through(hourly):
    hourly.loc[1000, ["rain_mm", "wind_m_s"]] = 60.0, 28.0

    weather = season(read(hourly, field_capacity_pct=35, wilting_point_pct=15))

    given = hourly[: 130 * 24]
    np.testing.assert_allclose(weather.temperature_c.ravel(), given["temperature_c"], rtol=1e-6)
    np.testing.assert_allclose(weather.wind_m_s.ravel(), given["wind_m_s"])
    np.testing.assert_allclose(
        weather.radiation_mj_m2.ravel(), given["radiation_w_m2"] * 0.0036, atol=1e-6
    )
    assert weather.rain_mm[0, 41] == 60
    np.testing.assert_allclose(weather.reference_et_mm, 4.8, rtol=1e-6)
    np.testing.assert_allclose(weather.soil_temperature_c, 19)
    np.testing.assert_allclose(weather.soil_wetness[0, [0, 100]], [1.0, 0.4], atol=0.005)


def test_half_hours_make_the_same_season(hourly):
    halves = hourly.assign(evapotranspiration_mm=0.1)
    halves = pd.concat([halves, halves.assign(time=halves["time"] + pd.Timedelta(minutes=30))])

    for actual, expected in zip(
        vars(season(read(halves))).values(), vars(season(read(hourly))).values(), strict=True
    ):
        np.testing.assert_allclose(actual, expected, rtol=1e-6)


def test_every_repair_is_counted(hourly):
    broken = hourly.drop(index=range(500, 505))
    broken.loc[[100, 200, 300], "temperature_c"] = [50.0, -99.0, 80.0]

    environments = read(broken)

    for words in ("sensor faults", "mark such as", "impossible"):
        assert counted(environments, words) == {"temperature_c": 1}
    assert counted(environments, "gaps filled")["temperature_c"] == 8
    np.testing.assert_allclose(environments.weather["temperature_c"], hourly["temperature_c"])


def test_a_late_start_is_filled_and_swapped_extremes_are_put_right(daily):
    daily.loc[9, ["tmin_c", "tmax_c"]] = 20.0, 19.0

    environments = read(daily[2:])

    assert environments.weather.loc[9, ["tmin_c", "tmax_c"]].tolist() == [19, 20]
    assert counted(environments, "swapped") == {"tmax_c": 1}
    assert counted(environments, "gaps filled") == {"tmin_c": 2, "tmax_c": 2, "rain_mm": 2}


@pytest.mark.parametrize("harvest_date", ["2020-09-08", None])
def test_a_long_gap_is_an_error_when_the_season_is_needed(daily, harvest_date):
    environments = read(daily.drop(index=range(61, 92)), harvest_date=harvest_date)

    with pytest.raises(InputError, match=r"'E' lacks temperatures on 31 .*07-01 to 2020-07-31"):
        season(environments)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda days: days[:100], "2020-08-09 to 2020-09-07"),
        (lambda days: days[days.index % 3 != 1], "at most 20%"),
        (lambda days: days.assign(rain_mm=days["rain_mm"][::4]), "0 for a dry day"),
        (lambda days: days.assign(site="other"), "130 of the 130 days"),
        (lambda days: days.assign(rain_mm=days["rain_mm"][:60]), "lacks rain on 70"),
        (lambda days: days.assign(tmax_c=days["tmax_c"] + 55), "row 2, column 'tmax_c'.*tmax_f"),
        (lambda days: days.rename(columns={"rain_mm": "rain"}), "'rain': its unit is not known"),
        (lambda days: pd.concat([days, days[:1].assign(tmin_c=3)]), "row 152.*other weather"),
    ],
)
def test_unusable_weather_is_refused(daily, spoil, message):
    with pytest.raises(InputError, match=message):
        season(read(spoil(daily)))
