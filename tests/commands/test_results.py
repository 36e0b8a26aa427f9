import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import phenoray
from phenoray.commands.results import Destination
from phenoray.errors import InputError
from phenoray.runtime.home import RAY_JOB_VARIABLE
from phenoray.runtime.locations import copy_out, open_location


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


def test_results_go_to_a_store_and_come_back(hybrid_folder, hybrid_run, store, tmp_path):
    for _ in range(2):
        run = phenoray.fit(
            hybrid_folder, model="progeny-mean", workers=1, out=store.uri("run"), overwrite=True
        )
    for name in ("grid", "grid.csv"):
        table = phenoray.predict(run, out=store.uri(name)).table()

        assert table.equals(phenoray.predict(hybrid_run, out=tmp_path / name).table())
    assert not [name for name in store.files() if "partial" in name or "unfinished" in name]


def test_a_stores_keys_stay_out_of_the_record(hybrid_run, store):
    out = store.uri("keyed").replace("s3://", "s3://someone:hush@")

    assert "hush" not in json.dumps(phenoray.predict(hybrid_run, out=out).record)


def test_a_half_uploaded_grid_cannot_be_read_and_blocks_no_new_try(hybrid_run, store, monkeypatch):
    def upload_until_the_record(source, system, path):
        if source.name == "_run.json":
            raise KeyboardInterrupt
        copy_out(source, system, path)

    out = store.uri("cut")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("phenoray.commands.results.copy_out", upload_until_the_record)
        phenoray.predict(hybrid_run, out=out)

    assert "part-000000.parquet" in store.files("cut")
    system, path = open_location(out)
    with pytest.raises(ValueError, match="unfinished"):
        pd.read_parquet(path, filesystem=system)
    assert len(phenoray.predict(hybrid_run, out=out, resume=True).table()) == 12 * 5 * 4 * 2


def test_a_submitted_job_does_not_write_into_its_upload(hybrid_run, tmp_path, monkeypatch):
    monkeypatch.setenv(RAY_JOB_VARIABLE, "{}")

    with pytest.raises(InputError, match="would be lost"):
        phenoray.predict(hybrid_run, out=tmp_path / "working_dir_files" / "upload" / "grid")


@pytest.mark.parametrize("name", ["grid", "grid.csv"])
def test_a_full_disk_gets_one_message_and_no_result(name, hybrid_run, tmp_path):
    mount = f"mount -t tmpfs -o size=24k none {tmp_path}"
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", *mount.split()]).returncode:
        pytest.skip("needs leave to mount a small disk of its own")
    predict = f"{sys.executable} -m phenoray predict {hybrid_run} --out {tmp_path / name}"
    script = f"{mount} && {predict} --block-records 80; status=$?; ls {tmp_path}; exit $status"

    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)

    assert done.returncode == 2
    assert re.search("The disk is (too )?full", done.stderr)
    assert "Traceback" not in done.stderr
    assert name not in done.stdout.split()
