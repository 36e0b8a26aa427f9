"""Pieces of work and searches, as Ray Tune trials. Each goes into the journal as it finishes."""

import sys
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler

from phenoray.errors import InputError
from phenoray.models.executor import (
    Choice,
    Objective,
    Piece,
    Result,
    Shared,
    Space,
    Trial,
    optuna_distributions,
)
from phenoray.runtime.capacity import Share
from phenoray.runtime.cluster import session
from phenoray.runtime.progress import mention, progress_bar
from phenoray.runtime.threads import keep_to_share
from phenoray.runtime.tracking import TrackedRun
from phenoray.runtime.watch import Watch, survey
from phenoray.runtime.work import Work

MISTAKE = "input_error"
RETRIES = 2  # for a worker or a node that was lost
MOST_STAGES = 1_000_000
RANDOM_TRIALS = 10  # before Optuna begins to learn from the results


def do_pieces(
    work: Work,
    function: Callable[[Shared, Piece], Result],
    shared: Shared,
    pieces: Mapping[int, Piece],
) -> None:
    _run_trials(
        work,
        _do_piece,
        (function, shared, pieces, work.journal),
        len(pieces),
        param_space={"piece": tune.grid_search(list(pieces))},
    )


def search_space(
    work: Work,
    objective: Objective[Shared],
    shared: Shared,
    space: Space,
    count: int,
    seed: int,
    done: list[Trial],
) -> None:
    """Go on from the trials that are `done`, until there are `count`."""

    def keep(choices: dict[str, Choice], losses: list[float]) -> None:
        done.append(Trial(choices, losses))
        work.journal.keep(len(done), done[-1])

    _run_trials(
        work,
        _try_choices,
        (objective, shared),
        count - len(done),
        on_losses=keep,
        num_samples=count - len(done),
        search_alg=_searcher(space, count, seed, done),
        scheduler=ASHAScheduler(metric="loss", mode="min", max_t=MOST_STAGES),
    )


def _searcher(space: Space, count: int, seed: int, done: Sequence[Trial]) -> Any:
    """The random draws are made beforehand, so that they are the same after an interruption."""
    import optuna
    from ray.tune.search.optuna import OptunaSearch

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    distributions = optuna_distributions(space)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    draws = [study.ask(distributions).params for _ in range(min(count, RANDOM_TRIALS))]
    for trial in done:
        if trial.choices in draws:
            draws.remove(trial.choices)
    searcher = OptunaSearch(distributions, "loss", "min", draws, seed=(seed + 1) % 2**32)
    for trial in done:
        searcher.add_evaluated_point(trial.choices, trial.losses[-1])
    return searcher


def _do_piece(config: dict[str, int], load: Any) -> None:
    function, shared, pieces, journal = load
    journal.require_probe()
    started_s = time.perf_counter()
    journal.keep(config["piece"], function(shared, pieces[config["piece"]]))
    _report(seconds=time.perf_counter() - started_s)


def _try_choices(config: dict[str, Any], load: Any) -> None:
    objective, shared = load
    losses = []
    for loss in objective(shared, dict(config)):
        losses.append(float(loss))
        _report(loss=losses[-1], losses=list(losses))


def _report(**figures: object) -> None:
    tune.report({**figures, "node": ray.get_runtime_context().get_node_id()})


def _trial(config: dict[str, Any], body: Callable[..., None], load: Any, share: Share) -> None:
    keep_to_share(share)
    try:
        body(config, load)
    except InputError as error:  # the user's to hear at once, and not worth a retry
        tune.report({MISTAKE: str(error), "loss": float("inf")})


def _run_trials(
    work: Work,
    body: Callable[..., None],
    load: Any,
    count: int,
    *,
    param_space: dict[str, Any] | None = None,
    on_losses: Callable[[dict[str, Choice], list[float]], None] | None = None,
    **search: Any,
) -> None:
    _import_tensorboard_writer()
    with session():
        share = survey().for_pieces(work.demand, count)
        work.journal.leave_probe()
        trainable = tune.with_parameters(_trial, body=body, load=load, share=share)
        with progress_bar(f"Ray Tune, {work.name}", "trials", count) as bar:
            trials: Any = tune.Tuner(
                tune.with_resources(trainable, {"cpu": share.cores, "gpu": share.gpus}),
                param_space=param_space,
                tune_config=tune.TuneConfig(
                    reuse_actors=True,
                    max_concurrent_trials=share.workers,
                    trial_dirname_creator=lambda trial: trial.trial_id,
                    **search,
                ),
                run_config=tune.RunConfig(
                    name=f"tune-{uuid.uuid4().hex[:8]}",
                    storage_path=work.journal.location,
                    verbose=0,
                    callbacks=[_Follower(work, Watch(share), bar, on_losses)],
                    stop=_StopOnMistake(),
                    failure_config=tune.FailureConfig(max_failures=RETRIES),
                ),
            ).fit()
    for trial in trials:
        if trial.metrics and MISTAKE in trial.metrics:
            raise InputError(trial.metrics[MISTAKE])
    if trials.errors:
        raise trials.errors[0]


def _import_tensorboard_writer() -> None:
    """Left to Tune, it would bring in PyTorch, for the sake of a type hint."""
    if "torch" not in sys.modules:
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            import_module("tensorboardX")
        finally:
            del sys.modules["torch"]


class _StopOnMistake(tune.Stopper):
    _found = False

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        self._found |= MISTAKE in result
        return self._found

    def stop_all(self) -> bool:
        return self._found


class _Follower(tune.Callback):
    """On the driver: shows, tracks and keeps the trials."""

    def __init__(
        self,
        work: Work,
        watch: Watch,
        bar: Any,
        on_losses: Callable[[dict[str, Choice], list[float]], None] | None,
    ) -> None:
        self._work, self._watch, self._bar, self._on_losses = work, watch, bar, on_losses

    def __getstate__(self) -> dict[str, Any]:
        """Tune stores its callbacks, for a way of resuming that is not used here."""
        return {}

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self._watch.check()
        self._work.tick()

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        result = trial.last_result
        if MISTAKE in result:
            return
        if self._on_losses is not None:
            self._on_losses(dict(trial.config), result["losses"])
        self._track(trial, failed=False)
        self._bar.update()

    def on_trial_recover(self, *_: Any, **__: Any) -> None:
        mention(f"A trial of {self._work.name} failed. It starts again.")

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._track(trial, failed=True)

    def _track(self, trial: Any, *, failed: bool) -> None:
        if self._work.tracking is None:
            return
        result, name = trial.last_result, f"{self._work.name} {trial.trial_id}"
        started_s = trial.run_metadata.start_time
        run = TrackedRun(name, trial.config, self._work.tracking, started_s=started_s)
        run.tags |= {"tune.trial": trial.trial_id, "ray.node": result.get("node", "")}
        for stage, loss in enumerate(result.get("losses", []), start=1):
            run.report({"loss": loss}, stage)
        run.report({"seconds": result.get("time_total_s", 0.0)})
        run.end("FAILED" if failed else "FINISHED")
