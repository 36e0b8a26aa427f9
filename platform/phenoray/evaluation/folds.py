"""Which records to hold out."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import Dataset, parent_lines

Holdout = NDArray[np.bool_]  # True for each record that is held out

INNER_HOLDOUTS = 3
# Each inner holdout takes one part in this many of the environments, the genotypes and the
# remaining records. About 70% of the records are left to learn from.
ENVIRONMENT_PARTS, GENOTYPE_PARTS, RECORD_PARTS = 6, 12, 10


def genotype_groups(records: pd.DataFrame) -> NDArray[np.intp]:
    """A number per genotype, which A × B shares with B × A."""
    female, male = parent_lines(records)
    swap = female > male
    pairs = pd.DataFrame({"first": female.mask(swap, male), "second": male.mask(swap, female)})
    groups: NDArray[np.intp] = pairs.groupby(["first", "second"]).ngroup().to_numpy()
    return groups


def deal(groups: NDArray[np.intp], parts: int, random: np.random.Generator) -> NDArray[np.intp]:
    """Each record's part, when its groups are dealt out like cards."""
    dealt: NDArray[np.intp] = random.permutation(groups.max() + 1)[groups] % parts
    return dealt


def inner_holdouts(data: Dataset, seed: int) -> list[Holdout]:
    """A few holdouts, each of records, genotypes and environments at once.

    One refit then shows the errors for every kind of novelty.
    """
    random = np.random.default_rng(seed)
    trials = data.trials
    by_environment = deal(
        pd.factorize(trials["environment"], sort=True)[0], ENVIRONMENT_PARTS, random
    )
    by_genotype = deal(genotype_groups(trials), GENOTYPE_PARTS, random)
    by_record = deal(np.arange(len(trials)), RECORD_PARTS, random)
    measured = trials[data.trial_traits].notna().to_numpy()

    def leaves_enough(holdout: Holdout) -> bool:
        return bool(
            holdout.any() and (measured[~holdout].any(axis=0) == measured.any(axis=0)).all()
        )

    holdouts = []
    for part in range(INNER_HOLDOUTS):
        records = by_record == part
        genotypes = records | (by_genotype == part)
        # With a single trial, or a trait measured in just one, that trial has to stay.
        candidates = (genotypes | (by_environment == part), genotypes, records)
        holdouts += [holdout for holdout in candidates if leaves_enough(holdout)][:1]
    return holdouts
