"""`phenoray simulate`: a synthetic programme as a data folder, with its truth."""

import yaml
from pydantic import NonNegativeInt

from phenoray.commands.job import Job
from phenoray.commands.results import REPORT_FILE
from phenoray.commands.settings import ResultSettings
from phenoray.simulation.size import ProgrammeSize


class SimulateSettings(ProgrammeSize, ResultSettings):
    gives = "data"

    seed: NonNegativeInt = 0
    """The same seed gives the same programme."""


def simulate(settings: SimulateSettings, job: Job) -> None:
    from phenoray.data.csv_text import write_csv
    from phenoray.report.page import Facts, Paragraphs, Section, Table, write_page
    from phenoray.simulation.programme import PLOT_NOISE, SETTINGS, simulate_programme

    job.simulated = True
    programme = simulate_programme(settings, settings.seed)
    for name, table in programme.tables.items():
        write_csv(table, job.folder / f"{name}.csv")
    (job.folder / "data.yaml").write_text(yaml.safe_dump(SETTINGS), encoding="utf-8")
    truth = job.folder / "truth"
    truth.mkdir()
    programme.true_records.to_parquet(truth / "records.parquet")
    programme.true_crosses.to_parquet(truth / "crosses.parquet")

    counts = {
        "females": settings.females,
        "males": settings.males,
        "tested hybrids": settings.hybrids,
        "environments": settings.sites * settings.years,
        "records": settings.records,
    }
    by_type = programme.tables["trials"].groupby("type")
    means = by_type[list(PLOT_NOISE)].mean().assign(records=by_type.size()).reset_index()
    sections: list[Section] = [
        Facts({name.capitalize(): count for name, count in counts.items()}),
        Table(means, caption="Means of the simulated trials, by type."),
        Paragraphs(
            "truth/crosses.parquet holds every cross's true type, trenotypes and traits, averaged "
            "over the environments. truth/records.parquet holds the trials without their noise."
        ),
    ]
    write_page(job.folder / REPORT_FILE, "A sorghum breeding programme", sections, simulated=True)
    sizes = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    job.say(f"Simulated a sorghum programme: {sizes}.")
