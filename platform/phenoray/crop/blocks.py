"""Seasons packed into blocks that share their weather, and run through the fused loops."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from phenoray.crop.fusion import LANES, PARAMETERS, STATES, season_loops


class Blocks:
    """A slot is a lane of a block. Slots left over in a block repeat its first season."""

    def __init__(
        self, tables: Tensor, environment: NDArray[np.intp], days: NDArray[np.int64]
    ) -> None:
        group = environment * (tables.shape[1] + 1) + days
        order = np.argsort(group, kind="stable")
        starts = np.flatnonzero(np.diff(group[order], prepend=-1))
        sizes = np.diff(starts, append=len(group))
        block_counts = -(-sizes // LANES)
        first_slots = LANES * (block_counts.cumsum() - block_counts)
        first_seasons = order[starts].repeat(block_counts)

        self.slot_of_season = np.empty_like(order)
        self.slot_of_season[order] = np.arange(len(order)) + (first_slots - starts).repeat(sizes)
        self.season_in_slot = first_seasons.repeat(LANES)
        self.season_in_slot[self.slot_of_season] = np.arange(len(order))
        if tables.is_cuda and find_spec("numba_cuda") is None:  # the `gpu` extra compiles for GPUs
            tables = tables.cpu()
        self._weather = [
            tables,
            torch.as_tensor(environment[first_seasons], device=tables.device),
            torch.as_tensor(days[first_seasons], device=tables.device),
        ]

    def final_state(self, table: Tensor) -> Tensor:
        """(state and parameters, slots) at planting -> (state, slots) on each block's last day."""
        inputs = table.to(self._weather[0].device), *self._weather
        final: Tensor = _FusedSeason.apply(*inputs)  # type: ignore[no-untyped-call]
        return final.to(table.device)


class _FusedSeason(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, *weather: Tensor) -> Tensor:
        context.save_for_backward(table, *weather)
        final = table.new_empty(STATES, table.shape[1])
        values = _scratch(table, STATES + PARAMETERS)
        _launch("forward", table.view(-1), *weather, values, final.view(-1))
        return final

    @staticmethod
    def backward(context: Any, final_slopes: Tensor) -> tuple[Tensor | None, ...]:
        table, *weather = context.saved_tensors
        table_slopes = torch.cat([final_slopes, table.new_zeros(PARAMETERS, table.shape[1])])
        values, slopes = (_scratch(table, STATES + PARAMETERS) for _ in range(2))
        history = _scratch(table, weather[0].shape[1], STATES)
        _launch(
            "backward", table.view(-1), *weather, values, slopes, history, table_slopes.view(-1)
        )
        return table_slopes, *[None] * len(weather)


def _scratch(table: Tensor, *shape: int) -> Tensor:
    """A GPU runs all blocks at once. A CPU runs them in turn, in memory that stays in its cache."""
    blocks = table.shape[1] // LANES if table.is_cuda else 1
    return table.new_empty(blocks, *shape[:-1], shape[-1] * LANES)


def _launch(name: str, *tensors: Tensor) -> None:
    device = tensors[0].device
    loop = getattr(season_loops(device.type), name)
    if device.type == "cuda":
        from numba import cuda

        stream = cuda.external_stream(torch.cuda.current_stream(device).cuda_stream)
        arrays = [cuda.as_cuda_array(tensor.detach(), sync=False) for tensor in tensors]
        loop[len(tensors[2]), LANES, stream](*arrays)
    else:
        loop(*(tensor.detach().numpy() for tensor in tensors))
