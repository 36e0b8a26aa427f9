"""Small simulated programmes, shared among tests."""

from functools import cache

from phenoray.data.folder import dataset_from_frames
from phenoray.simulation.programme import SETTINGS, simulate_programme
from phenoray.simulation.size import ProgrammeSize

SMALL = {
    "females": 12,
    "males": 40,
    "hybrids": 150,
    "records": 500,
    "sampled_records": 20,
    "sites": 2,
    "years": 3,
}
BRIEF_BISTAGE = {"loci": 200, "pretraining_steps": 25, "steps": 40, "finishing_steps": 15}


@cache
def small_programme(seed=0, **size):
    """The programme, and its data set."""
    programme = simulate_programme(ProgrammeSize(**SMALL | size), seed)
    return programme, dataset_from_frames(**programme.tables, settings=SETTINGS)
