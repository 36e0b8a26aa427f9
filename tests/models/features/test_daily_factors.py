import numpy as np
import pandas as pd
import pytest

from phenoray.data.folder import read_environments
from phenoray.models.features.weather import FACTORS, daily_factors, missing_weather

PLACES = pd.DataFrame(
    {"environment": ["E"], "site": ["Ames"], "latitude": [42.0], "planting_date": ["2020-06-21"]}
)


def factors_of(weather, names=("E",)):
    environments = read_environments({"environments": PLACES, "weather": weather})
    return daily_factors(environments, names, range(-2, 3))


def test_what_was_not_measured_is_masked_and_reported():
    dates = ["2020-06-21", "2020-06-23", "2020-06-24"]
    weather = pd.DataFrame(
        {"environment": "E", "date": dates, "tmin_c": 10, "tmax_c": [20, 22, 23]}
    )

    factors = factors_of(weather, ["E", "unknown"])

    np.testing.assert_array_equal(factors[0, 2], [np.nan, np.nan, 20, np.nan, 22])
    assert factors[0, 0] == pytest.approx(15.07, abs=0.02)  # FAO-56 equation 34
    assert np.isnan(factors[1]).all()
    report = missing_weather(factors[:1], ["E"], range(-2, 3)).set_index("factor")
    assert list(report.index) == FACTORS[1:]
    assert list(report.loc["tmax_c", ["days", "first_day", "last_day"]]) == [3, -2, 1]


def test_hours_of_a_site_become_days():
    times = pd.date_range("2020-06-19", periods=4 * 24 + 6, freq="h")
    temperature_c = 20 - 5 * np.cos(times.hour * np.pi / 12)
    weather = pd.DataFrame(
        {"site": "Ames", "time": times, "temperature_c": temperature_c, "rain_mm": 0.5}
    )

    factors = factors_of(weather)[0]

    np.testing.assert_allclose(factors[1:4, :4].T, [[15, 25, 12]] * 4, atol=1e-4)
    assert np.isnan(factors[1:, 4]).all()  # six hours are not a day
