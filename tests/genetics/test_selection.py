from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from phenoray.data.folder import read_dataset
from phenoray.genetics.forests import ForestShape, grow_forest, shap_importance
from phenoray.genetics.panel import Panel, genotype_values
from phenoray.genetics.selection import elbow_count, select_quickly
from phenoray.genetics.settings import SelectionSettings
from planted import TRAIT, structured_panel


@pytest.fixture(scope="module")
def planted():
    return structured_panel(lines=300, markers=5000)


def selected(data, **settings):
    table = select_quickly(Panel.of(data, TRAIT, SelectionSettings(**settings)), seed=0)
    return table.set_index(data.markers.names[table.index])


def test_causal_markers_are_found_and_those_that_follow_structure_are_not(planted):
    data, causal, followers = planted
    tags = data.markers.names[data.markers.names.get_indexer(causal) + 1]

    table = selected(data)

    cross = table.index[table["cross"]]
    assert (causal.isin(cross) | tags.isin(cross)).sum() >= 4
    assert cross.difference([*causal, *tags]).empty
    assert table.index[table["union"]].intersection(followers).empty


def test_without_the_correction_structure_would_pass_for_genes(planted):
    data, _, followers = planted

    assert selected(data, groups=1).index[0] in followers


def test_boruta_confirms_next_to_nothing_for_a_shuffled_trait(planted):
    panel = Panel.of(planted[0], TRAIT, SelectionSettings())
    random = np.random.default_rng(0)

    shuffled = [replace(panel, values=random.permutation(panel.values)) for _ in range(3)]

    assert sum(select_quickly(each, seed=0)["by_boruta"].sum() for each in shuffled) <= 1


def test_sorghum_flowering_maps_to_the_chromosome_of_ma1(shared_data):
    table = selected(read_dataset(shared_data / "sorghum-flowering"))

    assert table.index[:3].str.startswith("S6_").all()
    assert table["cross"].iloc[:3].all()


def test_a_trial_of_late_lines_is_not_taken_for_a_late_trial():
    trials = pd.DataFrame(
        {"environment": list("xxyy"), "genotype": list("abbc"), TRAIT: [50.0, 55, 75, 80]}
    ).assign(female="", male="", type="")

    np.testing.assert_allclose(genotype_values(trials, TRAIT)["value"], [-5, 0, 5], atol=1e-6)


def test_shap_values_are_in_the_unit_of_the_trait():
    features = np.tile(np.float32([[0, 1], [2, 1]]), (50, 1))
    forest = grow_forest(features, 3 * features[:, 0], ForestShape(trees=20), seed=0)

    np.testing.assert_allclose(shap_importance(forest, features), [3, 0], atol=0.05)


@pytest.mark.parametrize(
    ("importance", "count"), [([9, 8, 7, 0.3, *np.linspace(0.2, 0.1, 60)], 4), ([0, 0, 0], 0)]
)
def test_the_cut_falls_at_the_elbow(importance, count):
    assert elbow_count(np.array(importance, dtype=float)) == count
