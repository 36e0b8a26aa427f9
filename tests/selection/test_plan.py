from collections import Counter
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from phenoray.errors import InputError
from phenoray.selection import ilp
from phenoray.selection.limits import Limits
from phenoray.selection.plan import choose_plan


def factorial(females, males, seed=0):
    crosses = pd.DataFrame(list(product(females, males)), columns=["female", "male"])
    rng = np.random.default_rng(seed)
    ability = {line: rng.normal() for line in [*females, *males]}
    merit = crosses["female"].map(ability) + crosses["male"].map(ability)
    return crosses.assign(score=merit + 0.5 * rng.normal(size=len(crosses)))


def pairs(plan):
    return list(zip(plan.table["female"], plan.table["male"], strict=True))


def parents_file(**columns):
    table = pd.DataFrame({name: pd.Series(values) for name, values in columns.items()})
    return table.reindex(columns=["group", "role", "type", "available"])


@pytest.mark.parametrize("seed", range(30))
def test_the_plan_matches_brute_force(seed, monkeypatch):
    monkeypatch.setattr(ilp, "BATCH", 1)
    rng = np.random.default_rng(seed)
    crosses = factorial("ABCD", "BCDE", seed)  # with selfs and reciprocals
    n, per_female, per_male, per_parent = map(int, rng.integers([2, 1, 1, 1], [6, 3, 3, 4]))

    def allowed(plan):
        females, males = (Counter(cross[side] for cross in plan) for side in (0, 1))
        return (
            all(female != male for female, male, _ in plan)
            and len({frozenset(cross[:2]) for cross in plan}) == n
            and max(females.values()) <= per_female
            and max(males.values()) <= per_male
            and max((females + males).values()) <= per_parent
        )

    plans = filter(allowed, combinations(crosses.itertuples(index=False), n))
    best = max(plans, key=lambda plan: sum(cross.score for cross in plan), default=None)
    limits = Limits(
        n=n, max_per_female=per_female, max_per_male=per_male, max_per_parent=per_parent
    )

    if best is None:
        with pytest.raises(InputError, match="No plan meets"):
            choose_plan(crosses, limits)
    else:
        assert set(pairs(choose_plan(crosses, limits))) == {cross[:2] for cross in best}


def test_no_parent_is_in_more_than_a_quarter_rounded_up_counting_both_roles():
    crosses = factorial("ABCDEFGHIJ", "ABCDEFGHIJ")
    crosses.loc[(crosses[["female", "male"]] == "A").any(axis=1), "score"] += 100

    plan = choose_plan(crosses, Limits(n=9))

    uses = Counter(line for pair in pairs(plan) for line in pair)
    assert uses["A"] == max(uses.values()) == 3
    assert len({frozenset(pair) for pair in pairs(plan) if pair[0] != pair[1]}) == 9
    assert plan.table["rank"].tolist() == list(range(1, 10))
    assert plan.table["score"].is_monotonic_decreasing
    assert any("groups were not checked" in choice for choice in plan.choices)


def test_the_default_cap_is_eased_no_more_than_needed():
    crosses = factorial("ABCDEFGHIJKL", "XYZ")
    crosses.loc[crosses["male"] == "X", "score"] += 100

    plan = choose_plan(crosses, Limits(n=11))

    assert plan.table["male"].value_counts().max() == 4
    assert "at most 4 per parent (eased from 3" in plan.choices[-1]


def test_a_cap_for_one_role_replaces_the_default_for_that_role_alone():
    crosses = factorial("ABCDEFGH", "STUVWXYZ")
    crosses.loc[(crosses["male"] == "X") | (crosses["female"] == "A"), "score"] += 100

    table = choose_plan(crosses, Limits(n=8, max_per_male=5)).table

    assert (table["male"] == "X").sum() == 5
    assert (table["female"] == "A").sum() == 2


def test_selfs_and_reciprocals_can_be_allowed():
    limits = Limits(n=4, allow_selfs=True, allow_reciprocals=True)
    assert len(set(pairs(choose_plan(factorial("AB", "AB"), limits)))) == 4


def test_the_parents_file_sets_groups_roles_and_availability():
    parents = parents_file(
        group={"A": "stiff", "B": "stiff", "C": "flint", "D": "flint", "E": "flint"},
        role={"A": "female", "B": "both", "C": "male", "D": "both"},
        available={"A": True, "E": False},
    )

    plan = choose_plan(factorial("ABCDE", "ABCDEF"), Limits(n=2), parents)

    eligible = set(plan.eligible["female"] + plan.eligible["male"])
    assert eligible == {"AC", "AD", "BC", "BD", "DB", "AF", "BF", "DF"}
    assert any("1, such as F" in choice for choice in plan.choices)


def test_types_share_the_plan_and_their_scale_does_not_matter():
    crosses = factorial("ABCDEFGH", "UVWXYZ")
    crosses["type"] = np.where(crosses["female"] < "D", "grain", "forage")
    scaled = crosses["score"].where(crosses["type"] == "grain", crosses["score"] * 1000 + 5000)

    plan = choose_plan(crosses, Limits(n=7))

    ranks = plan.table.groupby("type")["rank"].agg(list).to_dict()
    assert ranks == {"forage": [1, 2, 3, 4], "grain": [1, 2, 3]}
    assert pairs(choose_plan(crosses.assign(score=scaled), Limits(n=7))) == pairs(plan)


def test_a_small_type_passes_on_the_share_that_it_cannot_fill():
    lines = pd.DataFrame(
        {"genotype": list("ABCDEFG"), "type": ["G"] + ["F"] * 6, "score": range(7)}
    )

    table = choose_plan(lines, Limits(n=5)).table

    assert table["genotype"].tolist() == list("GFEDA")
    assert table["rank"].tolist() == [1, 2, 3, 4, 1]


def test_of_equally_good_plans_the_one_with_the_best_crosses_is_taken():
    crosses = factorial("123", "456")
    crosses["score"] = crosses["female"].astype(float) + 1.1 * crosses["male"].astype(float)

    plan = choose_plan(crosses, Limits(n=3))

    assert pairs(plan) == [("3", "6"), ("2", "5"), ("1", "4")]


def test_equal_scores_still_give_a_plan():
    assert len(choose_plan(factorial("ABCD", "WXYZ").assign(score=1.0), Limits(n=4)).table) == 4


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (
            Limits(n=7),
            r"of 16, 12 are eligible; left out: 4 that are selfs \(6 without reciprocals\)",
        ),
        (
            Limits(n=5, max_per_female=3, max_per_male=1),
            r"together: 5 crosses; at most 1 per male\.",
        ),
    ],
)
def test_an_impossible_request_says_why(limits, message):
    with pytest.raises(InputError, match=message):
        choose_plan(factorial("ABCD", "ABCD"), limits)


@pytest.mark.parametrize("seed", range(40))
def test_least_numbers_variety_and_lists_match_brute_force(seed, monkeypatch):
    monkeypatch.setattr(ilp, "BATCH", 1)
    rng = np.random.default_rng(seed)
    crosses = factorial("ABCD", "WXYZ", seed).assign(tested=rng.random(16) < 0.4)
    n, per_female, per_parent, variety, tested = map(int, rng.integers(1, [6, 3, 3, 7, 4]))

    def allowed(plan):
        females = Counter(cross.female for cross in plan if cross.female != "A")
        lines = Counter(line for cross in plan for line in cross[:2])
        return (
            min(females.values(), default=9) >= per_female
            and all(per_parent <= count <= 3 for line, count in lines.items() if line != "A")
            and 1 <= lines["A"] <= 2
            and len(lines) >= variety
            and sum(cross.tested for cross in plan) <= tested
            and ("B", "X") not in [cross[:2] for cross in plan]
        )

    plans = filter(allowed, combinations(crosses.itertuples(index=False), n))
    best = max(plans, key=lambda plan: sum(cross.score for cross in plan), default=None)
    limits = Limits(
        n=n,
        min_per_female=per_female,
        min_per_parent=per_parent,
        max_per_parent=3,
        use={"A": "1..2"},
        min_parents=variety,
        max_tested=tested,
        forbid=["X x B", "B*X"],
    )

    if best is None:
        with pytest.raises(InputError, match="No plan meets"):
            choose_plan(crosses, limits)
    else:
        assert set(pairs(choose_plan(crosses, limits))) == {cross[:2] for cross in best}


def test_quotas_hold_and_required_crosses_make_room_for_their_type():
    crosses = factorial("ABC", "UVWXYZ")
    crosses["type"] = crosses["female"].map({"A": "grain", "B": "forage", "C": "dual"})
    limits = Limits(n=8, quota={"grain": 4}, require=["BxU", "BxV", "BxW"], max_per_parent=6)

    counts = choose_plan(crosses, limits).table["type"].value_counts()

    assert counts.to_dict() == {"grain": 4, "forage": 3, "dual": 1}
    with pytest.raises(InputError, match="3 in all; a quota of 4 grain"):
        choose_plan(crosses, Limits(n=3, quota={"grain": 4}))


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"min_parents": 7}, r"together: 3 crosses; at least 7 different parents\."),
        ({"require": ["AxW"], "forbid": ["A"]}, r"that are forbidden; A × W is required\."),
        ({"min_per_male": 2, "max_per_male": 2}, "3 crosses; at most 2 per male; at least 2"),
        ({"min_per_parent": 2}, "3 crosses; at least 2 per female and 2 per male"),
        ({"use": {"Q": "1.."}}, "no line 'Q'"),
    ],
)
def test_a_clash_names_its_limits_and_no_others(limits, message):
    with pytest.raises(InputError, match=message):
        choose_plan(factorial("ABCD", "WXYZ"), Limits(n=3, max_per_female=3, **limits))
