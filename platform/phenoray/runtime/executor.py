"""The executor that runs a model's work on Ray. Each library is imported when its work comes."""

from collections.abc import Callable, Sequence

from phenoray.models.executor import (
    Arrays,
    Metrics,
    Objective,
    Piece,
    Result,
    Shared,
    Space,
    Trial,
    Worker,
)


class RayExecutor:
    """Checkpoints and finished trials go to `storage`, an absolute path or a URI that all nodes
    reach, each under its work's name. `workers` defaults to one per GPU, or else per core."""

    def __init__(
        self,
        storage: str,
        *,
        workers: int | None = None,
        on_report: Callable[[Metrics, int], None],
    ) -> None:
        self.storage, self.workers, self._on_report = storage, workers, on_report
        self._names: set[str] = set()

    def map(
        self,
        function: Callable[[Shared, Piece], Result],
        shared: Shared,
        pieces: Sequence[Piece],
        *,
        name: str,
    ) -> list[Result]:
        if len(pieces) <= 1 or self.workers == 1:
            return [function(shared, piece) for piece in pieces]
        from phenoray.runtime.tune import map_pieces

        return map_pieces(function, shared, pieces, self._claim(name), self.storage, self.workers)

    def search(
        self,
        objective: Objective[Shared],
        shared: Shared,
        space: Space,
        *,
        trials: int,
        seed: int,
        name: str,
    ) -> list[Trial]:
        from phenoray.runtime.tune import search_space

        found = search_space(
            objective, shared, space, trials, seed, self._claim(name), self.storage, self.workers
        )
        self.report({f"{name}/best_loss": found[0].losses[-1]})
        return found

    def train(
        self, loop: Callable[[Shared, Worker], Arrays], shared: Shared, *, name: str
    ) -> Arrays:
        from phenoray.runtime.train import train_workers

        return train_workers(
            loop, shared, self._claim(name), self.storage, self.workers, self._on_report
        )

    def report(self, metrics: Metrics, step: int = 0) -> None:
        self._on_report(metrics, step)

    def _claim(self, name: str) -> str:
        """Ray would take a name that it has seen for work to resume, and return the old result."""
        if name in self._names:
            raise ValueError(f"Two pieces of work are both named '{name}'.")
        self._names.add(name)
        return name
