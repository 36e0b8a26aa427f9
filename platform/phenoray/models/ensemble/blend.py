"""Weights for the members' predictions, by what is new about a record.

In a new environment, the member that best knows its level is seldom the one that best ranks its
genotypes. So a prediction is split into a level and a departure from it, each with its own weights.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import nnls

Values = NDArray[np.float64]

# A record's case is 2 × (its environment is new) + (its genotype is untested).
CASES = [
    "tested genotype, known environment",
    "untested genotype, known environment",
    "tested genotype, new environment",
    "untested genotype, new environment",
]
LEVEL = "level of a new environment"
FLAT = "no difference"  # a member that ranks nothing, and so shrinks the others
LEAST_WEIGHT = 0.03  # a member is not worth running for less
# A few held-out trials mislead about who forecasts best. So a shortfall from `ENOUGH_TRIALS` is
# made up by imagined ones that speak for equal weights.
ENOUGH_TRIALS, MOST_IMAGINED_TRIALS = 15, 10


def cases(behind: pd.DataFrame) -> NDArray[np.intp]:
    """From `Experience.behind`."""
    numbers: NDArray[np.intp] = (
        2 * (behind["environment_records"] == 0) + (behind["genotype_records"] == 0)
    ).to_numpy()
    return numbers


def learn_weights(
    held_out: pd.DataFrame,
    predicted: pd.DataFrame,
    levels: pd.DataFrame,
    level_members: list[str],
    prior_records: float,
) -> pd.DataFrame:
    """A row per case and one for `LEVEL`; a column per member and one for `FLAT`.

    `held_out` has `observed`, `case` and `trial` (an environment and a type). `predicted` and
    `levels` have its rows, and a column per member.
    """
    case, trial = held_out["case"].to_numpy(), held_out["trial"].to_numpy()
    errors = predicted.assign(**{FLAT: levels.mean(axis=1)}).sub(held_out["observed"], axis=0)
    within = errors - errors.groupby(trial).transform("mean")
    ranking = errors.mask(pd.Series(case >= 2, errors.index), within, axis=0).to_numpy()

    equal = np.append(np.full(predicted.shape[1], 1 / predicted.shape[1]), 0.0)
    rows = [_simplex_weights(ranking[case == each], equal, prior_records) for each in range(3)]
    # Few records are new in both ways, so they lean on the two cases that are new in one.
    untested = _simplex_weights(
        within.to_numpy()[case == 3], (rows[1] + rows[2]) / 2, prior_records
    )
    weights = pd.DataFrame([*rows, untested], CASES, errors.columns)

    departures = blend(weights.assign(**{FLAT: 0.0}), case, predicted, levels, with_level=False)
    missed = levels[level_members].add(departures - held_out["observed"], axis=0)
    by_trial = missed[case >= 2].groupby(trial[case >= 2]).mean().to_numpy()
    equal = np.full(len(level_members), 1 / len(level_members))
    imagined = min(max(ENOUGH_TRIALS - len(by_trial), 1), MOST_IMAGINED_TRIALS)
    weights.loc[LEVEL, level_members] = _simplex_weights(by_trial, equal, imagined)
    return weights.fillna(0.0)


def blend(
    weights: pd.DataFrame,
    case: NDArray[np.intp],
    predicted: pd.DataFrame,
    levels: pd.DataFrame,
    *,
    with_level: bool = True,
) -> Values:
    """Members without weight may be absent from `predicted` and `levels`."""
    total = np.zeros(len(case))
    for member in predicted:
        by_case = weights[member].to_numpy()
        total += by_case[case] * (predicted[member].to_numpy() - levels[member].to_numpy())
        if with_level:
            # A known environment's level comes from the members that rank in it.
            of_known = by_case[:2] / (1 - weights[FLAT].to_numpy()[:2])
            total += np.append(of_known, [by_case[-1]] * 2)[case] * levels[member].to_numpy()
    return total


def _simplex_weights(errors: Values, prior: Values, strength: float) -> Values:
    """Weights that sum to 1 and minimise the blended error, pulled towards `prior`."""
    typical = np.sqrt(np.square(errors).mean(axis=0).min()) if len(errors) else 0.0
    if typical == 0:
        return prior
    pull, firmly = np.sqrt(strength), 1e3 * np.sqrt(len(errors) + strength)
    rows = np.vstack([errors / typical, pull * np.eye(len(prior)), np.full_like(prior, firmly)])
    weights: Values = nnls(rows, np.concatenate([np.zeros(len(errors)), pull * prior, [firmly]]))[0]
    weights[weights < LEAST_WEIGHT] = 0.0
    if not weights[prior > 0].any():
        return prior
    normalised: Values = weights / weights.sum()
    return normalised
