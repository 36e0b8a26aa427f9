# Temperatures, radiation use, extinction, leaf thickness and water use follow APSIM's mung bean.
# The other trenotypes are broad ranges, and only flowering has been checked against trials.
# Thermal sums hold only for this temperature curve. Radiation use is gross, and on PAR.
name: mung-bean
development_optimum_c: 30
development_maximum_c: 40
heat_threshold_c: 36
plants_m2: 25
open_season_days: 150
product: {part: grain, moisture_pct: 12}
trenotypes:
  base_temperature_c: {low: 4, typical: 7.5, high: 14, spread: 0.08}
  optimum_temperature_c: {low: 20, typical: 26, high: 33, spread: 0.03}
  emergence_c_day: {low: 15, typical: 45, high: 140}
  flowering_c_day: {low: 350, typical: 700, high: 1400, spread: 0.08}
  photoperiod_delay_c_day_h: {low: 2, typical: 50, high: 1000, spread: 0.6}
  critical_day_length_h: {low: 11.5, typical: 13, high: 15, spread: 0.02}
  grain_fill_c_day: {low: 250, typical: 480, high: 900, spread: 0.08}
  radiation_use_g_mj: {low: 1.2, typical: 2.6, high: 4.5, spread: 0.07}
  extinction: {low: 0.35, typical: 0.65, high: 0.95}
  plant_leaf_area_m2: {low: 0.08, typical: 0.28, high: 0.8, spread: 0.12}
  leaf_expansion_per_c_day: {low: 0.005, typical: 0.012, high: 0.025, spread: 0.06}
  specific_leaf_area_m2_g: {low: 0.012, typical: 0.026, high: 0.04}
  senescence: {low: 0.1, typical: 0.8, high: 4, spread: 0.2}
  transpiration_efficiency_pa: {low: 3.5, typical: 7.5, high: 13, spread: 0.06}
  water_uptake_per_day: {low: 0.03, typical: 0.07, high: 0.16, spread: 0.1}
  waterlogging_per_mm: {low: 0.0005, typical: 0.008, high: 0.1, spread: 0.3}
  root_share: {low: 0.15, typical: 0.38, high: 0.6}
  respiration_per_day: {low: 0.002, typical: 0.006, high: 0.015}
  harvest_index: {low: 0.08, typical: 0.35, high: 0.6, spread: 0.15}
  plant_grain_g: {low: 5, typical: 25, high: 80, spread: 0.15}
  heat_harm_per_c_day: {low: 0.001, typical: 0.015, high: 0.2, spread: 0.4}
  drought_harm_per_day: {low: 0.003, typical: 0.03, high: 0.3, spread: 0.4}
  stem_height_cm: {low: 25, typical: 80, high: 180, spread: 0.15}
  height_saturation_g_m2: {low: 30, typical: 200, high: 2000}
  stem_strength: {low: 0.1, typical: 3, high: 200, spread: 0.6}
  lodging_loss: {low: 0.05, typical: 0.3, high: 0.9}
  dry_down_per_mm: {low: 0.003, typical: 0.02, high: 0.08, spread: 0.15}
