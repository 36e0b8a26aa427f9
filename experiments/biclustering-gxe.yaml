# The tables and figures of Pham et al. (2022), biclustering of genotypes and environments, on its
# three case studies. Each step gives the benchmarks' sums of squares, the best of 30 starts for
# each of the paper's four responses and for our own, and the table before and after.
#   phenoray run experiments/biclustering-gxe.yaml --data DATA_SETS --out results/biclustering-gxe
steps:
  # Table 3 and Figure 2.
  - bicluster: &sorghum
      name: sorghum
      data: "{data}/sorghum-flowering"
      trait: flowering_gdd_f
      clusters: 2x3
      response: all
      restarts: 30
  # Figure 3: the error as the clusters grow in number.
  - bicluster:
      <<: *sorghum
      name: sorghum-counts
      clusters: [2x2, 2x3, 2x5, 4x2, 4x3, 4x5, 8x2, 8x3, 8x5, 16x2, 16x3, 16x5]
  # Tables 4 and 5, and Figure 4.
  - bicluster:
      <<: *sorghum
      name: maize
      data: "{data}/maize-drought"
      trait: yield_mg_ha
      clusters: [2x2, 2x3, 2x4, 3x2, 3x3, 3x4, 4x2, 4x3, 4x4]
  # Tables 6 and 7, and Figure 5.
  - bicluster: &rice
      <<: *sorghum
      name: rice-degree-days
      data: "{data}/rice-flowering"
      clusters: [2x2, 2x3, 2x4, 4x2, 4x3, 4x4, 8x2, 8x3, 8x4]
  # Tables 8 and 9, and Figure 6.
  - bicluster: {<<: *rice, name: rice-days, trait: flowering_days}
