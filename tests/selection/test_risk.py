from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from phenoray.data.dataset import Trait
from phenoray.selection import risk
from phenoray.selection.criteria import Goal

YEARS = np.array([[9.0, 4, 8, 10, 6, 11, 7], [7, 7, 7, 8, 8, 8, 6]])


@pytest.mark.parametrize(("aim", "expected"), [("up", 5.0), ("down", 10.5), ((5, 7), 10.5)])
def test_the_bad_year_is_the_mean_of_the_worst_fifth(aim, expected):
    assert risk.bad_year(YEARS, Goal(aim))[0] == expected


def test_interval_and_chance_match_drawn_seasons(monkeypatch):
    errors, spread = np.array([0.9, 0.5]), 1.5
    monkeypatch.setattr(risk, "ranking_errors", lambda *_: errors)
    places = pd.DataFrame({"site": "Ames"}, index=list("abcdefg"))
    table = pd.DataFrame(YEARS, ["new", "check"], places.index).stack().rename("predicted")
    table = table.rename_axis(["genotype", "environment"]).reset_index().assign(trait="y")
    table["lower"], table["upper"] = (table["predicted"] + z * spread for z in (-1.645, 1.645))
    predictor = SimpleNamespace(data=SimpleNamespace(traits={"y": Trait("y")}))
    checks = pd.Series({"new": "check", "check": "check"})

    new, check = risk.site_risks(table, places, checks, predictor, Goal("up")).itertuples()

    random = np.random.default_rng(0)
    means = YEARS[:, random.integers(7, size=200_000)]
    ends = np.quantile(random.normal(means[0], spread), [0.05, 0.95])
    np.testing.assert_allclose([new.lower, new.upper], ends, atol=0.03)
    wins = np.greater(*random.normal(means, errors[:, None]))
    assert new.beats_check_pct == pytest.approx(100 * wins.mean(), abs=0.4)
    assert np.isnan(check.beats_check_pct)
