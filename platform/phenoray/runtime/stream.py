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
LARGE_BYTES = 1 << 20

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
        batches: Any = results.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        )
        rows = (_unpickled(row) for batch in batches for row in zip(*batch.columns, strict=True))
        watch = Watch(share)
        with progress_bar(f"Ray Data, {name}", "blocks", len(numbers)) as bar:
            for expected in numbers:
                number, result = attend(rows.__next__, watch.check)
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
        yield _pickled((number, result))


def _pickled(value: object) -> pa.Table:
    """One row. A result's one large buffer, if it has one, travels beside it and is not copied."""
    large: list[pa.Buffer] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if large or buffer.raw().nbytes < LARGE_BYTES:
            return True
        large.append(pa.py_buffer(buffer.raw()))
        return False

    def cell(content: pa.Buffer) -> pa.Array:
        ends = pa.array([0, len(content)], pa.int64()).buffers()[1]
        return pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, content])

    rest = pa.py_buffer(pickle.dumps(value, protocol=5, buffer_callback=stays_inside))
    return pa.table({"rest": cell(rest), "large": cell(large[0] if large else pa.py_buffer(b""))})


def _unpickled(row: tuple[Any, ...]) -> Any:
    rest, large = (cell.as_buffer() for cell in row)
    return pickle.loads(rest, buffers=[large])
