"""A long run of blocks on Ray Data, whose results reach the driver one at a time."""

import pickle
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, TypeVar

import pyarrow as pa
import ray
import ray.data

from phenoray.errors import InputError
from phenoray.runtime.cluster import session
from phenoray.runtime.progress import progress_bar
from phenoray.runtime.threads import limit_threads

Result = TypeVar("Result")


def stream_blocks(
    function: Callable[[int], Result], count: int, *, name: str, workers: int | None = None
) -> Iterator[Result]:
    """`function(0)` to `function(count - 1)`, in order. Each worker receives `function` once."""
    with session(), progress_bar(f"Ray Data, {name}", "blocks", count) as bar:
        numbers = ray.data.range(count, override_num_blocks=count)
        context = numbers.context
        context.enable_progress_bars = False
        context.execution_options.preserve_order = True
        # Tasks, not actors: they start sooner, and leave no core idle.
        results = numbers.map_batches(
            _do_blocks,  # type: ignore[arg-type]  # Ray's hints leave out `fn_args`
            fn_args=([ray.put(function)],),  # in a list, or Ray would unpack it for every block
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.TaskPoolStrategy(size=workers),
        )
        for batch in results.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        ):
            for packed in batch["result"]:
                result = pickle.loads(packed.as_buffer())
                if isinstance(result, InputError):
                    raise result
                yield result
                bar.update()


@lru_cache(maxsize=1)
def _unpack(reference: Any) -> Any:
    limit_threads(1)
    return ray.get(reference)


def _do_blocks(numbers: Any, references: list[Any]) -> Iterator[Any]:
    function = _unpack(references[0])
    for number in numbers["id"].to_pylist():
        try:
            result = function(number)
        except InputError as error:
            result = error
        yield pa.table({"result": pa.array([pickle.dumps(result)], pa.large_binary())})
