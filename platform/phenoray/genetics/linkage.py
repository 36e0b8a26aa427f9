"""Groups of markers in tight linkage, among which a forest shares out one gene's importance."""

import numpy as np
from numpy.typing import NDArray

from phenoray.genetics.calls import Columns
from phenoray.genetics.panel import Panel

TIGHT_R2 = 0.8


def linkage_leads(
    panel: Panel, ranked: Columns, least_r2: float = TIGHT_R2, most_groups: int = 1000
) -> NDArray[np.intp]:
    """For markers given best first, the place in `ranked` of the one that leads each one's group.

    The best marker left takes all others with an r² of `least_r2` or more to itself, so groups do
    not chain along a chromosome. Structure is taken out first: it too makes markers agree.
    Markers left over after `most_groups` lead themselves.
    """
    unit = np.ascontiguousarray(panel.corrected(ranked).T)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True) + 1e-9
    leads, free = np.arange(len(ranked)), np.ones(len(ranked), dtype=bool)
    for _ in range(min(most_groups, len(ranked))):
        lead = int(free.argmax())
        members = free & ((unit @ unit[lead]) ** 2 >= least_r2)
        leads[members], free[members], free[lead] = lead, False, False
        if not free.any():
            break
    return leads
