"""Pieces of work and searches, as Ray Tune trials."""

import pickle
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.schedulers import ASHAScheduler

from phenoray.errors import InputError
from phenoray.models.executor import (
    Objective,
    Piece,
    Result,
    Shared,
    Space,
    Trial,
    best_first,
    optuna_distributions,
)
from phenoray.runtime.cluster import Share, session, share_out
from phenoray.runtime.progress import progress_bar
from phenoray.runtime.threads import limit_threads

# A finished piece waits here, in the command's own scratch storage, and never in its result.
RESULT_FILE = "result.pickle"
MISTAKE = "input_error"
RETRIES = 1  # for a worker or a node that was lost
MOST_STAGES = 1_000_000


def map_pieces(
    function: Callable[[Shared, Piece], Result],
    shared: Shared,
    pieces: Sequence[Piece],
    name: str,
    storage: str,
    workers: int | None,
) -> list[Result]:
    with session():
        trials = _run_trials(
            _do_piece,
            (function, shared, pieces),
            share_out(workers, len(pieces)),
            _run_config(name, storage, _Watcher(name, len(pieces))),
            param_space={"piece": tune.grid_search(list(range(len(pieces))))},
        )
    results = {}
    for trial in trials:
        with trial.checkpoint.as_directory() as folder:
            results[trial.config["piece"]] = pickle.loads(Path(folder, RESULT_FILE).read_bytes())
    return [results[number] for number in range(len(pieces))]


def search_space(
    objective: Objective[Shared],
    shared: Shared,
    space: Space,
    count: int,
    seed: int,
    name: str,
    storage: str,
    workers: int | None,
) -> list[Trial]:
    import optuna
    from ray.tune.search.optuna import OptunaSearch

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with session():
        trials = _run_trials(
            _try_choices,
            (objective, shared),
            share_out(workers, count),
            _run_config(name, storage, _Watcher(name, count)),
            num_samples=count,
            search_alg=OptunaSearch(optuna_distributions(space), "loss", "min", seed=seed),
            scheduler=ASHAScheduler(metric="loss", mode="min", max_t=MOST_STAGES),
        )
    return best_first(Trial(dict(trial.config), trial.metrics["losses"]) for trial in trials)


def _do_piece(config: dict[str, int], work: Any) -> None:
    function, shared, pieces = work
    result = function(shared, pieces[config["piece"]])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, RESULT_FILE).write_bytes(pickle.dumps(result))
        tune.report({}, checkpoint=tune.Checkpoint.from_directory(folder))


def _try_choices(config: dict[str, Any], work: Any) -> None:
    objective, shared = work
    losses = []
    for loss in objective(shared, dict(config)):
        losses.append(float(loss))
        tune.report({"loss": losses[-1], "losses": list(losses)})


def _trial(config: dict[str, Any], body: Callable[..., None], work: Any, cores: int) -> None:
    limit_threads(cores)
    try:
        body(config, work)
    except InputError as error:  # the user's to hear at once, and not worth a retry
        tune.report({MISTAKE: str(error), "loss": float("inf")})


def _run_trials(
    body: Callable[..., None],
    work: Any,
    share: Share,
    run_config: tune.RunConfig,
    param_space: dict[str, Any] | None = None,
    **search: Any,
) -> list[Any]:
    trainable = tune.with_parameters(_trial, body=body, work=work, cores=share.cores)
    trials: Any = tune.Tuner(
        tune.with_resources(trainable, {"cpu": share.cores, "gpu": share.gpus}),
        param_space=param_space,
        tune_config=tune.TuneConfig(
            reuse_actors=True,
            max_concurrent_trials=share.workers,
            trial_dirname_creator=lambda trial: trial.trial_id,
            **search,
        ),
        run_config=run_config,
    ).fit()
    for trial in trials:
        if trial.metrics and MISTAKE in trial.metrics:
            raise InputError(trial.metrics[MISTAKE])
    if trials.errors:
        raise trials.errors[0]
    return list(trials)


def _run_config(name: str, storage: str, watcher: "_Watcher") -> tune.RunConfig:
    return tune.RunConfig(
        name=name,
        storage_path=storage,
        verbose=0,
        callbacks=[watcher],
        stop=_StopOnMistake(),
        failure_config=tune.FailureConfig(max_failures=RETRIES),
    )


class _StopOnMistake(tune.Stopper):
    _found = False

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        self._found |= MISTAKE in result
        return self._found

    def stop_all(self) -> bool:
        return self._found


class _Watcher(tune.Callback):
    def __init__(self, name: str, total: int) -> None:
        self._name, self._total = name, total

    def setup(self, *_: Any, **__: Any) -> None:
        self._bar = progress_bar(f"Ray Tune, {self._name}", "trials", self._total)

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        self._bar.update()

    def on_experiment_end(self, *_: Any, **__: Any) -> None:
        self._bar.close()
