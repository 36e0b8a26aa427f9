# A simulated sorghum programme, from trials to a crossing plan.
#   phenoray run demo
steps:
  - simulate:
      seed: 0
  - fit:
      workers: 2
  - predict
  - select:
      trait: yield_mg_ha
      n: 20
