import subprocess
import sys

import pytest

from phenoray.cli import main
from phenoray.commands.registry import COMMANDS


def imported_by(*arguments):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from phenoray.cli import main; sys.exit(main())"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return set(done.stderr.split())


def test_the_list_of_commands_imports_no_library():
    assert not imported_by("--help") & {"pydantic", "pandas", "numpy", "pyarrow"}


def test_a_small_prediction_needs_neither_ray_nor_torch(hybrid_run, tmp_path):
    assert not imported_by("predict", hybrid_run, "--out", tmp_path / "p.csv") & {"ray", "torch"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])

    assert f"usage: phenoray {name}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fitt", "invalid choice: 'fitt'"),
        ("fit DATA", "--out"),
        ("fit nowhere --out new", "no file or folder nowhere"),
        ("fit DATA --out new.csv", "writes a folder"),
        ("fit DATA --out DATA/trials.csv/new", "trials.csv"),
        ("fit DATA --out nothing://new", "Cannot open"),
        ("fit DATA --workers 0 --out new", "'workers' is '0'"),
        ("fit DATA --model oracle --out new", "no model 'oracle'"),
        ("fit DATA --model progeny-mean --trait taste --out new", "cannot predict 'taste'"),
        ("fit DATA --model progeny-mean --option depth --out new", "KEY=VALUE"),
        ("fit DATA --model progeny-mean --option depth=3 --out new", "depth"),
        ("predict DATA --out new", "not a fitted model"),
        ("predict RUN --trait taste --out new", "'taste' was not fitted"),
        ("predict RUN --day 40 --out new", "Only a crop model"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(
    arguments, cause, hybrid_folder, hybrid_run, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    words = arguments.split()
    words = [w.replace("DATA", str(hybrid_folder)).replace("RUN", str(hybrid_run)) for w in words]

    assert main(words) == 2

    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert not list(tmp_path.iterdir())
