from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from phenoray.data.folder import dataset_from_frames
from phenoray.errors import InputError
from phenoray.evaluation.schemes import make_folds, training_part
from programmes import small_programme

YEARS = {"a": 2020, "b": 2020, "c": 2021, "d": 2022, "e": 2023}


@pytest.fixture(scope="module")
def diallel():
    """Every cross of ten lines, both ways round."""
    rows = [(place, *pair) for place in YEARS for pair in permutations("ABCDEFGHIJ", 2)]
    trials = pd.DataFrame(rows, columns=["environment", "female", "male"])
    trials["yield_mg_ha"] = np.random.default_rng(0).uniform(5, 10, len(trials))
    places = pd.DataFrame({"environment": list(YEARS), "year": list(YEARS.values())})
    return dataset_from_frames(trials=trials, environments=places)


def pairs(records):
    return set(map(frozenset, zip(records["female"], records["male"], strict=True)))


@pytest.mark.parametrize("scheme", ["records", "hybrids", "genotypes", "parents", "environments"])
def test_each_record_is_predicted_once_and_with_its_reciprocal(diallel, scheme):
    folds = make_folds(diallel, scheme)

    assert [fold.number for fold in folds] == [1, 2, 3, 4, 5]
    assert (sum(fold.test for fold in folds) == 1).all()
    for fold in folds:
        for _, trial in diallel.trials.assign(train=fold.train, test=fold.test).groupby(
            "environment"
        ):
            assert not pairs(trial[trial["train"]]) & pairs(trial[trial["test"]])


def test_what_a_scheme_holds_out_is_absent_from_training(diallel):
    def parts(scheme):
        return [
            (diallel.trials[f.train], diallel.trials[f.test]) for f in make_folds(diallel, scheme)
        ]

    for train, test in parts("hybrids"):
        assert not pairs(train) & pairs(test)
    for train, test in parts("environments"):
        assert not test["environment"].isin(train["environment"]).any()
    for train, test in parts("parents"):
        assert len(train)
        assert (
            not test[["female", "male"]].isin({*train["female"], *train["male"]}).all(axis=1).any()
        )


def test_parents_holds_out_the_lines_on_trial_and_keeps_their_testers():
    data = small_programme()[1]
    for fold in make_folds(data, "parents"):
        assert (fold.train == ~fold.test).all()
        assert not data.trials["male"][fold.test].isin(data.trials["male"][fold.train]).any()


def test_years_look_only_backwards(diallel):
    years = diallel.trials["environment"].map(YEARS)

    folds = make_folds(diallel, "years")

    assert [fold.number for fold in folds] == [2021, 2022, 2023]
    for fold in folds:
        assert (fold.train == (years < fold.number)).all()
        assert (fold.test == (years == fold.number)).all()
    assert [fold.number for fold in make_folds(diallel, "years", 1)] == [2023]


def test_the_papers_protocols(diallel):
    (split,) = make_folds(diallel, "60-40")
    folds = make_folds(diallel, "pretrained")

    assert (split.train.mean(), split.test.mean()) == (0.6, 0.4)
    assert [fold.number for fold in folds] == [1, 2, 3, 4, 5]
    always_trains = np.all([fold.train for fold in folds], axis=0)
    assert always_trains.mean() == pytest.approx(1 / 6, abs=0.01)
    assert (sum(fold.test for fold in folds) == ~always_trains).all()


def test_given_folds_stand_unless_a_count_is_asked_for(diallel):
    numbers = np.arange(len(diallel.trials)) % 3
    data = replace(diallel, folds=pd.DataFrame({"genotypes": numbers}))

    folds = make_folds(data, "hybrids")

    assert [fold.number for fold in folds] == [0, 1, 2]
    assert all((fold.test == (numbers == fold.number)).all() for fold in folds)
    assert len(make_folds(data, "hybrids", 4)) == 4
    assert len(make_folds(data, "records")) == 5


def test_the_seed_decides_the_folds(diallel):
    first, again, other = (make_folds(diallel, "records", seed=seed)[0].test for seed in (1, 1, 2))

    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    ("scheme", "count", "message"),
    [
        ("environments", 6, "at least 6 environments for 6 folds, and the trials have 5"),
        ("records", 1, "nothing to learn from"),
        ("years", 4, "the trials have 2020, 2021, 2022, 2023"),
        ("60-40", 3, "single split"),
    ],
)
def test_impossible_folds_are_refused(diallel, scheme, count, message):
    with pytest.raises(InputError, match=message):
        make_folds(diallel, scheme, count)


@pytest.mark.parametrize("scheme", ["hybrids", "parents", "environments", "years"])
def test_samples_without_a_record_leave_with_what_they_tell_of(diallel, scheme):
    data = replace(diallel, growth=diallel.trials.assign(day=30))
    has_record = np.arange(len(data.trials)) % 7 > 0
    data = replace(data.subset(has_record), growth=data.growth)
    fold = make_folds(data, scheme)[0]

    part = training_part(data, fold)

    assert len(part.growth) > len(part.trials)
    assert set(part.growth["environment"]) == set(part.trials["environment"])
    assert pairs(part.growth) == pairs(part.trials)
