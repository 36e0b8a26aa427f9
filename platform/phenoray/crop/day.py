"""One day of a crop's life, for any number of seasons at once. This is the whole crop model.

Everything here is elementwise PyTorch, which lets `fusion.py` derive fast kernels from it. Masses
are dry, per square metre of ground. docs/methods.md explains the equations.
"""

from typing import NamedTuple

import torch
from torch import Tensor

SEEDLING_LEAF_AREA_M2 = 0.002
CROWDING_PLANTS_M2 = 25.0  # at this density a plant has half the leaf area that it has alone
EMERGENCE_SPREAD = 0.1  # share of the time to emergence over which the seedlings come up
SLOWEST_DEVELOPMENT_C_DAY = 0.5  # keeps dates differentiable through a cold spell
GRAIN_SET_WINDOW = 0.3  # share of the phases before and after flowering in which stress harms
MOST_LEAF_SHARE = 0.8  # of shoot growth
LEAF_SHARE_IN_HEIGHT = 0.3  # sheaths hold a young plant up before it has a stem
REFERENCE_STEM_G_M2 = 500.0  # the stem mass at which a crop is `stem_height_cm` tall
STEM_RESERVE_PER_DAY = 0.01  # most of the stem that can move to the grain in a day
DROUGHT_LEAF_LOSS_PER_DAY = 0.02
RIPE_LEAF_LOSS_PER_DAY = 0.1
DRYING_BY_MATURITY = 1.1  # e-folds of grain moisture lost in filling: from 80% to about 35%
SEEDLING_ROOT_G_M2, HALF_REACH_ROOT_G_M2 = 5.0, 40.0
INITIAL_WETNESS = 0.9
IRRIGATION_WETNESS = 0.6  # irrigation holds the soil at least this full
DRAINAGE_PER_DAY = 0.3  # of the water above field capacity
LODGING_HEIGHT_CM, LODGING_GRAIN_G_M2 = 200.0, 500.0  # each adds one unit of leverage
TINY = 1e-6


class Parameters(NamedTuple):
    """What stays fixed through a season: trenotypes, then the field and its management."""

    base_temperature_c: Tensor
    optimum_temperature_c: Tensor  # for photosynthesis
    emergence_c_day: Tensor
    flowering_c_day: Tensor  # from emergence, in short days
    photoperiod_delay_c_day_h: Tensor
    critical_day_length_h: Tensor
    grain_fill_c_day: Tensor
    radiation_use_g_mj: Tensor  # gross, per MJ of photosynthetically active radiation
    extinction: Tensor
    plant_leaf_area_m2: Tensor
    leaf_expansion_per_c_day: Tensor
    specific_leaf_area_m2_g: Tensor
    senescence: Tensor  # e-folds of green area lost in grain fill: low is stay-green
    transpiration_efficiency_pa: Tensor
    water_uptake_per_day: Tensor
    waterlogging_per_mm: Tensor
    root_share: Tensor
    respiration_per_day: Tensor  # maintenance, at 25 °C
    harvest_index: Tensor  # without stress or a limit on grain per plant
    plant_grain_g: Tensor
    heat_harm_per_c_day: Tensor
    drought_harm_per_day: Tensor
    stem_height_cm: Tensor
    height_saturation_g_m2: Tensor
    stem_strength: Tensor
    lodging_loss: Tensor  # share of a lodged plant's yield that is lost
    dry_down_per_mm: Tensor

    plants_m2: Tensor
    irrigated: Tensor
    soil_water_capacity_mm: Tensor


class Weather(NamedTuple):
    """A day's sums over its hours. A numbered set holds a cubic in the trenotype that it names."""

    base_centre_c: Tensor
    thermal_time_0: Tensor  # °C day, by `base_temperature_c`
    thermal_time_1: Tensor
    thermal_time_2: Tensor
    thermal_time_3: Tensor
    optimum_centre_c: Tensor
    light_0: Tensor  # usable MJ/m², by `optimum_temperature_c`
    light_1: Tensor
    light_2: Tensor
    light_3: Tensor
    dry_light_0: Tensor  # the same, with each hour times its vapour deficit in kPa
    dry_light_1: Tensor
    dry_light_2: Tensor
    dry_light_3: Tensor
    warmth: Tensor  # respiration relative to 25 °C
    heat_c_day: Tensor  # above the crop's threshold for grain set
    frost: Tensor  # share of grown leaves killed
    gale: Tensor  # the wind's load on the stem
    day_length_h: Tensor
    soil_temperature_c: Tensor
    infiltration_mm: Tensor
    reference_et_mm: Tensor
    bare_soil_evaporation_mm: Tensor
    measured_wetness: Tensor  # negative where soil moisture was not measured


class State(NamedTuple):
    emergence: Tensor  # progress: each of these three passes 1 on the day of its event
    flowering: Tensor
    maturity: Tensor
    flowering_days: Tensor  # days so far that came before the event
    maturity_days: Tensor
    formed_leaf_area: Tensor
    green_leaf_area: Tensor
    leaf_g_m2: Tensor
    stem_g_m2: Tensor
    root_g_m2: Tensor
    grain_g_m2: Tensor
    frame_g_m2: Tensor  # what was built before flowering, and sets the height
    grain_set_harm: Tensor
    lodging_hazard: Tensor
    grain_drying: Tensor
    soil_water_mm: Tensor  # above wilting point


class Flows(NamedTuple):
    """What moved during the day."""

    photosynthesis_g_m2: Tensor
    respiration_g_m2: Tensor
    water_comfort: Tensor  # the share of the demand for water that was met
    irrigation_mm: Tensor
    measured_correction_mm: Tensor
    transpiration_mm: Tensor
    evaporation_mm: Tensor
    drainage_mm: Tensor


def at_planting(plant: Parameters) -> State:
    leaf_area = SEEDLING_LEAF_AREA_M2 * plant.plants_m2
    nothing = State(*[torch.zeros_like(leaf_area)] * len(State._fields))
    return nothing._replace(
        formed_leaf_area=leaf_area,
        green_leaf_area=leaf_area,
        leaf_g_m2=leaf_area / plant.specific_leaf_area_m2_g,
        soil_water_mm=INITIAL_WETNESS * plant.soil_water_capacity_mm,
    )


def squared_height_cm2(frame_g_m2: Tensor, plant: Parameters) -> Tensor:
    saturation = plant.height_saturation_g_m2
    growth = frame_g_m2 * (1 + saturation / REFERENCE_STEM_G_M2) / (frame_g_m2 + saturation)
    return plant.stem_height_cm * plant.stem_height_cm * growth


def advance_day(state: State, plant: Parameters, weather: Weather) -> tuple[State, Flows]:
    phase = _develop(state, plant, weather)
    cover = 1 - torch.exp(-plant.extinction * state.green_leaf_area)
    flows, soil_water_mm = _assimilate(state, plant, weather, cover, phase.growing)
    drought = 1 - flows.water_comfort

    growth_g_m2 = flows.photosynthesis_g_m2 - flows.respiration_g_m2
    root_g_m2 = growth_g_m2 * plant.root_share * (1 - phase.flowering.clamp(max=1))
    shoot_g_m2 = growth_g_m2 - root_g_m2

    full_leaf_area = (
        plant.plant_leaf_area_m2 * plant.plants_m2 / (1 + plant.plants_m2 / CROWDING_PLANTS_M2)
    )
    canopy = state.formed_leaf_area / full_leaf_area
    expansion = plant.leaf_expansion_per_c_day * phase.thermal_time_c_day * phase.vegetative
    wanted_area = expansion * state.formed_leaf_area * (1 - canopy).relu() * flows.water_comfort
    leaf_g_m2 = torch.minimum(
        wanted_area / plant.specific_leaf_area_m2_g, MOST_LEAF_SHARE * shoot_g_m2
    )
    new_area = leaf_g_m2 * plant.specific_leaf_area_m2_g
    filled = phase.maturity.clamp(max=1)
    filled_today = filled - state.maturity.clamp(max=1)
    leaf_loss = (
        plant.senescence * 2 * filled * filled_today
        + canopy * (DROUGHT_LEAF_LOSS_PER_DAY * drought + weather.frost)  # seedlings regrow
        + RIPE_LEAF_LOSS_PER_DAY * (1 - phase.unripe)
    )

    from_flowering = (1 - phase.flowering.clamp(max=1)) + filled
    sensitivity = (1 - from_flowering / GRAIN_SET_WINDOW).relu()
    harm = state.grain_set_harm + sensitivity * (
        plant.heat_harm_per_c_day * weather.heat_c_day + plant.drought_harm_per_day * drought
    )
    standing_g_m2 = state.leaf_g_m2 + state.stem_g_m2 + state.grain_g_m2 + shoot_g_m2
    sink_g_m2 = plant.harvest_index * standing_g_m2 / (1 + harm)
    fullness = sink_g_m2 / (plant.plant_grain_g * plant.plants_m2)
    wanted_g_m2 = filled * sink_g_m2 / torch.sqrt(1 + fullness * fullness) - state.grain_g_m2
    reserve_g_m2 = STEM_RESERVE_PER_DAY * state.stem_g_m2 * phase.unripe
    grain_g_m2 = torch.minimum(wanted_g_m2.relu(), shoot_g_m2 - leaf_g_m2 + reserve_g_m2)

    leverage = (squared_height_cm2(state.frame_g_m2, plant) / LODGING_HEIGHT_CM**2) * (
        1 + state.grain_g_m2 / LODGING_GRAIN_G_M2
    )
    softness = 0.5 + soil_water_mm / plant.soil_water_capacity_mm  # wet soil anchors less
    dry_down = plant.dry_down_per_mm * weather.reference_et_mm * (1 - phase.unripe)

    return State(
        emergence=phase.emergence,
        flowering=phase.flowering,
        maturity=phase.maturity,
        flowering_days=state.flowering_days + phase.vegetative,
        maturity_days=state.maturity_days + phase.unripe,
        formed_leaf_area=state.formed_leaf_area + new_area,
        green_leaf_area=state.green_leaf_area * (1 - leaf_loss).relu() + new_area,
        leaf_g_m2=state.leaf_g_m2 + leaf_g_m2,
        stem_g_m2=state.stem_g_m2 + (shoot_g_m2 - leaf_g_m2 - grain_g_m2),
        root_g_m2=state.root_g_m2 + root_g_m2,
        grain_g_m2=state.grain_g_m2 + grain_g_m2,
        frame_g_m2=state.frame_g_m2
        + phase.vegetative * (shoot_g_m2 - (1 - LEAF_SHARE_IN_HEIGHT) * leaf_g_m2),
        grain_set_harm=harm,
        lodging_hazard=state.lodging_hazard
        + weather.gale * leverage * softness / plant.stem_strength,
        grain_drying=state.grain_drying + DRYING_BY_MATURITY * filled_today + dry_down,
        soil_water_mm=soil_water_mm,
    ), flows


class _Phase(NamedTuple):
    emergence: Tensor
    flowering: Tensor
    maturity: Tensor
    thermal_time_c_day: Tensor
    vegetative: Tensor  # shares of today: before flowering,
    unripe: Tensor  # before maturity,
    growing: Tensor  # and between emergence and maturity


def _develop(state: State, plant: Parameters, weather: Weather) -> _Phase:
    soil_c_day = (weather.soil_temperature_c - plant.base_temperature_c).relu()
    emergence = state.emergence + soil_c_day / plant.emergence_c_day
    emerged = ((emergence - 1) / EMERGENCE_SPREAD).clamp(0, 1)
    air_c_day = _cubic(
        plant.base_temperature_c - weather.base_centre_c,
        weather.thermal_time_0,
        weather.thermal_time_1,
        weather.thermal_time_2,
        weather.thermal_time_3,
    )
    thermal_time_c_day = emerged * air_c_day.clamp(min=SLOWEST_DEVELOPMENT_C_DAY)

    excess_h = (weather.day_length_h - plant.critical_day_length_h).relu()
    to_flowering_c_day = plant.flowering_c_day + plant.photoperiod_delay_c_day_h * excess_h
    flowering_step = thermal_time_c_day / to_flowering_c_day
    filling_step = thermal_time_c_day / plant.grain_fill_c_day
    vegetative = _share_of_day_left(state.flowering, flowering_step)
    unripe = _share_of_day_left(state.maturity, filling_step)
    return _Phase(
        emergence=emergence,
        flowering=state.flowering + flowering_step,
        maturity=state.maturity + filling_step * (1 - vegetative),
        thermal_time_c_day=thermal_time_c_day,
        vegetative=vegetative,
        unripe=unripe,
        growing=emerged * unripe,
    )


def _assimilate(
    state: State, plant: Parameters, weather: Weather, cover: Tensor, growing: Tensor
) -> tuple[Flows, Tensor]:
    """The lesser of what light and water allow, and the soil water left at the end of the day."""
    capacity_mm = plant.soil_water_capacity_mm
    water_mm = torch.where(
        weather.measured_wetness >= 0, weather.measured_wetness * capacity_mm, state.soil_water_mm
    )
    flood_mm = (water_mm - capacity_mm).relu()
    held_mm = water_mm - flood_mm

    shift_c = plant.optimum_temperature_c - weather.optimum_centre_c
    light = _cubic(shift_c, weather.light_0, weather.light_1, weather.light_2, weather.light_3)
    dry_light = _cubic(
        shift_c, weather.dry_light_0, weather.dry_light_1, weather.dry_light_2, weather.dry_light_3
    )
    efficiency_g_mj = (
        plant.radiation_use_g_mj * cover * growing / (1 + plant.waterlogging_per_mm * flood_mm)
    )
    demand_mm = efficiency_g_mj * dry_light / plant.transpiration_efficiency_pa
    reach = (state.root_g_m2 + SEEDLING_ROOT_G_M2) / (state.root_g_m2 + HALF_REACH_ROOT_G_M2)
    transpiration_mm = torch.minimum(demand_mm, plant.water_uptake_per_day * reach * held_mm)
    comfort = (transpiration_mm + TINY) / (demand_mm + TINY)
    photosynthesis_g_m2 = efficiency_g_mj * light * comfort
    upkeep_g_m2 = (state.leaf_g_m2 + state.stem_g_m2 + state.root_g_m2) * (
        plant.respiration_per_day * weather.warmth
    )

    evaporation_mm = weather.bare_soil_evaporation_mm * (1 - cover) * held_mm / capacity_mm
    irrigation_mm = plant.irrigated * (IRRIGATION_WETNESS * capacity_mm - water_mm).relu()
    drainage_mm = DRAINAGE_PER_DAY * flood_mm
    gained_mm = weather.infiltration_mm + irrigation_mm
    return Flows(
        photosynthesis_g_m2=photosynthesis_g_m2,
        respiration_g_m2=torch.minimum(upkeep_g_m2, photosynthesis_g_m2),
        water_comfort=comfort,
        irrigation_mm=irrigation_mm,
        measured_correction_mm=water_mm - state.soil_water_mm,
        transpiration_mm=transpiration_mm,
        evaporation_mm=evaporation_mm,
        drainage_mm=drainage_mm,
    ), water_mm + gained_mm - transpiration_mm - evaporation_mm - drainage_mm


def _share_of_day_left(progress: Tensor, step: Tensor) -> Tensor:
    """How much of today passes before `progress` reaches 1, so that dates are not whole days."""
    return ((1 - progress) / (step + TINY)).clamp(0, 1)


def _cubic(x: Tensor, constant: Tensor, linear: Tensor, square: Tensor, cube: Tensor) -> Tensor:
    return constant + x * (linear + x * (square + x * cube))
