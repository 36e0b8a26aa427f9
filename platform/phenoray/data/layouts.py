"""Long tables, matrices and field books, rearranged to a row per plot and a column per trait."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from phenoray.data.environments import can_name_environments, read_density
from phenoray.data.files import MOST_CELLS, split_name, too_large
from phenoray.data.headings import RECORDS, SUMMARY, column_key, is_layout
from phenoray.data.settings import SETTINGS_FILE, DataSettings
from phenoray.data.table import Table, some
from phenoray.data.traits import looks_like_trait
from phenoray.errors import InputError

MOST_TRAITS = 1000  # in a long table
_NAMES = ("genotype", "pedigree", "female", "male")
_PLOT = (*_NAMES, "environment", "site", "year", "season", "trial", "replicate", "block", "plot")


def recognise_records(table: Table) -> None:
    if "hybrid" in table and "pedigree" in table and "genotype" not in table:
        table.recognise({"genotype": ["hybrid"]})
    if "tester" in table and "male" not in table:
        table.recognise({"female": ["line", "genotype"]})
    if all(key in table for key in ("trait", "timestamp", "person")):
        table.drop("location", "number")  # in Field Book, where the device was and a counter
    table.recognise(RECORDS)
    if not any(key in table for key in _NAMES):
        table.recognise({"genotype": ["entry", "entry_no", "entry_number"]})


def to_plot_rows(table: Table, settings: DataSettings) -> None:
    recognise_records(table)
    if not can_name_environments(table) and not any(key in table for key in _NAMES):
        table.recognise({"genotype": ["", "index", "index_level_0", "id"]})  # a matrix's row names
    _drop_other_rows(table)
    if "trait" in table and "value" in table:
        _spread(table, settings)
    if not can_name_environments(table):
        if _is_one_trial(table):
            name = split_name(Path(table.file))[0]
            table.add("environment", pa.repeat(name, len(table.rows)))
            table.note("", f"plots without an environment, taken as one: '{name}'", len(table.rows))
            return
        if any(key in table for key in _NAMES):
            _gather(table, "environment", settings)
    elif not any(key in table for key in _NAMES):
        _gather(table, "genotype", settings)


def _drop_other_rows(table: Table) -> None:
    if "observationlevel" in table:  # BreedBase lists plants and samples among the plots
        plots = (table.words("observationlevel") == "plot").to_numpy()
        if plots.any():
            table.note("observationlevel", "rows that are not plots, left out", ~plots)
            table.keep(plots)
    if key := next((key for key in _NAMES if key in table), None):
        table.drop_summaries(key)


def _is_one_trial(table: Table) -> bool:
    """Each plot comes once, and no column of words could be an environment under another name."""
    if "plot" not in table or table.text("plot").duplicated().any():
        return False
    others = [key for key in table.unused() if not is_layout(key) and table.is_text(key)]
    return all(len(table.columns[table.position(key)].unique()) == 1 for key in others)


def _spread(table: Table, settings: DataSettings) -> None:
    """A row per measurement becomes a row per plot."""
    traits = table.required_names("trait", {})
    if "unit" in table:
        unit = table.text("unit")
        traits = traits.mask(table.words("unit") != "", traits + " (" + unit + ")")
    codes, spelt = pd.factorize(traits)
    names = [settings.columns.get(column_key(name), name) for name in spelt]
    same, keys = pd.factorize(pd.Series([column_key(name) for name in names]))
    if len(keys) > MOST_TRAITS:
        raise InputError(
            f"{table.file}, column '{table.heading('trait')}': it names over {MOST_TRAITS:,} "
            "traits. If it is not the column of trait names, rename it."
        )
    trait = same[codes]
    table.require(*_NAMES)
    read_density(table, low=0.0)
    others = [key for key in table.unused() if key != "value" and not is_layout(key)]
    apart = [key for key in (*_PLOT, "date") if key in table]
    if not can_name_environments(table) and "timestamp" not in table:
        table.require("environment" if any(map(table.is_text, others)) else "plot", "environment")
    table.drop(*others)
    plot = pd.DataFrame({key: table.text(key) for key in apart}).groupby(apart, sort=False).ngroup()
    # A trait that comes again for the same names is from another replicate.
    repeat = plot.groupby([plot, trait]).cumcount()
    row, _ = pd.factorize(plot * (repeat.max() + 1) + repeat)

    values, row_numbers = table.cells("value"), table.row_numbers
    first = np.unique(row, return_index=True)[1]
    if len(first) * len(keys) > MOST_CELLS:
        raise too_large(table.file, f"a column per trait would make over {MOST_CELLS:,} cells")
    table.keep(first)
    table.drop("trait", "value", "unit")
    for number, key in enumerate(keys):
        source = np.full(len(first), -1)
        source[row[trait == number]] = np.flatnonzero(trait == number)
        if key:
            cells = values.take(pa.array(source, mask=source < 0))
            table.add(names[int(np.argmax(same == number))], cells, row_numbers[source])


def _gather(table: Table, across: str, settings: DataSettings) -> None:
    """A matrix, with a column for each environment or each genotype, becomes a row per cell."""
    keys = [key for key in table.unused() if not is_layout(key)]
    summaries = [key for key in keys if re.fullmatch(SUMMARY, key)]
    keys = [key for key in keys if key not in summaries]
    if not keys or any(map(table.is_text, keys)):
        return
    if settings.matrix_trait is None and any(map(looks_like_trait, keys)):
        return
    values = pd.DataFrame({table.heading(key): table.numbers(key) for key in keys})
    levels = values.abs().median().dropna()
    numbered = values.columns.str.contains(r"\d").all()
    alike = len(keys) > 2 and levels.max() <= 5 * levels.min()
    if settings.matrix_trait is None and not (len(keys) > 1 and (numbered or alike)):
        raise InputError(
            f"{table.file}: there is no column '{across}', and {some(values)} may be traits or "
            f"{across}s. If they are traits, add that column. If this is a matrix, say what it "
            f"holds in {SETTINGS_FILE}, such as `matrix_trait: yield_mg_ha`."
        )
    stem = split_name(Path(table.file))[0]
    trait = settings.matrix_trait or (stem if looks_like_trait(column_key(stem)) else "value")
    for key in keys:
        table.take_for(key, f"{trait} of this {across}")
    table.note("", f"columns read as {across}s of a matrix of '{trait}'", len(keys))
    table.drop(*keys, *summaries)
    rows, columns = np.nonzero(values.notna().to_numpy())
    table.keep(rows)
    table.add(across, pa.array(list(values), pa.string()).take(columns))
    table.add(trait, values.to_numpy()[rows, columns])
