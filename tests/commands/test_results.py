import json
import shutil

import pytest
from pyarrow import fs

import phenoray
from phenoray.commands import results
from phenoray.commands.results import Destination
from phenoray.errors import InputError
from phenoray.runtime import locations


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_result_says_how_it_was_made(hybrid_run):
    record = json.loads((hybrid_run / "run.json").read_text())

    assert record["phenoray_format"] == 1
    assert (record["settings"]["model"], record["seed"]) == ("progeny-mean", 0)
    assert len(record["inputs"]["trials.csv"]) == 64
    assert {"phenoray", "numpy", "ray"} <= set(record["versions"])
    assert (hybrid_run / "report.html").is_file()


def test_a_single_file_has_its_record_and_report_beside_it(hybrid_run, tmp_path):
    phenoray.predict(hybrid_run, out=tmp_path / "grid.csv")

    assert names(tmp_path) == ["grid.csv", "grid.report.html", "grid.run.json"]


@pytest.mark.parametrize("name", ["grid", "grid.csv"])
def test_a_result_is_replaced_only_on_request_and_only_by_a_whole_one(name, hybrid_run, tmp_path):
    first = phenoray.predict(hybrid_run, out=tmp_path / name)
    before = names(tmp_path)

    with pytest.raises(InputError, match="--overwrite"):
        phenoray.predict(hybrid_run, out=first)
    with pytest.raises(InputError, match="Only a crop model"):
        phenoray.predict(hybrid_run, out=first, day=3, overwrite=True)
    assert first.table()["trait"].nunique() == 2

    phenoray.predict(hybrid_run, out=first, trait="height_cm", overwrite=True)
    assert set(first.table()["trait"]) == {"height_cm"}
    assert names(tmp_path) == before


def test_a_strangers_folder_is_never_replaced(hybrid_run, tmp_path):
    (tmp_path / "run.json").write_text('{"of": "another program"}')

    with pytest.raises(InputError, match="not a phenoray result"):
        phenoray.predict(hybrid_run, out=tmp_path, overwrite=True)

    assert names(tmp_path) == ["run.json"]


def test_a_result_never_replaces_its_own_input(hybrid_run, tmp_path):
    run = shutil.copytree(hybrid_run, tmp_path / "run")

    with pytest.raises(InputError, match="would replace the input"):
        phenoray.predict(run, out=run, overwrite=True)

    assert names(run) == names(hybrid_run)


def test_an_empty_current_folder_is_filled_in_place(hybrid_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert len(phenoray.predict(hybrid_run, out=".").table()) == 12 * 5 * 4 * 2


def test_two_commands_cannot_write_one_result(hybrid_run, tmp_path):
    out = str(tmp_path / "grid")

    with Destination(out, None, overwrite=False).workspace() as first:
        with pytest.raises(InputError, match="Another command"):
            phenoray.predict(hybrid_run, out=out)
        assert first.is_dir()


def test_results_go_to_a_store_and_come_back(hybrid_folder, hybrid_run, tmp_path, monkeypatch):
    store = fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem())
    open_location = locations.open_location

    def open_store(location):
        inside = location.removeprefix("store://")
        return open_location(location) if inside == location else (store, inside)

    for module in (locations, results):
        monkeypatch.setattr(module, "open_location", open_store)

    for _ in range(2):
        run = phenoray.fit(
            hybrid_folder, model="progeny-mean", workers=1, out="store://b/run", overwrite=True
        )
    table = phenoray.predict(run, out="store://b/grid.csv").table()

    assert table.equals(phenoray.predict(hybrid_run, out=tmp_path / "local.csv").table())
