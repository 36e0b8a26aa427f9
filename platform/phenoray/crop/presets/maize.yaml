# Ranges follow the cultivar and species files of DSSAT (CERES-Maize), APSIM and WOFOST.
# Thermal sums hold only for this temperature curve. Radiation use is gross, and on PAR.
name: maize
development_optimum_c: 32
development_maximum_c: 44
heat_threshold_c: 32
plants_m2: 7.5
open_season_days: 180
product: {part: grain, moisture_pct: 15.5}
types:
  grain:
    product: {part: grain, moisture_pct: 15.5}
  silage:
    product: {part: shoot}
    aliases: [forage]
trenotypes:
  base_temperature_c: {low: 4, typical: 8, high: 11, spread: 0.04}
  optimum_temperature_c: {low: 22, typical: 26, high: 32, spread: 0.03}
  emergence_c_day: {low: 40, typical: 80, high: 160}
  flowering_c_day: {low: 450, typical: 800, high: 1400, spread: 0.05}
  photoperiod_delay_c_day_h: {low: 0.5, typical: 10, high: 120, spread: 0.3}
  critical_day_length_h: {low: 12, typical: 12.5, high: 13.5}
  grain_fill_c_day: {low: 450, typical: 750, high: 1200, spread: 0.06}
  radiation_use_g_mj: {low: 2, typical: 4.2, high: 7, spread: 0.04}
  extinction: {low: 0.4, typical: 0.6, high: 0.9}
  plant_leaf_area_m2: {low: 0.3, typical: 0.8, high: 1.4, spread: 0.08}
  leaf_expansion_per_c_day: {low: 0.008, typical: 0.014, high: 0.025, spread: 0.04}
  specific_leaf_area_m2_g: {low: 0.012, typical: 0.02, high: 0.035}
  senescence: {low: 0.2, typical: 1.0, high: 4, spread: 0.2}
  transpiration_efficiency_pa: {low: 7, typical: 12, high: 20, spread: 0.06}
  water_uptake_per_day: {low: 0.03, typical: 0.08, high: 0.16, spread: 0.1}
  waterlogging_per_mm: {low: 0.0005, typical: 0.005, high: 0.08, spread: 0.3}
  root_share: {low: 0.2, typical: 0.4, high: 0.6}
  respiration_per_day: {low: 0.002, typical: 0.006, high: 0.015}
  harvest_index: {low: 0.2, typical: 0.56, high: 0.8, spread: 0.07}
  plant_grain_g: {low: 120, typical: 300, high: 800, spread: 0.15}
  heat_harm_per_c_day: {low: 0.001, typical: 0.015, high: 0.2, spread: 0.4}
  drought_harm_per_day: {low: 0.003, typical: 0.03, high: 0.3, spread: 0.4}
  stem_height_cm: {low: 100, typical: 220, high: 380, spread: 0.06}
  height_saturation_g_m2: {low: 60, typical: 400, high: 3000}
  stem_strength: {low: 0.5, typical: 20, high: 600, spread: 0.6}
  lodging_loss: {low: 0.05, typical: 0.3, high: 0.9}
  dry_down_per_mm: {low: 0.003, typical: 0.015, high: 0.06, spread: 0.15}
