'''What turns a module into a command.

A command is `commands/NAME.py`, with one settings class and one function, and a line in
`commands/registry.py`:

    class RankSettings(ResultSettings):
        main_table = "ranks.csv"

        run: Annotated[Location, Positional()]
        """The folder that `fit` wrote."""
        trait: list[str] = Field(default=[])
        """A trait to rank by. May be repeated."""
        count: Annotated[int, Flag("-n"), Field(gt=0)] = 20
        """How many to keep."""

    def rank(settings: RankSettings, job: Job) -> None:
        predictor = load_run(job, settings.run)
        ...
        write_csv(ranks, job.folder / "ranks.csv")
        write_page(job.folder / REPORT_FILE, "Ranks", sections, simulated=job.simulated)
        job.say(ranks.head().to_string())
        job.report({"best": best})

The class gives the flags and their help (`max_per_male` is `--max-per-male`; a list is a repeated
flag, a dict a repeated `KEY=VALUE`, a bool a switch), the keys in an experiment file, the arguments
of `phenoray.rank(...)` and the MLflow parameters.

The function writes its files, `report.html` among them, into `job.folder`, and raises `InputError`
for a user's mistake. When it returns, the folder gets its `run.json` and moves to `--out`. If the
class names a `main_table` and `--out` is `x.csv`, that table becomes `x.csv` and the other files
`x.report.html` and so on. `job.py` has the rest of what a job offers, and `inputs.py` reads data
folders and fitted runs.

Work that goes through `job.executor()` is kept as it finishes, so `--resume` needs nothing more.

In an experiment, a result fills in the later steps' setting that its class `gives`: `data` from
`simulate`, `run` from `fit`, and `predictions` from `predict`.
'''

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, get_type_hints

from pydantic import ValidationError

from phenoray.commands.job import Job
from phenoray.commands.registry import COMMANDS
from phenoray.commands.results import Result
from phenoray.commands.settings import ResultSettings, Settings, is_positional
from phenoray.errors import InputError


@dataclass(frozen=True)
class Command:
    name: str
    settings_class: type[Settings]
    function: Callable[..., None]

    @classmethod
    def named(cls, name: str) -> "Command":
        if name not in COMMANDS:
            raise InputError(f"There is no command '{name}'. Choose from: {', '.join(COMMANDS)}.")
        function = getattr(importlib.import_module(f"phenoray.commands.{name}"), name)
        return cls(name, get_type_hints(function)["settings"], function)

    def check(self, values: Mapping[str, object]) -> Settings:
        try:
            return self.settings_class.model_validate(values)
        except ValidationError as error:
            problems = " ".join(self._in_words(problem) for problem in error.errors())
            raise InputError(f"Settings of '{self.name}': {problems}") from None

    def execute(self, settings: Settings, parent: Job | None = None) -> Result | None:
        """`parent` is the experiment that this is a step of."""
        if not isinstance(settings, ResultSettings):
            self.function(settings)
            return None
        return Job(self.name, settings, parent).carry_out(self.function)

    def __call__(self, *arguments: object, **values: object) -> Result | None:
        fields = self.settings_class.model_fields
        positional = [name for name, field in fields.items() if is_positional(field)]
        if len(arguments) > len(positional):
            raise TypeError(f"{self.name}() takes only {positional} by position.")
        return self.execute(self.check(dict(zip(positional, arguments, strict=False), **values)))

    def _in_words(self, problem: Mapping[str, Any]) -> str:
        key = ".".join(str(part) for part in problem["loc"] if not isinstance(part, int))
        if problem["type"] == "missing":
            return f"'{key}' is needed."
        if problem["type"] == "extra_forbidden":
            choices = ", ".join(self.settings_class.model_fields)
            return f"'{key}' is not a setting. Choose from: {choices}."
        if problem["type"] == "value_error":
            reason = str(problem["ctx"]["error"]).removesuffix(".")
            return f"'{key}': {reason}." if key else f"{reason}."
        return f"'{key}' is {problem['input']!r}. {problem['msg']}."
