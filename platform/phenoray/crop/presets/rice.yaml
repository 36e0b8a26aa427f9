# Temperatures follow ORYZA2000, and thermal sums and day length the cultivars of DSSAT (CERES-Rice).
# The growth trenotypes are broad ranges for a C3 cereal, and have not been checked against trials.
# Thermal sums hold only for this temperature curve. Radiation use is gross, and on PAR.
name: rice
development_optimum_c: 30
development_maximum_c: 42
heat_threshold_c: 34
plants_m2: 25
open_season_days: 200
product: {part: grain, moisture_pct: 14}
trenotypes:
  base_temperature_c: {low: 5, typical: 8.5, high: 14, spread: 0.08}
  optimum_temperature_c: {low: 22, typical: 27, high: 33, spread: 0.03}
  emergence_c_day: {low: 30, typical: 80, high: 200}
  flowering_c_day: {low: 500, typical: 1100, high: 2200, spread: 0.1}
  photoperiod_delay_c_day_h: {low: 5, typical: 130, high: 2000, spread: 0.5}
  critical_day_length_h: {low: 11, typical: 12.8, high: 14.8, spread: 0.02}
  grain_fill_c_day: {low: 250, typical: 500, high: 900, spread: 0.08}
  radiation_use_g_mj: {low: 1.5, typical: 3.2, high: 5.5, spread: 0.06}
  extinction: {low: 0.35, typical: 0.55, high: 0.8}
  plant_leaf_area_m2: {low: 0.12, typical: 0.4, high: 1.0, spread: 0.12}
  leaf_expansion_per_c_day: {low: 0.004, typical: 0.009, high: 0.018, spread: 0.06}
  specific_leaf_area_m2_g: {low: 0.015, typical: 0.024, high: 0.045}
  senescence: {low: 0.2, typical: 1.0, high: 4, spread: 0.2}
  transpiration_efficiency_pa: {low: 3, typical: 6.5, high: 12, spread: 0.06}
  water_uptake_per_day: {low: 0.03, typical: 0.08, high: 0.16, spread: 0.1}
  waterlogging_per_mm: {low: 0.00001, typical: 0.0001, high: 0.002}
  root_share: {low: 0.15, typical: 0.3, high: 0.55}
  respiration_per_day: {low: 0.002, typical: 0.006, high: 0.015}
  harvest_index: {low: 0.15, typical: 0.5, high: 0.7, spread: 0.1}
  plant_grain_g: {low: 20, typical: 80, high: 250, spread: 0.15}
  heat_harm_per_c_day: {low: 0.001, typical: 0.02, high: 0.3, spread: 0.4}
  drought_harm_per_day: {low: 0.003, typical: 0.05, high: 0.4, spread: 0.4}
  stem_height_cm: {low: 50, typical: 100, high: 200, spread: 0.12}
  height_saturation_g_m2: {low: 60, typical: 400, high: 3000}
  stem_strength: {low: 0.2, typical: 6, high: 300, spread: 0.6}
  lodging_loss: {low: 0.05, typical: 0.3, high: 0.9}
  dry_down_per_mm: {low: 0.003, typical: 0.015, high: 0.06, spread: 0.15}
