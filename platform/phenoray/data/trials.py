"""Plot rows to records, and the tables that follow the records: growth samples and folds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenoray.data.dataset import RECORD_COLUMNS, Trait, record_keys
from phenoray.data.environments import read_density, read_places
from phenoray.data.headings import column_key, is_layout
from phenoray.data.layouts import recognise_records, to_plot_rows
from phenoray.data.records import identify, is_excluded, with_types
from phenoray.data.settings import SETTINGS_FILE, DataSettings, Exclusions
from phenoray.data.table import Table, some
from phenoray.data.traits import read_traits
from phenoray.errors import InputError

_RECORD = ["environment", "genotype"]


@dataclass(frozen=True)
class Trials:
    """`records` is `Dataset.plot_means`; `pedigrees` is as `identify` gives it."""

    records: pd.DataFrame
    traits: dict[str, Trait]
    pedigrees: pd.DataFrame
    environments: pd.DataFrame  # by name, as far as the trials say where and when each was
    plots: pd.DataFrame  # as `Dataset.plots`, and indexed by the rows of the table


def read_trials(table: Table, settings: DataSettings) -> Trials:
    to_plot_rows(table, settings)
    plots, pedigrees = identify(table, settings)
    _check_exclusions(table, plots, settings.exclusions)
    n_plots = table.numbers("n_plots", 1.0).fillna(1.0)
    table.refuse(n_plots % 1 != 0, "n_plots", "it has to be a whole number of plots.")
    plants_m2 = _read_stand(table)
    places = read_places(table, settings)
    block = _read_blocks(table, plots["environment"])
    values, traits = read_traits(table, settings)
    if not traits:
        raise InputError(
            f"{table.file} has no trait. Add a column of numbers, such as yield_mg_ha."
        )
    keep = _rows_to_keep(table, plots, values, settings)
    if not keep.any():
        raise InputError(f"{table.file}: the exclusions in {SETTINGS_FILE} leave no record.")
    plots, values = with_types(plots[keep], plots), values[keep]

    names = {column_key(name): name for name in traits}
    for wanted in settings.blank_means_zero:
        if (name := names.get(column_key(wanted))) is None:
            raise InputError(
                f"{SETTINGS_FILE}, `blank_means_zero`: '{wanted}' is not a trait of {table.file}. "
                f"Its traits are {some(traits, 12)}."
            )
        table.note(
            column_key(name), f"blank taken as 0, as {SETTINGS_FILE} says", values[name].isna()
        )
        values[name] = values[name].fillna(0.0)

    values.insert(0, "plants_m2", plants_m2)
    records, record = _average(table, plots, _RECORD, values, n_plots[keep])
    layout = pd.DataFrame({"record": record, "block": block[keep], "n_plots": n_plots[keep]})
    places = _by_environment(places[keep], plots["environment"])
    return Trials(records, traits, pedigrees, places, layout.join(values[list(traits)]))


def _read_stand(table: Table) -> pd.Series:
    plants_m2 = read_density(table, low=0.0)
    if "stand_count_plants" in table and "plot_area_ha" in table:  # as Genomes to Fields has it
        area_m2 = table.numbers("plot_area_ha", 1e-6) * 1e4
        plants_m2 = plants_m2.fillna(table.numbers("stand_count_plants", 0.0) / area_m2)
        table.take_for("stand_count_plants", "plants_m2, with the plot's area")
    return plants_m2


def _read_blocks(table: Table, environment: pd.Series) -> pd.Series:
    """A number for each block. Block 1 of another replicate, trial or environment is another."""
    keys = [key for key in ("trial", "replicate", "block") if key in table]
    if not keys:
        return pd.Series(pd.factorize(environment)[0])
    return environment.groupby([environment, *map(table.words, keys)], sort=False).ngroup()


def _by_environment(places: pd.DataFrame, environment: pd.Series) -> pd.DataFrame:
    """Plots may be sown or cut over several days, of which the middle one stands for all."""
    by_name = places.groupby(environment, sort=False)
    first = by_name.first()
    dates = [key for key in ("planting_date", "harvest_date") if first[key].notna().any()]
    return first.assign(**{key: by_name[key].median().dt.normalize() for key in dates})


def read_growth(
    table: Table, trials: Trials, environments: pd.DataFrame, settings: DataSettings
) -> tuple[pd.DataFrame, dict[str, Trait]]:
    to_plot_rows(table, settings)
    samples, _ = identify(table, settings, trials.pedigrees)
    table.require("date")
    dates = table.dates("date").dt.normalize()
    table.refuse(dates.isna(), "date", "every sample needs its date.")
    weights = table.numbers("n_plots", 1.0).fillna(1.0)
    read_density(table, low=0.0)  # a stand count is no trait
    values, traits = read_traits(table, settings)
    keep = _rows_to_keep(table, samples, values, settings) & dates.notna()
    samples = with_types(samples[keep], trials.records)

    season = environments.reindex(samples["environment"]).set_axis(samples.index)
    table.refuse(
        season["planting_date"].isna(),
        "environment",
        "the environments file gives no planting_date for it. Add one, or check the name.",
    )
    day = (dates[keep] - season["planting_date"]).dt.days
    table.refuse(day < 0, "date", "that is before the environment's planting_date. Correct one.")
    late = dates[keep] > season["harvest_date"]
    table.refuse(late, "date", "that is after the environment's harvest_date. Correct one.")

    # One trait has one name, however each file capitalises it.
    in_trials = {column_key(name): trait for name, trait in trials.traits.items()}
    traits = {name: in_trials.get(column_key(name), trait) for name, trait in traits.items()}
    values = values[keep].rename(columns=lambda name: traits[name].name)
    growth, _ = _average(table, samples.assign(day=day), [*_RECORD, "day"], values, weights[keep])
    return growth.drop(columns="n_plots"), {trait.name: trait for trait in traits.values()}


def read_folds(table: Table, trials: Trials, settings: DataSettings) -> pd.DataFrame | None:
    """A scheme that leaves a record without a fold is left out, so that new folds are made."""
    recognise_records(table)
    records, _ = identify(table, settings, trials.pedigrees)
    schemes = [key for key in table.unused() if not is_layout(key)]
    folds = pd.DataFrame({key: table.numbers(key, 0.0) for key in schemes}, index=table.rows)
    keys = record_keys(records)
    first = ~keys.duplicated()
    distinct = folds[first].set_axis(keys[first])
    expected = distinct.reindex(keys).set_axis(table.rows) if not first.all() else folds
    aligned = distinct.reindex(record_keys(trials.records)).reset_index(drop=True)
    for key in schemes:
        table.refuse(folds[key] % 1 > 0, key, "a fold is a whole number.")
        clash = (folds[key] - expected[key]).abs() > 0
        table.refuse(clash, key, "an earlier row puts this record in another fold. Delete one.")
        table.note(key, "records without a fold, so this scheme is not used", aligned[key].isna())
    complete = aligned.dropna(axis="columns").astype(np.int64)
    return None if complete.empty else complete


def _check_exclusions(table: Table, plots: pd.DataFrame, exclusions: Exclusions) -> None:
    """A misspelt exclusion would leave the doubtful data in."""
    each = [(name, Exclusions(environments=[name])) for name in exclusions.environments]
    each += [(name, Exclusions(lines=[name])) for name in exclusions.lines]
    each += [
        (" ".join(record.model_dump().values()).strip(), Exclusions(records=[record]))
        for record in exclusions.records
    ]
    if unknown := [name for name, one in each if not is_excluded(plots, one).any()]:
        table.problems.append(
            f"{SETTINGS_FILE}, `exclusions`: {some(unknown)} is not in the trials. Check the "
            "spelling. A cross is excluded under `records`, or by a parent under `lines`."
        )


def _rows_to_keep(
    table: Table, records: pd.DataFrame, values: pd.DataFrame, settings: DataSettings
) -> pd.Series:
    excluded = is_excluded(records, settings.exclusions)
    empty = values.isna().all(axis="columns") & ~excluded
    if not {column_key(name) for name in values} - set(map(column_key, settings.blank_means_zero)):
        empty &= False  # with no other trait to go by, a blank row is a row of zeros
    table.note("", f"rows excluded by {SETTINGS_FILE}", excluded)
    table.note("", "rows without any measurement, left out", empty)
    return ~(excluded | empty)


def _average(
    table: Table, rows: pd.DataFrame, keys: list[str], values: pd.DataFrame, n_plots: pd.Series
) -> tuple[pd.DataFrame, pd.Series]:
    """A record per distinct `keys` with its means over the plots, and each row's record."""
    group = rows.groupby(keys, sort=False, dropna=False).ngroup()
    first = ~group.duplicated()
    table.note("", "replicate rows averaged into their record", ~first)
    if not first.all():
        totals = values.mul(n_plots, axis=0).groupby(group).sum()
        values = totals / values.notna().mul(n_plots, axis=0).groupby(group).sum()
        n_plots = n_plots.groupby(group).sum()
    columns = [*RECORD_COLUMNS, *(key for key in keys if key not in RECORD_COLUMNS)]
    records = rows.loc[first, columns].reset_index(drop=True)
    records["n_plots"] = n_plots.to_numpy(np.int64)
    return records.join(values.reset_index(drop=True)), group
