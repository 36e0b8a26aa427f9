# Every model on the same folds. The data needs weather and markers, as rice-flowering and
# sorghum-flowering have; `--set model=[...]` chooses fewer models for data that has not.
#   phenoray run experiments/compare-models.yaml --data DATA --set crop=rice --out results/compare
steps:
  - validate: &all
      name: new-records
      scheme: records
      model:
        - ensemble
        - bistage
        - cnn
        - forest
        - kernel
        - mixed
        - reaction-norm
        - factor-analytic
        - bicluster
        - ammi
        - finlay-wilkinson
        - additive
        - progeny-mean
  - validate: {<<: *all, name: new-genotypes, scheme: genotypes}
  - validate: {<<: *all, name: new-environments, scheme: environments}
