from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from phenoray.selection import ilp
from phenoray.selection.ilp import Limit, clashing, maximise, memberships


def exactly(n, candidates):
    return Limit.exactly("size", sparse.csr_array(np.ones((1, candidates))), np.array([float(n)]))


def within(limits, chosen):
    return all((limit.uses[:, list(chosen)].sum(axis=1) <= limit.most).all() for limit in limits)


@pytest.mark.parametrize("seed", range(60))
def test_any_limits_match_brute_force_from_the_smallest_working_set(seed, monkeypatch):
    monkeypatch.setattr(ilp, "BATCH", 1)
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=14).round(1)  # with ties
    # Weights of either sign give fractional relaxations, and some of them have no whole solution.
    uses, most = rng.integers(-2, 5, size=(4, 14)), rng.integers(0, 6, size=4)
    limits = [exactly(3, 14), Limit.at_most("others", sparse.csr_array(uses * 1.0), most)]
    totals = [
        scores[list(plan)].sum()
        for plan in combinations(range(14), 3)
        if (uses[:, plan].sum(axis=1) <= most).all()
    ]

    chosen = maximise(scores, limits)

    if totals:
        assert within(limits, chosen)
        assert scores[chosen].sum() == pytest.approx(max(totals))
    else:
        assert chosen is None


@pytest.mark.parametrize("cap", [1, 2, 5])
def test_pricing_reaches_the_optimum_of_the_whole_programme(cap):
    rng = np.random.default_rng(cap)
    female, male = np.triu_indices(70, k=1)
    ability = rng.normal(size=70)
    scores = ability[female] + ability[male] + 0.3 * rng.normal(size=len(male))
    limits = [exactly(31, len(male)), Limit.at_most("cap", memberships(female, male), cap)]
    whole = milp(
        -scores,
        constraints=[LinearConstraint(limit.uses, ub=limit.most) for limit in limits],
        integrality=1,
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 0.0},
    )

    chosen = maximise(scores, limits)

    assert within(limits, chosen)
    assert scores[chosen].sum() == pytest.approx(-whole.fun, abs=1e-6)


def test_only_the_limits_that_clash_are_named():
    female, male = np.divmod(np.arange(12), 2)
    limits = [
        exactly(5, 12),
        Limit.at_most("per female", memberships(female), 1),
        Limit.at_most("per male", memberships(male), 2),
    ]

    assert [limit.name for limit in clashing(limits)] == ["size", "per male"]
