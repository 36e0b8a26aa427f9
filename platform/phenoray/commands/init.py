"""`phenoray init`: a data folder to fill in."""

from importlib import resources
from pathlib import Path
from typing import Annotated

from phenoray.commands.settings import Location, Positional, Settings
from phenoray.errors import InputError


class InitSettings(Settings):
    folder: Annotated[Location, Positional()]
    """A new or empty folder on this machine."""


def init(settings: InitSettings) -> None:
    folder = Path(settings.folder).expanduser()
    try:
        if "://" in settings.folder or (folder.exists() and any(folder.iterdir())):
            raise InputError(f"{settings.folder} is not a new or empty local folder. Give one.")
        folder.mkdir(parents=True, exist_ok=True)
        for file in (resources.files("phenoray.data") / "template").iterdir():
            (folder / file.name).write_bytes(file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from None
    print(f"Fill in {folder / 'trials.csv'}, as README.txt says. Then: phenoray check {folder}")
