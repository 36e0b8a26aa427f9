# The tables and figures of Bavykina et al. (2022), a convolutional network for flowering time. The
# mung bean trials are the paper's, but hold only 29 markers, which were chosen on these same
# records. So marker selection is also shown on sorghum, with all of its 1,462.
#   phenoray run experiments/flowering-cnn.yaml --data DATA_SETS --out results/flowering-cnn
steps:
  # Table 1 and Figure 2: the cross and union sets.
  - markers: {name: markers, data: &beans "{data}/mungbean-flowering", trait: flowering_days}
  - markers: {name: sorghum-markers, data: "{data}/sorghum-flowering", trait: flowering_days}
  # Tables 2 and 3, and Figures 3 to 17: images, errors over ten folds, saliency and Score-CAM,
  # with the paper's pixels and its fifteen unordered classes.
  - cnn:
      name: union-set
      data: *beans
      trait: flowering_days
      option: &paper {encoding: paper, head: classes, marker_set: union}
  - cnn:
      name: cross-set
      data: *beans
      trait: flowering_days
      option: {<<: *paper, marker_set: cross, least_markers: 17}
  # The paper's network beside ours and the simpler models, on accessions that none has seen.
  - validate:
      name: new-accessions
      data: *beans
      trait: flowering_days
      scheme: genotypes
      model: [paper=cnn, cnn, forest, mixed]
      option: {paper: *paper}
