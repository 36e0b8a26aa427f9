import numpy as np
import pytest

from phenoray.data.weather import methods
from phenoray.data.weather.methods import Sun


def grid(*values):
    return np.array([values], dtype=np.float32)


def test_the_sun_matches_fao_56_examples_8_and_9():
    sun = Sun.at(grid(-20), grid(246))

    assert sun.extraterrestrial_mj_m2().item() == pytest.approx(32.2, abs=0.05)
    assert sun.hours_above(0).item() == pytest.approx(11.7, abs=0.05)


def test_civil_twilight_lengthens_midsummer_at_40_north():
    assert Sun.at(grid(40), grid(172)).hours_above(-6).item() == pytest.approx(16.1, abs=0.05)


def test_evapotranspiration_matches_fao_56_example_18():
    et_mm = methods.reference_et_mm(
        grid(12.3), grid(21.5), grid(22.07), grid(1.409), grid(2.078), Sun.at(grid(50.8), grid(187))
    )

    assert et_mm.item() == pytest.approx(3.88, abs=0.03)


@pytest.mark.parametrize("latitude", [-35, 0, 45, 80])
def test_hours_keep_the_days_extremes_totals_and_means(latitude):
    sun = Sun.at(grid(latitude), grid(*range(1, 366)))
    day = np.ones((1, 365), dtype=np.float32)

    temperature_c = methods.hourly_temperature_c(10 * day, 30 * day, sun)

    assert temperature_c.min() >= 10
    np.testing.assert_allclose(temperature_c.min(axis=2), 10, atol=1)
    np.testing.assert_allclose(temperature_c.max(axis=2), 30, atol=0.4)
    assert np.abs(np.diff(temperature_c.ravel())).max() < 8
    np.testing.assert_allclose(methods.hourly_radiation_mj_m2(20 * day, sun).sum(2), 20, rtol=1e-5)
    np.testing.assert_allclose(methods.hourly_wind_m_s(3 * day).mean(2), 3, rtol=1e-5)
