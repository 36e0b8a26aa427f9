import shutil

import numpy as np
import pandas as pd
import pytest

import phenoray
from phenoray.commands.predict import grid_environments
from phenoray.errors import InputError

KEYS = ["environment", "female", "male", "trait"]


def in_order(table, keys=KEYS):
    text = table.select_dtypes(exclude="number").columns
    return table.astype(dict.fromkeys(text, str)).sort_values(keys, ignore_index=True)


def fit(data, tmp_path):
    return phenoray.fit(data, model="progeny-mean", workers=1, out=tmp_path / "run")


def test_the_grid_has_each_cross_once_and_no_check(hybrid_run, hybrid_trials, tmp_path):
    phenoray.predict(hybrid_run, trait="yield_mg_ha", out=tmp_path / "grid")

    table = in_order(pd.read_parquet(tmp_path / "grid"))
    assert list(table) == [*KEYS, "predicted", "lower", "upper", "flag"]
    assert len(table) == len(table.drop_duplicates(KEYS)) == 12 * 5 * 4
    female, male = (
        table[role].map(hybrid_trials.groupby(role)["yield_mg_ha"].mean())
        for role in ("female", "male")
    )
    np.testing.assert_allclose(table["predicted"], (female + male) / 2)


@pytest.mark.parametrize("name", ["grid", "grid.csv"])
def test_ray_data_writes_what_one_process_does(name, hybrid_run, tmp_path, capsys):
    expected = phenoray.predict(hybrid_run, out=tmp_path / "whole").table()

    actual = phenoray.predict(hybrid_run, block_records=35, out=tmp_path / name).table()

    assert "Ray Data, grid: 7/7 blocks" in capsys.readouterr().err
    pd.testing.assert_frame_equal(in_order(actual), in_order(expected))


def test_a_moved_run_predicts_the_same(hybrid_folder, tmp_path):
    data = shutil.copytree(hybrid_folder, tmp_path / "data")
    before = phenoray.predict(fit(data, tmp_path), out=tmp_path / "before").table()
    shutil.rmtree(data)
    moved = (tmp_path / "run").rename(tmp_path / "elsewhere")

    pd.testing.assert_frame_equal(phenoray.predict(moved, out=tmp_path / "after").table(), before)


def test_listed_records_keep_their_order_and_strangers_are_flagged(hybrid_run, tmp_path):
    file = tmp_path / "records.csv"
    file.write_text("environment,genotype,female,male\nE2,,007,NA\nE0,Check,,\nE1,,new,M4\n")

    result = phenoray.predict(hybrid_run, records=file, trait="height_cm", out=tmp_path / "p.csv")

    table = result.table()
    assert table["female"].tolist() == ["007", "", "new"]
    assert table["genotype"][1] == "Check"
    assert table["flag"].tolist() == ["", "", "unknown parent"]


def test_parents_adds_untested_lines_in_their_roles(hybrid_trials, tmp_path):
    parents = pd.DataFrame(
        {
            "line": ["mother", "either", "lost"],
            "role": ["female", "both", "male"],
            "available": [True, True, False],
        }
    )
    run = fit({"trials": hybrid_trials, "parents": parents}, tmp_path)

    table = phenoray.predict(run, out=tmp_path / "grid").table()

    assert set(table["female"]) - set(hybrid_trials["female"]) == {"mother", "either"}
    assert set(table["male"]) - set(hybrid_trials["male"]) == {"either"}


def test_lines_with_markers_alone_are_predicted_in_new_environments(hybrid_trials, tmp_path):
    crosses = hybrid_trials[hybrid_trials["female"] != ""]
    trials = crosses[["environment", "yield_mg_ha"]].assign(genotype=crosses["female"])
    markers = pd.DataFrame({"line": ["000", "untested"], "snp1": [0, 2], "snp2": [2, 0]})
    run = fit({"trials": trials, "markers": markers}, tmp_path)
    places = pd.DataFrame({"environment": ["next year"]})

    table = phenoray.predict(run, environments=places, out=tmp_path / "grid.csv").table()

    assert list(table)[:3] == ["environment", "genotype", "trait"]
    assert set(table["genotype"]) == {*trials["genotype"], "untested"}
    assert set(table["environment"]) == {"next year"}


def test_a_grid_keeps_the_new_environments_that_it_was_made_for(hybrid_run, tmp_path):
    places = pd.DataFrame({"environment": ["wet", "dry"], "site": ["Ames", "Hays"]})

    result = phenoray.predict(hybrid_run, environments=places, out=tmp_path / "grid")

    kept = grid_environments(tmp_path / "grid", predictor=None).table
    assert kept["site"].to_dict() == {"wet": "Ames", "dry": "Hays"}
    assert len(result.table()) == 12 * 5 * 2 * 2


def test_a_grid_larger_than_the_disk_is_refused_before_any_work(hybrid_run, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)

    with pytest.raises(InputError, match=r"240 rows need about .* MB are free"):
        phenoray.predict(hybrid_run, trait="yield_mg_ha", out=tmp_path / "grid")

    assert not (tmp_path / "grid").exists()
