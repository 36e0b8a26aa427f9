import numpy as np
import pandas as pd
import pytest

from phenoray.evaluation.intervals import Intervals


def held_out(seed, count=20_000, new_environments=60):
    """Errors that grow with the prediction, for little-tested parents, and in new trials."""
    random = np.random.default_rng(seed)
    trial = random.integers(40 + new_environments, size=count)
    new, predicted = trial >= 40, random.uniform(5, 20, count)
    male_records = random.choice([0, 1, 100], count)
    error = random.normal(size=count) * np.sqrt(1 + 3 / (1 + male_records))
    error = error * np.where(trial == 0, 2.0, 1.0) + new * random.normal(0, 3, 200)[trial]
    return pd.DataFrame(
        {
            "environment": trial.astype(str),
            "predicted": predicted,
            "observed": predicted * (1 + 0.05 * error),
            "genotype_records": 1,
            "female_records": 100,
            "male_records": male_records,
            "environment_records": np.where(new, 0, 100),
        }
    )


@pytest.mark.parametrize(
    ("group", "tolerance"),
    [
        ("environment_records > 0 and male_records == 0", 0.03),
        ("environment_records > 0 and male_records == 100", 0.03),
        ("environment_records > 0 and predicted < 8", 0.03),
        ("environment_records > 0 and predicted > 17", 0.03),
        ("environment == '0'", 0.07),
        ("environment_records == 0", 0.06),
    ],
)
def test_every_kind_of_record_is_covered_nine_times_in_ten(group, tolerance):
    intervals, later = Intervals.learn(held_out(0), trait_variance=20.0), held_out(1).query(group)

    covered = (later["observed"] - later["predicted"]).abs() <= intervals.half_widths(later)

    assert covered.mean() == pytest.approx(0.9, abs=tolerance)


def test_a_new_environment_is_doubted_even_if_none_could_be_held_out():
    records = held_out(0, new_environments=0)
    intervals = Intervals.learn(records, trait_variance=20.0)

    widths = intervals.half_widths(records.assign(environment_records=0))

    assert widths.mean() > 1.6 * 20.0**0.5
