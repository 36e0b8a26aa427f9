"""Waiting on Ray without hanging: it would queue work for ever that no node can take."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import TypeVar

import ray
import yaml

from phenoray.errors import InputError
from phenoray.runtime.capacity import Capacity, Node, Share
from phenoray.runtime.cluster import has_own_ray
from phenoray.runtime.errors import ResourceError
from phenoray.runtime.progress import mention

# `ray up` leaves its configuration here, on the head.
LAUNCHED_CLUSTER_FILE = "~/ray_bootstrap_config.yaml"
POLL_EVERY_S = 0.1
SURVEY_EVERY_S = 2.0
PATIENCE_S = 30 * 60

Result = TypeVar("Result")

_most_cores_seen = 0


class NodesLostError(ResourceError):
    pass


def survey() -> Capacity:
    global _most_cores_seen
    capacity = _capacity()
    cores = sum(node.cores for node in capacity.nodes)
    _most_cores_seen = max(_most_cores_seen, cores)
    return replace(capacity, has_shrunk=cores < _most_cores_seen)


def _capacity() -> Capacity:
    up = [Node.of(node["Resources"]) for node in ray.nodes() if node["Alive"]]
    named = os.environ.get("PHENORAY_CLUSTER_FILE")
    file = Path(named or LAUNCHED_CLUSTER_FILE).expanduser()
    if has_own_ray() or not (named or file.exists()):
        return Capacity(up)
    try:
        return Capacity.of(up, yaml.safe_load(file.read_bytes()))
    except (OSError, yaml.YAMLError, AttributeError, TypeError) as error:
        raise InputError(f"Cannot read the cluster's node types from {file}: {error}") from None


class Watch:
    """Makes sure that there is, or soon will be, room for `least` workers."""

    def __init__(self, share: Share, least: int = 1) -> None:
        self._share, self._least = share, least
        self._surveyed_s = self._served_s = time.monotonic()
        self._told = False

    def check(self, *, queued: bool = False) -> None:
        """`queued` says that the workers are known not to have started."""
        now_s = time.monotonic()
        if now_s - self._surveyed_s < SURVEY_EVERY_S:
            return
        self._surveyed_s, capacity = now_s, survey()
        if self._share.room(capacity.nodes) < self._least:
            raise NodesLostError("The cluster has lost the nodes that this work needs.")
        has_room = self._share.room(capacity.up) >= self._least
        if has_room and not queued:
            self._served_s = now_s
            return
        cause = "other work holds the cluster" if has_room else "nodes have yet to come"
        if now_s - self._served_s > PATIENCE_S:
            raise ResourceError(f"No room for {self._share} in {PATIENCE_S // 60} min: {cause}.")
        if not self._told:
            mention(f"Waiting for {self._share}: {cause}.")
            self._told = True


def attend(function: Callable[[], Result], meanwhile: Callable[[], None]) -> Result:
    """Call `function` on a thread that does not hold up the process after Ctrl-C, as a pool's
    would, and `meanwhile` on this one, again and again and once at the end."""
    future: Future[Result] = Future()

    def call() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=call, daemon=True).start()
    while True:
        finished = wait([future], POLL_EVERY_S).done
        meanwhile()
        if finished:
            return future.result()
