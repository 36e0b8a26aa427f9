# The tables and figures of Ni et al. (2025), the bi-stage model. Its sorghum trials are not public,
# so the G2F maize hybrids stand in for accuracy, four cultivars in Mali for growth curves, and a
# simulated programme of the paper's size for selection within the four sorghum types.
#   phenoray run experiments/bistage-sorghum.yaml --data DATA_SETS --out results/bistage-sorghum
steps:
  # Section 3.1: 60% of the records train, and 40% test.
  - validate: &accuracy
      name: maize-60-40
      data: "{data}/maize-hybrids-2014-2017"
      crop: maize
      model: [bistage, progeny-mean]
      trait: [yield_mg_ha, height_cm]
      scheme: 60-40
  # Figures 5 and 6: six folds, of which the first only trains.
  - validate: {<<: *accuracy, name: maize-six-folds, scheme: pretrained}
  # Figure 7: growth curves beside the samples.
  - fit: {name: mali-growth, data: "{data}/sorghum-growth-mali", crop: sorghum, model: bistage}
  # Figures 8 to 14, simulated: the elite of each type on day 140, and where they do well.
  - simulate: {name: simulated-programme}
  - fit: {name: simulated-fit, model: bistage}
  - select: {name: simulated-elite, paper_criteria: true, n: 10}
