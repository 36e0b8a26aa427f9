import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from phenoray.genetics import structure
from phenoray.genetics.calls import Calls
from phenoray.genetics.structure import find_structure, identity_by_state


def population(groups, lines=120, markers=400):
    random = np.random.default_rng(groups)
    group = np.arange(lines) % groups
    dosage = random.binomial(2, random.beta(2, 2, (groups, markers))[group]).astype(np.int8)
    return Calls(dosage, np.arange(lines), np.arange(lines)), np.arange(markers), group


def test_similarity_is_the_share_of_equal_calls_among_those_in_common():
    random = np.random.default_rng(0)
    dosages = random.choice(np.float32([0, 0.5, 1, 2, np.nan]), (6, 50))
    expected = [[np.mean((a == b)[~np.isnan(a + b)]) for b in dosages] for a in dosages]

    np.testing.assert_allclose(identity_by_state(dosages, dosages), expected, rtol=1e-6)


def test_all_axes_together_give_back_the_distances():
    calls, columns, _ = population(2, lines=9)
    dosages = calls.at(columns)

    found = find_structure(calls, columns, None, seed=0)

    squared = cdist(found.coordinates, found.coordinates, "sqeuclidean")
    np.testing.assert_allclose(squared, 2 - 2 * identity_by_state(dosages, dosages), atol=1e-4)


@pytest.mark.parametrize("landmarks", [2000, 100])
@pytest.mark.parametrize("groups", [1, 2, 5])
def test_the_number_of_groups_comes_from_the_data(groups, landmarks, monkeypatch):
    monkeypatch.setattr(structure, "MOST_LANDMARKS", landmarks)
    calls, columns, truth = population(groups)

    found = find_structure(calls, columns, None, seed=0)

    table = pd.crosstab(truth, found.groups)
    assert table.shape == (groups, groups)
    assert (table > 0).to_numpy().sum() == groups
    assert found.leading_axes == groups - 1


def test_the_user_may_fix_the_groups_or_ask_for_none():
    calls, columns, _ = population(3)

    assert find_structure(calls, columns, 2, seed=0).groups.max() == 1
    assert find_structure(calls, columns, 1, seed=0).basis().shape[1] == 1
