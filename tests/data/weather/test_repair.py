import numpy as np
import pandas as pd
import pytest

from phenoray.data.weather.repair import find_faults, impute


@pytest.fixture(scope="module")
def station(shared_formats):
    table = pd.read_csv(shared_formats / "champaign-2016-hourly.csv")
    return table.rename(columns=str.lower)[["temp", "rh", "windspeed"]].to_numpy()


def one_run(values):
    return np.zeros(len(values), dtype=np.intp)


def test_spikes_are_faults_and_a_front_is_not():
    hours = np.arange(240)
    temperature_c = 20 + 8 * np.sin(hours * np.pi / 12) - 15 * (hours > 100)
    temperature_c[[30, 170, 171]] += [15, -25, -25]

    assert find_faults(temperature_c, one_run(hours), 8.0).nonzero()[0].tolist() == [30, 170, 171]


def test_a_real_summer_has_no_faults(station):
    assert not find_faults(station[:, 0], one_run(station), 8.0).any()


@pytest.mark.parametrize(("hours", "most_error_c"), [(1, 0.8), (12, 2.0), (72, 3.5)])
def test_filled_temperatures_are_near_the_real_ones(station, hours, most_error_c):
    hidden = (np.arange(len(station)) + 150) % 229 < hours

    filled = impute(np.where(hidden[:, None], np.nan, station), one_run(station), 24, [2, 1, 0.5])

    np.testing.assert_array_equal(filled[~hidden], station[~hidden])
    error_c = np.sqrt(np.mean((filled - station)[hidden, 0] ** 2))
    assert error_c < most_error_c


def test_nothing_is_borrowed_from_another_place_or_put_in_a_long_gap():
    values = np.repeat([10.0, 30.0], 60)
    values[[59, *range(80, 95)]] = np.nan

    filled = impute(values[:, None], np.repeat([0, 1], 60), 1, [2.0])[:, 0]

    assert filled[59] == 10
    assert np.isnan(filled[80:95]).all()
