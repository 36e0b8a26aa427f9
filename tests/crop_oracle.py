"""The crop model once more: one plant, one hour at a time, in plain Python.

It shares no code with the product and builds no tables. Every response to temperature, light,
dryness and wind is taken at the plant's own trenotypes, hour by hour. The books close at midnight.
"""

import math
from types import SimpleNamespace

import numpy as np


def clip(value, low=0.0, high=1.0):
    return min(max(value, low), high)


def sum_hours(weather, day, plant, crop):
    sums = SimpleNamespace(thermal=0.0, light=0.0, thirst=0.0, warmth=0.0, heat=0.0, wind=0.003)
    top_c = crop.development_optimum_c - plant.base_temperature_c
    corners_c = [plant.base_temperature_c, crop.development_optimum_c, crop.development_maximum_c]
    for hour in range(24):
        air_c = float(weather.temperature_c[0, day, hour])
        sums.thermal += np.interp(air_c, corners_c, [0, top_c, 0]) / 24
        active = 0.5 * float(weather.radiation_mj_m2[0, day, hour])
        width_c = 14 if air_c > plant.optimum_temperature_c else 16
        light = (
            active * 4 / (3 + active) / (1 + ((air_c - plant.optimum_temperature_c) / width_c) ** 4)
        )
        sums.light += light
        sums.thirst += light * float(weather.vapour_deficit_kpa[0, day, hour])
        sums.warmth += 2 ** ((air_c - 25) / 10) / 24
        sums.heat += max(air_c - crop.heat_threshold_c, 0) / 24
        sums.wind += (max(float(weather.wind_m_s[0, day, hour]) - 3, 0) / 8) ** 4 / 24
    return sums


def grow(weather, plant, crop, product):
    capacity, density = plant.soil_water_capacity_mm, plant.plants_m2
    formed = green = 0.002 * density
    leaf = formed / plant.specific_leaf_area_m2_g
    stem = root = grain = frame = harm = hazard = drying = surface_mm = 0.0
    emergence = flowering = filled = vegetative_days = unripe_days = 0.0
    water = 0.9 * capacity
    full_area = plant.plant_leaf_area_m2 * density * 25 / (25 + density)

    def height_cm():
        half = plant.height_saturation_g_m2
        return plant.stem_height_cm * math.sqrt(frame / (frame + half) * (500 + half) / 500)

    for day in range(weather.days[0]):
        hours = sum_hours(weather, day, plant, crop)
        soil_c = float(weather.soil_temperature_c[0, day])
        emergence += max(soil_c - plant.base_temperature_c, 0) / plant.emergence_c_day
        emerged = clip(10 * (emergence - 1))
        thermal = emerged * max(hours.thermal, 0.5)
        long_h = max(float(weather.day_length_h[0, day]) - plant.critical_day_length_h, 0)
        pace = thermal / (plant.flowering_c_day + plant.photoperiod_delay_c_day_h * long_h)
        vegetative = 1.0 if flowering + pace < 1 else (1 - flowering) / pace
        flowering = 1.0 if vegetative < 1 else flowering + pace
        fill_pace = thermal / plant.grain_fill_c_day
        unripe = 1.0 if filled + fill_pace < 1 else (1 - filled) / fill_pace
        filled_today = min(fill_pace * (1 - vegetative), 1 - filled)
        filled += filled_today
        vegetative_days += vegetative
        unripe_days += unripe

        if not math.isnan(weather.soil_wetness[0, day]):
            water = float(weather.soil_wetness[0, day]) * capacity
        held, flood = min(water, capacity), max(water - capacity, 0)
        cover = 1 - math.exp(-plant.extinction * green)
        efficiency = plant.radiation_use_g_mj * cover * emerged * unripe
        efficiency /= 1 + plant.waterlogging_per_mm * flood
        demand = efficiency * hours.thirst / plant.transpiration_efficiency_pa
        supply = plant.water_uptake_per_day * held * (root + 5) / (root + 40)
        comfort = 1.0 if demand <= supply else supply / demand
        upkeep = plant.respiration_per_day * hours.warmth * (leaf + stem + root)
        growth = max(efficiency * hours.light * comfort - upkeep, 0)

        rain, reference_et = float(weather.rain_mm[0, day]), float(weather.reference_et_mm[0, day])
        surface_mm = 0.6 * surface_mm + rain
        water += plant.irrigated * max(0.6 * capacity - water, 0) + rain
        water -= (rain - 20) ** 2 / (rain + 80) if rain > 20 else 0
        water -= reference_et * clip(surface_mm / 8, 0.15) * (1 - cover) * held / capacity
        water -= demand * comfort + 0.3 * flood

        lever = (height_cm() / 200) ** 2 * (1 + grain / 500)
        hazard += hours.wind * lever * (0.5 + water / capacity) / plant.stem_strength
        drying += 1.1 * filled_today + plant.dry_down_per_mm * reference_et * (1 - unripe)
        stress = plant.heat_harm_per_c_day * hours.heat + plant.drought_harm_per_day * (1 - comfort)
        harm += stress * max(1 - (1 - flowering + filled) / 0.3, 0)

        to_root = growth * plant.root_share * (1 - flowering)
        shoot, canopy = growth - to_root, formed / full_area
        area = plant.leaf_expansion_per_c_day * thermal * vegetative * formed * max(1 - canopy, 0)
        to_leaf = min(area * comfort / plant.specific_leaf_area_m2_g, 0.8 * shoot)
        sink = plant.harvest_index * (leaf + stem + grain + shoot) / (1 + harm)
        sink /= math.hypot(1, sink / (plant.plant_grain_g * density))
        to_grain = clip(filled * sink - grain, 0, shoot - to_leaf + 0.01 * stem * unripe)
        frost = clip((-1 - float(weather.temperature_c[0, day].min())) / 3)
        loss = 2 * plant.senescence * filled * filled_today + 0.1 * (1 - unripe)
        loss += canopy * (0.02 * (1 - comfort) + frost)
        green = green * max(1 - loss, 0) + to_leaf * plant.specific_leaf_area_m2_g
        formed += to_leaf * plant.specific_leaf_area_m2_g
        frame += vegetative * (shoot - 0.7 * to_leaf)
        root, leaf, grain = root + to_root, leaf + to_leaf, grain + to_grain
        stem += shoot - to_leaf - to_grain

    dry = {"leaf": leaf / 100, "stem": stem / 100, "root": root / 100, "grain": grain / 100}
    living, grain_moisture = 0.88 - 0.08 * flowering, 0.13 + 0.67 * math.exp(-drying)
    wet = {
        "leaf": dry["leaf"] * (green / (1 - living) + (formed - green) / 0.8) / formed,
        "stem": dry["stem"] / (1 - living + 0.12 * filled),
        "root": dry["root"] / 0.2,
        "grain": dry["grain"] / (1 - grain_moisture),
    }
    parts = {"grain": ["grain"], "leaf_stem": ["leaf", "stem"], "shoot": ["leaf", "stem", "grain"]}
    harvest_dry, harvest_wet = (sum(each[o] for o in parts[product.part]) for each in (dry, wet))
    lodged = 1 - math.exp(-hazard)
    flowering_days = vegetative_days / max(flowering, 2 / 3)
    moisture = grain_moisture if product.part == "grain" else 1 - harvest_dry / harvest_wet
    return {
        **{f"{organ}_dry_mg_ha": mass for organ, mass in dry.items()},
        **{f"{organ}_wet_mg_ha": mass for organ, mass in wet.items()},
        "leaf_stem_dry_mg_ha": dry["leaf"] + dry["stem"],
        "biomass_dry_mg_ha": dry["leaf"] + dry["stem"] + dry["grain"],
        "yield_mg_ha": harvest_dry
        * (1 - plant.lodging_loss * lodged)
        / (1 - product.moisture_pct / 100),
        "height_cm": math.hypot(height_cm(), 1),
        "leaf_area_index": green,
        "flowering_days": flowering_days,
        "maturity_days": flowering_days * (1 + 0.6 * (1 - filled)) + unripe_days - vegetative_days,
        "lodging_pct": 100 * lodged,
        "moisture_pct": 100 * moisture,
    }
