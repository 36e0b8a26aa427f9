"""A training loop on Ray Train's workers.

PyTorch is imported only inside the workers: Ray's controller loads this module too.
"""

import json
import tempfile
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

import numpy as np
import ray.train
from ray.experimental import internal_kv
from ray.train.backend import Backend, BackendConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from phenoray.errors import InputError
from phenoray.models.executor import Arrays, Metrics, Shared, Worker
from phenoray.runtime.cluster import has_own_ray, session, share_out
from phenoray.runtime.progress import progress_bar
from phenoray.runtime.threads import limit_threads

if TYPE_CHECKING:
    from torch import Tensor

CHECKPOINT_FILE = "checkpoint.npz"
CHECKPOINT_EVERY_S = 10.0
POLL_EVERY_S = 0.25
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
        self.device = _device()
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
    loop: Callable[[Shared, Worker], Arrays],
    shared: Shared,
    name: str,
    storage: str,
    workers: int | None,
    on_report: Callable[[Metrics, int], None],
) -> Arrays:
    with session():
        share = share_out(workers)
        if 0 < share.gpus < 1:
            raise InputError(f"--workers {share.workers} needs a GPU for each, and Ray has fewer.")
        mailbox = Mailbox(f"phenoray/{uuid.uuid4().hex}")
        work = ray.put((loop, shared))
        trainer = _Trainer(
            _work,
            train_loop_config={"work": work, "cores": share.cores, "mailbox": mailbox},
            backend_config=_backend(),
            scaling_config=ray.train.ScalingConfig(
                num_workers=share.workers,
                use_gpu=share.gpus > 0,
                resources_per_worker={"CPU": share.cores, "GPU": share.gpus},
            ),
            run_config=ray.train.RunConfig(
                name=name,
                storage_path=storage,
                failure_config=ray.train.FailureConfig(max_failures=RETRIES),
                checkpoint_config=ray.train.CheckpointConfig(num_to_keep=2),
            ),
        )
        fitting = _in_background(trainer.fit)
        with progress_bar(f"Ray Train, {name}, {share.workers} workers", "steps") as bar:
            finished = False
            while not finished:
                finished = bool(wait([fitting], POLL_EVERY_S).done)
                for metrics, step in mailbox.receive():
                    on_report(metrics, step)
                    bar.set_postfix(dict(list(metrics.items())[:2]), refresh=False)
                    bar.update(max(step - bar.n, 0))
    for failure in getattr(fitting.exception(), "worker_failures", {}).values():
        if isinstance(failure, InputError):
            raise failure
    result: Arrays = fitting.result().return_value
    return result


class _Trainer(DataParallelTrainer):
    """Starts fewer helper processes, of 200 MB and two seconds each: none to hand out Ray datasets,
    and, where Ray ends with the driver anyway, none to clean up after a driver that was killed."""

    def _create_default_callbacks(self) -> list[Any]:
        unused = ["DatasetsCallback"] + ["PlacementGroupCleanerCallback"] * has_own_ray()
        return [c for c in super()._create_default_callbacks() if type(c).__name__ not in unused]


def _work(config: dict[str, Any]) -> Arrays | None:
    limit_threads(config["cores"])
    loop, shared = ray.get(config["work"])
    worker = TrainWorker(config["mailbox"])
    result: Arrays = loop(shared, worker)
    return result if worker.rank == 0 else None


def _in_background(function: Callable[[], Any]) -> Future[Any]:
    """On a thread that does not hold up the process after Ctrl-C, as a pool's would."""
    future: Future[Any] = Future()

    def call() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=call, daemon=True).start()
    return future


def _device() -> str:
    if not ray.get_gpu_ids():
        return "cpu"
    from ray.train.torch import get_device

    return str(get_device())


def _backend() -> BackendConfig:
    if has_own_ray():
        return _OneMachineConfig()
    from ray.train.torch import TorchConfig

    return TorchConfig()


class _OneMachine(Backend):
    """Workers meet through a file. PyTorch's usual meeting point is a port that is open on every
    interface, and that makes each worker query the name server."""

    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: BackendConfig) -> None:
        with tempfile.TemporaryDirectory() as folder:
            worker_group.execute(_join, meeting=Path(folder, "meeting").as_uri())


class _OneMachineConfig(BackendConfig):
    @property
    def backend_cls(self) -> type[Backend]:
        return _OneMachine


def _join(meeting: str) -> None:
    import torch

    context, device = ray.train.get_context(), torch.device(_device())
    if context.get_world_size() > 1:
        torch.distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo",
            init_method=meeting,
            rank=context.get_world_rank(),
            world_size=context.get_world_size(),
            device_id=device if device.type == "cuda" else None,
        )
