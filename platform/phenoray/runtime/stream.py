"""A long run of blocks on Ray Data, whose results reach the driver one at a time."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

import pyarrow as pa
import ray
import ray.data

from phenoray.errors import InputError
from phenoray.runtime.capacity import Demand, Share
from phenoray.runtime.cluster import session
from phenoray.runtime.progress import progress_bar
from phenoray.runtime.threads import keep_to_share
from phenoray.runtime.watch import Watch, attend, survey

# Naming and encoding a block's rows is the CPU's work, and takes longer than the GPU's part.
WORKERS_PER_GPU = 4

Result = TypeVar("Result")


def stream_blocks(
    function: Callable[[int], Result], numbers: range, *, name: str, demand: Demand
) -> Iterator[Result]:
    """`function` of each number, in order. Each worker receives `function` once."""
    with session():
        capacity = survey()
        share = replace(capacity.for_pieces(demand, len(numbers), per_gpu=WORKERS_PER_GPU), cores=1)
        # A limit makes Ray Data read the numbers in tasks of their own, which then hold cores.
        is_limited = share.workers < min(share.room(capacity.nodes), len(numbers))
        places = ray.data.range(len(numbers), override_num_blocks=len(numbers))
        places.context.enable_progress_bars = False
        places.context.execution_options.preserve_order = True
        # Tasks, not actors: they start sooner, and leave no core idle.
        results = places.map_batches(
            _do_blocks,  # type: ignore[arg-type]  # Ray's hints leave out `fn_args`
            # In a list, or Ray would unpack it for every block.
            fn_args=([ray.put(function)], numbers, share),
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.TaskPoolStrategy(size=share.workers if is_limited else None),
            num_gpus=share.gpus or None,
        )
        batches = results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
        rows = (row for batch in batches for row in batch["result"])
        watch = Watch(share)
        with progress_bar(f"Ray Data, {name}", "blocks", len(numbers)) as bar:
            for expected in numbers:
                number, result = pickle.loads(attend(rows.__next__, watch.check).as_buffer())
                if isinstance(result, InputError):
                    raise result
                if number != expected:
                    raise RuntimeError(f"Ray Data gave block {number} in place of {expected}.")
                yield result
                bar.update()
        list(rows)  # lets Ray Data finish


@lru_cache(maxsize=1)
def _unpack(reference: Any, share: Share) -> Any:
    keep_to_share(share)
    return ray.get(reference)


def _do_blocks(places: Any, references: list[Any], numbers: range, share: Share) -> Iterator[Any]:
    function = _unpack(references[0], share)
    for number in (numbers[place] for place in places["id"].to_pylist()):
        try:
            result = function(number)
        except InputError as error:
            result = error
        yield pa.table({"result": pa.array([pickle.dumps((number, result))], pa.large_binary())})
