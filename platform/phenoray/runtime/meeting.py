"""How Ray Train's workers find each other.

PyTorch's own meeting point is a port that is open on every interface, and that makes each worker
query the name server. Only GPUs on a cluster use it. This module is loaded by Ray's controller
too, so PyTorch is imported inside the workers alone.
"""

import os
import tempfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import ray.train
from ray.experimental import internal_kv
from ray.train.backend import Backend, BackendConfig

from phenoray.runtime.capacity import Share
from phenoray.runtime.cluster import has_own_ray

PATIENCE_S = 600.0


def backend_for(share: Share) -> BackendConfig:
    if share.gpus and not has_own_ray():
        from ray.train.torch import TorchConfig

        return TorchConfig()
    return _MeetingConfig(one_machine=has_own_ray())


def worker_device() -> str:
    if not ray.get_gpu_ids():
        return "cpu"
    from ray.train.torch import get_device

    return str(get_device())


class _Meeting(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        if not backend_config.one_machine:
            worker_group.execute(_join_through_ray, meeting=f"phenoray/{uuid.uuid4().hex}")
            return
        with tempfile.TemporaryDirectory() as folder:
            worker_group.execute(_join, init_method=Path(folder, "meeting").as_uri())


@dataclass
class _MeetingConfig(BackendConfig):
    one_machine: bool

    @property
    def backend_cls(self) -> type[Backend]:
        return _Meeting


def _join(**meeting: Any) -> None:
    import torch

    context, device = ray.train.get_context(), torch.device(worker_device())
    if context.get_world_size() > 1:
        torch.distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo",
            rank=context.get_world_rank(),
            world_size=context.get_world_size(),
            device_id=device if device.type == "cuda" else None,
            **meeting,
        )


def _join_through_ray(meeting: str) -> None:
    from torch.distributed import Store  # type: ignore[attr-defined]

    class RayStore(Store):
        """As much of a store as Gloo needs to swap addresses."""

        def set(self, key: str, value: Any) -> None:
            internal_kv._internal_kv_put(f"{meeting}/{key}", value)

        def get(self, key: str) -> bytes:
            deadline_s = time.monotonic() + PATIENCE_S
            while (value := internal_kv._internal_kv_get(f"{meeting}/{key}")) is None:
                if time.monotonic() > deadline_s:
                    raise TimeoutError("Another training worker did not turn up.")
                time.sleep(0.02)
            return bytes(value)

        def wait(self, keys: list[str], *_: Any) -> None:
            for key in keys:
                self.get(key)

    # Gloo would listen on whatever the host's name resolves to, which is often loopback.
    node_address = ray.util.get_node_ip_address()
    for interface, addresses in psutil.net_if_addrs().items():
        if any(entry.address == node_address for entry in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
    _stores.append(RayStore())
    _join(store=_stores[-1])


_stores: list[Any] = []  # PyTorch does not keep a store's Python half alive
