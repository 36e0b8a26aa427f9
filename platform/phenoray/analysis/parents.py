"""How much of a cross's lead over its type comes from each parent."""

from collections.abc import Callable

import pandas as pd

from phenoray.data.dataset import NO_NAME, cross_names

PEERS = 200


def peers(trials: pd.DataFrame, genotype: pd.Series) -> pd.DataFrame:
    """The population to compare with: the tested genotypes of the same type, or a draw of them."""
    same = trials[trials["type"] == genotype["type"]].drop_duplicates("genotype")
    same = same[["genotype", "female", "male", "type"]]
    crosses = same[same["female"] != NO_NAME]
    pool = crosses if genotype["female"] != NO_NAME and len(crosses) else same
    return pool.sample(min(len(pool), PEERS), random_state=0).reset_index(drop=True)


def parent_shares(
    genotype: pd.Series, population: pd.DataFrame, value: Callable[[pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame:
    """A row per column that `value` gives: `value`, `population` and `percentile`, and for a cross
    `from_female`, `from_male` and `from_pairing`, which add up to its lead.

    A parent's share is what the population gains with that parent in the place of its own.
    """
    own, others = value(pd.DataFrame([genotype])).iloc[0], value(population)
    table = pd.DataFrame(
        {
            "value": own,
            "population": others.mean(),
            "percentile": 100 * ((others < own).mean() + (others == own).mean() / 2),
        }
    )
    if genotype["female"] == NO_NAME:
        return table
    for role in ("female", "male"):
        swapped = population.assign(**{role: genotype[role]})
        swapped["genotype"] = cross_names(swapped["female"], swapped["male"])
        table[f"from_{role}"] = value(swapped).mean() - table["population"]
    lead = table["value"] - table["population"]
    return table.assign(from_pairing=lead - table["from_female"] - table["from_male"])
