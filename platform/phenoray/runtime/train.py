"""A training loop on Ray Train's workers.

PyTorch is imported only inside the workers: Ray's controller loads this module too.
"""

import json
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import ray.train
from ray.experimental import internal_kv
from ray.train.v2._internal.execution.scaling_policy import FixedScalingPolicy
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from ray.util.placement_group import placement_group, remove_placement_group

from phenoray.errors import InputError
from phenoray.models.executor import Arrays, Metrics, Shared, Worker
from phenoray.runtime.capacity import Share
from phenoray.runtime.cluster import has_own_ray, session
from phenoray.runtime.journal import CHECKPOINT_FILE
from phenoray.runtime.meeting import backend_for, worker_device
from phenoray.runtime.progress import mention, progress_bar
from phenoray.runtime.threads import keep_to_share
from phenoray.runtime.watch import NodesLostError, Watch, attend, survey
from phenoray.runtime.work import Work

if TYPE_CHECKING:
    from torch import Tensor

CHECKPOINT_EVERY_S = 10.0
RETRIES = 2  # for a worker or a node that was lost


@dataclass(frozen=True)
class Mailbox:
    """Carries reports from the first worker to the driver, which alone talks to MLflow.

    It lives in Ray's key-value store, since a queue would cost a process.
    """

    prefix: str

    def send(self, metrics: Metrics, step: int) -> None:
        message = json.dumps([{name: float(value) for name, value in metrics.items()}, int(step)])
        internal_kv._internal_kv_put(f"{self.prefix}/{time.time_ns()}", message)

    def receive(self) -> list[tuple[Metrics, int]]:
        messages = []
        for key in sorted(internal_kv._internal_kv_list(self.prefix)):
            metrics, step = json.loads(internal_kv._internal_kv_get(key))
            messages.append((metrics, step))
            internal_kv._internal_kv_del(key)
        return messages


class TrainWorker:
    def __init__(self, mailbox: Mailbox) -> None:
        context = ray.train.get_context()
        self.rank: int = context.get_world_rank()
        self.count: int = context.get_world_size()
        self.device = worker_device()
        self._mailbox = mailbox
        self._next_checkpoint_s = 0.0

    def sum(self, values: "Tensor") -> "Tensor":
        import torch.distributed

        if self.count == 1:
            return values
        total = values.detach().to(self.device, copy=True).contiguous()
        torch.distributed.all_reduce(total)
        return total.to(values.device)

    def report(self, metrics: Metrics, step: int, checkpoint: Arrays | None = None) -> None:
        if self.rank == 0:
            self._mailbox.send(metrics, step)
        if checkpoint is None or not self._checkpoint_is_due():
            return
        with tempfile.TemporaryDirectory() as folder:
            saved = None
            if self.rank == 0:
                np.savez(Path(folder, CHECKPOINT_FILE), allow_pickle=False, **checkpoint)
                saved = ray.train.Checkpoint.from_directory(folder)
            ray.train.report({name: float(value) for name, value in metrics.items()}, saved)
        self._next_checkpoint_s = time.monotonic() + CHECKPOINT_EVERY_S

    def restore(self) -> Arrays | None:
        if (saved := ray.train.get_checkpoint()) is None:
            return None
        with saved.as_directory() as folder, np.load(Path(folder, CHECKPOINT_FILE)) as arrays:
            return dict(arrays)

    def _checkpoint_is_due(self) -> bool:
        """All workers must store one together, and their clocks differ."""
        import torch

        return bool(self.sum(torch.tensor([float(time.monotonic() >= self._next_checkpoint_s)])))


def train_workers(
    work: Work,
    loop: Callable[[Shared, Worker], Arrays],
    shared: Shared,
    on_report: Callable[[Metrics, int], None],
) -> Arrays:
    """Each try goes on from the journal's last checkpoint. Ray's own retries would wait for ever
    for a node that is gone, so these are made here, with the workers that are left."""
    with session():
        work.journal.leave_probe()
        load = ray.put((loop, shared))
        failures = 0
        while True:
            try:
                return _fit(work, load, _gather(work), on_report)
            except ray.train.TrainingFailedError as error:
                for failure in getattr(error, "worker_failures", {}).values():
                    if isinstance(failure, InputError):
                        raise InputError(str(failure)) from None
                failures += 1
                if failures > RETRIES:
                    raise
                mention(f"A worker of {work.name} failed. All start again.")


def _gather(work: Work) -> Share:
    """Wait until the cluster has room for all workers. Asking for it wakes an autoscaler."""
    share = survey().for_training(work.demand)
    if has_own_ray():
        return share
    room = placement_group([{"CPU": share.cores, "GPU": share.gpus}] * share.workers)
    watch = Watch(share, least=share.workers)
    try:
        while not room.wait(1):
            watch.check(queued=True)
            work.tick()
    except NodesLostError:
        return _gather(work)
    finally:
        remove_placement_group(room)
    return share


def _fit(work: Work, load: Any, share: Share, on_report: Callable[[Metrics, int], None]) -> Arrays:
    if work.journal.has_checkpoint():
        mention(f"Resuming {work.name} from its checkpoint.")
    mailbox = Mailbox(f"phenoray/{uuid.uuid4().hex}")
    config = {"load": load, "share": share, "mailbox": mailbox, "journal": work.journal}
    trainer = _Trainer(
        _work,
        train_loop_config=config,
        backend_config=backend_for(share),
        scaling_config=ray.train.ScalingConfig(
            num_workers=share.workers,
            use_gpu=share.gpus > 0,
            resources_per_worker={"CPU": share.cores, "GPU": share.gpus},
        ),
        run_config=ray.train.RunConfig(
            name=work.name,
            storage_path=work.journal.location,
            # Ray's hints are those of its older trainer.
            failure_config=ray.train.FailureConfig(controller_failure_limit=0),  # type: ignore[call-arg]
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=2),
        ),
    )
    with progress_bar(f"Ray Train, {work.name}, {share}", "steps") as bar:

        def relay() -> None:
            for metrics, step in mailbox.receive():
                on_report(metrics, step)
                bar.set_postfix(dict(list(metrics.items())[:2]), refresh=False)
                bar.update(max(step - bar.n, 0))
            work.tick()

        fitted: Any = attend(trainer.fit, relay)
    result: Arrays = fitted.return_value
    return result


class _Gathered(FixedScalingPolicy):
    """For workers whose room has been found already."""

    def after_controller_start(self, train_run_context: Any) -> None:
        pass

    def _maybe_send_resource_request(self) -> None:
        pass


class _Trainer(DataParallelTrainer):
    """Starts fewer helper processes, of 200 MB and two seconds each: none to hand out Ray datasets,
    none to ask for nodes, and, where Ray ends with the driver anyway, none to clean up after a
    driver that was killed."""

    def _initialize_and_run_controller(self, **parts: Any) -> Any:
        parts["scaling_policy"] = _Gathered(self.scaling_config)  # type: ignore[arg-type]
        return super()._initialize_and_run_controller(**parts)

    def _create_default_callbacks(self) -> list[Any]:
        unused = ["DatasetsCallback"] + ["PlacementGroupCleanerCallback"] * has_own_ray()
        return [c for c in super()._create_default_callbacks() if type(c).__name__ not in unused]


def _work(config: dict[str, Any]) -> Arrays | None:
    config["journal"].require_probe()
    keep_to_share(config["share"])
    loop, shared = ray.get(config["load"])
    worker = TrainWorker(config["mailbox"])
    result: Arrays = loop(shared, worker)
    return result if worker.rank == 0 else None
