"""What Ray Tune and Ray Train are told about a piece of work."""

from dataclasses import dataclass

from phenoray.runtime.capacity import Demand
from phenoray.runtime.journal import Journal
from phenoray.runtime.tracking import TrackedRun


@dataclass(frozen=True)
class Work:
    name: str
    journal: Journal  # its own
    demand: Demand
    tracking: TrackedRun | None

    def tick(self) -> None:
        """Lets MLflow show the run, and its figures so far, while the workers are busy."""
        if self.tracking is not None:
            self.tracking.report({})
