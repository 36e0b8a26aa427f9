"""`phenoray ui`: MLflow's pages for the runs so far."""

from typing import Annotated

from pydantic import Field

from phenoray.commands.settings import Settings
from phenoray.runtime.pages import serve_pages


class UiSettings(Settings):
    port: Annotated[int, Field(ge=1, le=65535)] = 5000
    """The port to serve on, for this machine alone."""


def ui(settings: UiSettings) -> None:
    serve_pages(settings.port)
