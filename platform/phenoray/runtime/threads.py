"""Keeping a worker within its share of a node."""

import os
import sys

from threadpoolctl import threadpool_limits

from phenoray.runtime.capacity import Share


def keep_to_share(share: Share) -> None:
    limit_threads(share.cores)
    if not share.gpus:  # Ray leaves a node's GPUs in sight of a worker that was given none
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def limit_threads(count: int) -> None:
    """The variables bind the libraries that are yet to be imported, and the calls the others."""
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = str(count)
    threadpool_limits(count)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)
    if numba := sys.modules.get("numba"):
        numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))
    else:
        os.environ["NUMBA_NUM_THREADS"] = str(count)
