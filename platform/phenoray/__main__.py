"""`python -m phenoray`, for where the package is on the path but not installed."""

from phenoray.cli import as_process

as_process()
