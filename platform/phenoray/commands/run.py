"""`phenoray run`: the steps of an experiment file, each in a subfolder of one result."""

import re
import shutil
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import Field, model_validator

from phenoray.commands.framework import Command
from phenoray.commands.job import Job
from phenoray.commands.results import REPORT_FILE, Result
from phenoray.commands.settings import Location, Positional, ResultSettings, Source
from phenoray.data.yaml_text import load_yaml
from phenoray.errors import InputError
from phenoray.runtime.locations import is_remote, within

DEMO_FILE = Path(__file__).with_name("demo.yaml")
EXAMPLE = "steps:\n  - fit: {trait: yield_mg_ha}\n  - predict"
DATA_MARK = "{data}/"  # in a step's `data`: a folder within the experiment's

Steps = dict[str, tuple[Command, dict[str, Any]]]  # by the name of the step's folder


class RunSettings(ResultSettings):
    continues_files = True

    experiment: Annotated[Location, Positional()]
    """A YAML file that lists the steps, or `demo` for the one that comes with phenoray."""
    data: Source = None
    """The data for the steps that name none, in place of the file's `data`."""
    set: dict[str, Any] = Field(default={})
    """STEP.KEY=VALUE changes one step's setting, and KEY=VALUE every step's that has it."""
    out: Location = ""
    """Where the results go: a path or a URI. Default: results/EXPERIMENT."""

    @model_validator(mode="before")
    @classmethod
    def _name_after_experiment(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {"out": f"results/{Path(values.get('experiment', '')).stem}"} | values


def run(settings: RunSettings, job: Job) -> None:
    file = DEMO_FILE if settings.experiment == DEMO_FILE.stem else job.fetch(settings.experiment)
    planned = plan_steps(file, data=settings.data, changes=settings.set, out=settings.out)
    job.hash_input("experiment", file)
    results = {}
    for name, (command, checked) in planned.items():
        job.say(f"== {name}")
        if settings.device != "auto":
            checked = checked.model_copy(update={"device": settings.device})
        results[name] = _do_step(job, name, command, checked)
        job.simulated |= results[name].record["simulated"]
    for entry in job.folder.iterdir():
        if entry.is_dir() and entry.name not in planned:  # dropped before the run was resumed
            shutil.rmtree(entry)
    job.details["steps"] = list(results)
    _write_report(job, Path(settings.experiment).stem, results)


def _do_step(job: Job, name: str, command: Command, settings: ResultSettings) -> Result:
    """With a store, a finished step is also kept there, so that another head can resume."""
    folder = job.steps[settings.out] = job.folder / name
    mark = job.journal().part(".finished").part(name)
    copy, in_store = mark.part("files"), is_remote(job.settings.out)
    finished = bool(mark.pieces())
    if finished and in_store and not folder.exists():
        copy.download(download := job.scratch())
        download.rename(folder)
    again = {"resume": job.settings.resume, "overwrite": False}
    result = command.execute(settings.model_copy(update=again), job)
    assert result is not None
    if not finished:
        if in_store:
            copy.upload(folder)
        mark.keep(0, name)
    return result


def plan_steps(
    file: Path, *, data: object, changes: Mapping[str, object], out: str
) -> dict[str, tuple[Command, ResultSettings]]:
    """Each step's command and settings, all checked before the first one runs."""
    own_data, steps = _read_experiment(file)
    for key, value in changes.items():
        _change(steps, key, value)
    return _check_steps(steps, {"data": own_data if data is None else data}, out)


def _read_experiment(file: Path) -> tuple[object, Steps]:
    """The file's `data`, and its steps. A command's second unnamed step is COMMAND-2, and so on."""
    label = file.name
    try:
        content = load_yaml(file.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {label}: {error}") from None
    if isinstance(content, list):
        content = {"steps": content}
    if not (isinstance(content, dict) and isinstance(content.get("steps"), list)):
        raise InputError(f"{label} needs a list of steps, such as:\n{EXAMPLE}")
    if unknown := content.keys() - {"data", "steps"}:
        raise InputError(f"{label}: '{unknown.pop()}' is not a key here. Choose from: data, steps.")
    steps: Steps = {}
    uses: Counter[str] = Counter()
    for number, entry in enumerate(content["steps"] or [None], start=1):
        match list(entry.items()) if isinstance(entry, dict) else [(entry, None)]:
            case [(str(name), dict() | None as values)]:
                command = Command.named(name)
            case _:
                raise InputError(f"{label}: step {number} should look like these:\n{EXAMPLE}")
        if name == "run" or not issubclass(command.settings_class, ResultSettings):
            raise InputError(f"{label}: '{name}' cannot be a step.")
        values = {_setting(key): value for key, value in (values or {}).items()}
        uses[name] += "name" not in values
        folder = str(values.pop("name", name if uses[name] == 1 else f"{name}-{uses[name]}"))
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", folder) or folder in steps:
            raise InputError(
                f"{label}: step {number} cannot be named '{folder}'. Give it a name of its own, "
                "of small letters, digits and dashes."
            )
        steps[folder] = command, values
    return content.get("data"), steps


def _setting(key: object) -> str:
    return str(key).replace("-", "_")


def _change(steps: Steps, key: str, value: object) -> None:
    path = key.split(".")
    chosen = [steps[path.pop(0)]] if path[0] in steps and len(path) > 1 else list(steps.values())
    path[0] = _setting(path[0])
    chosen = [step for step in chosen if path[0] in step[0].settings_class.model_fields]
    if not chosen:
        raise InputError(f"--set {key}: no step has that setting. The steps: {', '.join(steps)}.")
    for _, values in chosen:
        values.update(_with_value(values, path, value))


def _with_value(values: object, path: list[str], value: object) -> dict[str, Any]:
    values = values if isinstance(values, dict) else {}
    inner = _with_value(values.get(path[0]), path[1:], value) if path[1:] else value
    return values | {path[0]: inner}


def _check_steps(
    steps: Steps, given: dict[str, object], out: str
) -> dict[str, tuple[Command, ResultSettings]]:
    """Each step takes what it needs from the latest step before it that gives that."""
    planned: dict[str, tuple[Command, ResultSettings]] = {}
    root = given["data"]
    for name, (command, values) in steps.items():
        if "out" in values:
            raise InputError(f"Step '{name}' cannot have its own `out`: it goes to --out/{name}.")
        fields = command.settings_class.model_fields
        taken = {key: value for key, value in given.items() if key in fields and value is not None}
        if "data" in fields and "data" not in taken | values:
            raise InputError(f"Step '{name}' needs data. Name it with --data.")
        if isinstance(own := values.get("data"), str) and own.startswith(DATA_MARK):
            if not isinstance(root, str):
                raise InputError(f"Step '{name}' reads {own}. Name the folder above with --data.")
            values["data"] = within(root, own.removeprefix(DATA_MARK))
        checked = command.check(taken | values | {"out": within(out, name)})
        assert isinstance(checked, ResultSettings)
        if checked.gives == "data" and given["data"] is not None and not planned:
            raise InputError(f"This experiment makes its own data, in step '{name}'.")
        if checked.gives == "run":
            given.pop("predictions", None)  # they were an earlier model's
        if checked.gives is not None:
            given[checked.gives] = checked.out
        planned[name] = command, checked
    return planned


def _write_report(job: Job, title: str, results: dict[str, Result]) -> None:
    import pandas as pd

    from phenoray.report.page import Links, Section, Table, write_page

    rows = [
        {
            "step": name,
            "seconds": result.record["duration_s"],
            "report": next((job.folder / name).glob(f"*{REPORT_FILE}"))
            .relative_to(job.folder)
            .as_posix(),
        }
        for name, result in results.items()
    ]
    table = pd.DataFrame(rows)
    reports = {f"The report of {row.step}": row.report for row in table[::-1].itertuples()}
    sections: list[Section] = [Links(reports), Table(table, caption="The steps, in order.")]
    write_page(job.folder / REPORT_FILE, f"Experiment {title}", sections, simulated=job.simulated)
