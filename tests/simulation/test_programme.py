import pandas as pd
import pytest
from pydantic import ValidationError

from phenoray.simulation.genome import TYPES
from phenoray.simulation.programme import simulate_programme
from phenoray.simulation.size import ProgrammeSize
from programmes import SMALL, small_programme


def test_the_default_programme_has_the_size_of_the_paper():
    programme = simulate_programme(ProgrammeSize(), seed=1)

    trials, tables = programme.tables["trials"], programme.tables
    assert (trials["male"].nunique(), trials["female"].nunique()) == (651, 131)
    assert len(trials.drop_duplicates(["female", "male"])) == 1474
    assert len(trials.drop_duplicates(["female", "male", "environment"])) == len(trials) == 5149
    assert len(tables["growth"].drop_duplicates(["female", "male", "environment"])) == 200
    assert len(tables["environments"]) == 21
    assert len(tables["weather"].columns.difference(["site", "time"])) == 13
    assert tables["weather"]["wind_m_s"].max() > 15
    assert len(programme.true_crosses) == 85_281
    height_cm = programme.true_crosses.groupby("type")["height_cm"].mean()
    assert list(height_cm.sort_values().index) == TYPES


def test_a_seed_gives_one_programme_and_it_reads_back_as_simulated():
    programme, data = small_programme()

    again = simulate_programme(ProgrammeSize(**SMALL), seed=0)

    pd.testing.assert_frame_equal(programme.tables["trials"], again.tables["trials"])
    assert data.simulated
    errors = programme.tables["trials"]["yield_mg_ha"] / programme.true_records["yield_mg_ha"]
    assert errors.std() == pytest.approx(0.12, abs=0.02)


def test_an_impossible_size_is_refused():
    with pytest.raises(ValidationError, match="'hybrids' must be from 5 to 15"):
        ProgrammeSize(females=3, males=5)
