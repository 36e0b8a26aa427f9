# Ranges follow the cultivar and species files of DSSAT (CERES-Sorghum), APSIM and WOFOST.
# Thermal sums hold only for this temperature curve. Radiation use is gross, and on PAR.
name: sorghum
development_optimum_c: 31
development_maximum_c: 42
heat_threshold_c: 34
plants_m2: 13
open_season_days: 180
product: {part: grain, moisture_pct: 13}
types:
  grain:
    product: {part: grain, moisture_pct: 13}
    aliases: [G]
    typical:
      flowering_c_day: 660
      photoperiod_delay_c_day_h: 20
      harvest_index: 0.5
      stem_height_cm: 130
  dual-purpose:
    product: {part: shoot}
    aliases: [DP]
    typical:
      flowering_c_day: 740
      photoperiod_delay_c_day_h: 35
      harvest_index: 0.35
      stem_height_cm: 185
  forage:
    product: {part: leaf_stem}
    aliases: [F]
    typical:
      flowering_c_day: 850
      photoperiod_delay_c_day_h: 70
      harvest_index: 0.18
      stem_height_cm: 230
  photoperiod-sensitive:
    product: {part: leaf_stem}
    aliases: [PS]
    typical:
      flowering_c_day: 900
      photoperiod_delay_c_day_h: 1200
      harvest_index: 0.12
      plant_leaf_area_m2: 0.7
      stem_height_cm: 270
trenotypes:
  base_temperature_c: {low: 7, typical: 10.5, high: 13, spread: 0.04}
  optimum_temperature_c: {low: 25, typical: 29, high: 35, spread: 0.03}
  emergence_c_day: {low: 30, typical: 60, high: 140}
  flowering_c_day: {low: 400, typical: 750, high: 1800, spread: 0.1}
  photoperiod_delay_c_day_h: {low: 1, typical: 80, high: 6000, spread: 0.6}
  critical_day_length_h: {low: 11.5, typical: 12.7, high: 14, spread: 0.01}
  grain_fill_c_day: {low: 300, typical: 550, high: 950, spread: 0.08}
  radiation_use_g_mj: {low: 1.2, typical: 3.8, high: 6.5, spread: 0.07}
  extinction: {low: 0.4, typical: 0.6, high: 0.9}
  plant_leaf_area_m2: {low: 0.15, typical: 0.5, high: 1.4, spread: 0.12}
  leaf_expansion_per_c_day: {low: 0.006, typical: 0.014, high: 0.025, spread: 0.06}
  specific_leaf_area_m2_g: {low: 0.012, typical: 0.021, high: 0.04}
  senescence: {low: 0.1, typical: 0.8, high: 4, spread: 0.2}
  transpiration_efficiency_pa: {low: 7, typical: 12, high: 20, spread: 0.06}
  water_uptake_per_day: {low: 0.03, typical: 0.08, high: 0.16, spread: 0.1}
  waterlogging_per_mm: {low: 0.0005, typical: 0.004, high: 0.08, spread: 0.3}
  root_share: {low: 0.2, typical: 0.4, high: 0.6}
  respiration_per_day: {low: 0.002, typical: 0.005, high: 0.015}
  harvest_index: {low: 0.02, typical: 0.4, high: 0.75, spread: 0.15}
  plant_grain_g: {low: 40, typical: 140, high: 400, spread: 0.15}
  heat_harm_per_c_day: {low: 0.001, typical: 0.012, high: 0.2, spread: 0.4}
  drought_harm_per_day: {low: 0.003, typical: 0.02, high: 0.3, spread: 0.4}
  stem_height_cm: {low: 60, typical: 220, high: 700, spread: 0.12}
  height_saturation_g_m2: {low: 150, typical: 1500, high: 8000}
  stem_strength: {low: 0.5, typical: 25, high: 600, spread: 0.6}
  lodging_loss: {low: 0.05, typical: 0.3, high: 0.9}
  dry_down_per_mm: {low: 0.003, typical: 0.015, high: 0.06, spread: 0.15}
