from types import SimpleNamespace

import numpy as np
import pytest
import torch

import crop_oracle
from crop_support import CLIMATES, SORGHUM, fields, plants, seasons, weather
from phenoray.crop.day import Weather, at_planting
from phenoray.crop.fields import FIELD_FACTORS, Fields
from phenoray.crop.hours import hourly_curves
from phenoray.crop.phenotypes import MEASURED, OUTPUTS
from phenoray.crop.preset import crop_names, load_crop
from phenoray.crop.season import Plants, Seasons
from phenoray.crop.trenotypes import TRENOTYPES

TYPES = list(SORGHUM.types)


def last_day(curves, outputs):
    return torch.stack([getattr(curves.phenotypes, name)[-1] for name in outputs])


@pytest.mark.parametrize("climate", CLIMATES)
@pytest.mark.parametrize("crop_name", ["sorghum", "maize"])
def test_fast_model_matches_the_hourly_oracle(crop_name, climate):
    crop, season_weather = load_crop(crop_name), weather(**CLIMATES[climate])
    types = list(crop.types)
    grown = plants(types, crop, scatter=0.8)
    management = {"plants_m2": 9.0, "irrigated": climate == "heat", "soil_water_capacity_mm": 160}

    fast = seasons(fields(season_weather, crop, **management), len(types)).grow(grown, OUTPUTS)

    for number, name in enumerate(types):
        trenotypes = dict(zip(TRENOTYPES, grown.trenotypes[number].tolist(), strict=True))
        plant = SimpleNamespace(**trenotypes, **management)
        slow = crop_oracle.grow(season_weather, plant, crop, crop.types[name].product)
        actual = dict(zip(OUTPUTS, fast[:, number].tolist(), strict=True))
        assert actual == pytest.approx(slow, rel=0.01, abs=1e-3)


@pytest.mark.parametrize("climate", CLIMATES)
@pytest.mark.parametrize("irrigated", [0, 1])
def test_water_and_carbon_balance_every_day(climate, irrigated):
    field = fields(weather(**CLIMATES[climate]), irrigated=irrigated).to(torch.float64)
    grown = plants(TYPES, scatter=0.8)

    curves = seasons(field, 4).curves(Plants(grown.trenotypes.double(), grown.products))

    state, flows, start = curves.phenotypes.state, curves.flows, at_planting(curves.plant)
    infiltration_mm = field.tables[0, :, [Weather._fields.index("infiltration_mm")]]
    gained_mm = infiltration_mm + flows.irrigation_mm + flows.measured_correction_mm
    lost_mm = flows.transpiration_mm + flows.evaporation_mm + flows.drainage_mm
    change_mm = state.soil_water_mm.diff(dim=0, prepend=start.soil_water_mm[None])
    torch.testing.assert_close(change_mm, gained_mm - lost_mm, rtol=0, atol=1e-9)
    organs = torch.stack([state.leaf_g_m2, state.stem_g_m2, state.root_g_m2, state.grain_g_m2])
    change_g_m2 = organs.sum(0).diff(dim=0, prepend=start.leaf_g_m2[None])
    net_g_m2 = flows.photosynthesis_g_m2 - flows.respiration_g_m2
    torch.testing.assert_close(change_g_m2, net_g_m2, rtol=0, atol=1e-9)
    assert organs.min() >= 0
    assert state.soil_water_mm.min() >= 0


def test_gradients_match_finite_differences():
    field = fields(weather(days=90, mean_c=29, rain_mm=2.0, day_length_h=13.0)).to(torch.float64)
    grown = plants(["grain", "forage"], scatter=0.3)

    def outputs(log_trenotypes):
        curves = seasons(field, 2).curves(Plants(log_trenotypes.exp(), grown.products))
        return last_day(curves, MEASURED)

    start = grown.trenotypes.double().log().requires_grad_()
    assert torch.autograd.gradcheck(outputs, start, eps=1e-7, fast_mode=True)


@pytest.mark.parametrize("climate", ["drought", "flood", "cold"])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_fused_loops_give_the_values_and_gradients_of_autograd(climate, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    field, grown = fields(weather(**CLIMATES[climate])), plants(TYPES * 10, scatter=0.8)
    days = np.tile([150, 150, 90, 40, 150], 8)
    inputs = [grown.trenotypes.log(), torch.full((1, len(FIELD_FACTORS)), 0.05)]
    inputs = [each.requires_grad_() for each in inputs]

    def on(target):
        trenotypes, factors = (each.to(target) for each in inputs)
        return Plants(trenotypes.exp(), grown.products.to(target)), factors

    fused_plants, factors = on(device)
    fused = seasons(field.to(device), 40, days).grow(fused_plants, MEASURED, factors).cpu()
    plain = last_day(
        seasons(field.to(torch.float64), 40, days).curves(*on(torch.float64)), MEASURED
    )

    torch.testing.assert_close(fused, plain.float(), rtol=1e-3, atol=1e-3)
    scale = plain.detach().mean(dim=1, keepdim=True) + 0.1
    slopes = [torch.autograd.grad((each / scale).sum(), inputs) for each in (fused, plain)]
    torch.testing.assert_close(*slopes, rtol=5e-3, atol=5e-3)


def test_seasons_keep_their_order_across_environments_and_days():
    mild, dry = fields(weather()), fields(weather(**CLIMATES["drought"]))
    both = Fields(
        torch.cat([mild.tables, dry.tables]), mild.management.repeat(2, 1), np.array([150, 120])
    )
    random = np.random.default_rng(0)
    genotype, environment = random.integers(4, size=300), random.integers(2, size=300)
    days = random.choice([60, 140, 999], 300)
    mixed = Seasons(both, genotype, environment, days)

    fused = mixed.grow(plants(TYPES), OUTPUTS)

    plain = last_day(mixed.curves(plants(TYPES)), OUTPUTS)
    torch.testing.assert_close(fused, plain, rtol=1e-3, atol=1e-3)


def test_hourly_curves_pass_through_the_daily_ones_and_rest_at_night():
    season_weather = weather()
    curves = seasons(fields(season_weather), 4).curves(plants(TYPES))

    hourly = hourly_curves(curves, season_weather, np.zeros(4, dtype=int), SORGHUM)

    for name, values in hourly.items():
        torch.testing.assert_close(values[23::24], getattr(curves.phenotypes, name))
    day_50 = hourly["biomass_dry_mg_ha"][50 * 24 : 51 * 24].diff(dim=0)
    assert (day_50[11] > 100 * day_50[1]).all()


@pytest.mark.parametrize("name", crop_names())
def test_every_preset_flowers_and_yields_in_a_kind_season(name):
    crop = load_crop(name)
    field = fields(weather(mean_c=26, day_length_h=12.5), crop, irrigated=1)

    flowering_days, grain = seasons(field, 1).grow(
        plants([""], crop), ["flowering_days", "grain_dry_mg_ha"]
    )

    assert 25 < flowering_days < 110
    assert 0.5 < grain < 16
