"""Predict every cross in every season from a few field trials.

Each command is a function here, with the command's settings as its arguments:

    run = phenoray.fit("trials", trait="yield_mg_ha", out="run")
    plan = phenoray.select(run, trait="yield_mg_ha", n=20, out="plan.csv").table()
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from phenoray.errors import InputError

__all__ = ["InputError"]
__version__ = "0.1.0"


# The commands are imported by name, on first use, so that no module depends on them through this.
def __getattr__(name: str) -> Callable[..., Any]:
    if name not in import_module("phenoray.commands.registry").COMMANDS:
        raise AttributeError(f"module 'phenoray' has no attribute '{name}'")
    command: Callable[..., Any] = import_module("phenoray.commands.framework").Command.named(name)
    return command


def __dir__() -> list[str]:
    return [*__all__, *import_module("phenoray.commands.registry").COMMANDS]
