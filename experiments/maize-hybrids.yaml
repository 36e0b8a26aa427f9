# Maize hybrid trials with weather, from trials to a crossing plan.
#   phenoray run experiments/maize-hybrids.yaml --data DATA --out results/maize
steps:
  - fit:
      crop: maize
      workers: 2
  - predict
  - select:
      trait: yield_mg_ha
      n: 20
