"""`phenoray explain`: why one cross does well, and what the weather costs it."""

from pydantic import Field

from phenoray.analysis.explanation import Explanation
from phenoray.commands.choices import (
    DecisionSettings,
    listed_names,
    load_environments,
    write_report,
    write_table,
)
from phenoray.commands.inputs import load_run
from phenoray.commands.job import Job
from phenoray.commands.settings import Source
from phenoray.errors import InputError
from phenoray.report.explanation import ExplanationReport
from phenoray.selection.checks import with_types
from phenoray.selection.criteria import fitted_trait, main_trait
from phenoray.selection.names import genotypes_named
from phenoray.selection.scores import site_weights
from phenoray.selection.target import narrowed


class ExplainSettings(DecisionSettings):
    cross: str | None = None
    """The cross, as 'A x B', or the line."""
    plan: Source = None
    """In place of `--cross`, the first of this result of `select`."""
    trait: str | None = None
    """The trait to explain. Default: the run's yield, or its only trait."""
    target: list[str] = Field(default=[])
    """An environment, or a site's trials, to grow it in. May be repeated. Default: all."""
    environments: Source = None
    """A data folder whose environments and weather take the place of the trials' own."""
    hourly: bool = False
    """Also write biomass and height for every hour."""


def explain(settings: ExplainSettings, job: Job) -> None:
    predictor = load_run(job, settings.run)
    trait = fitted_trait(settings.trait or main_trait(predictor), predictor)
    if settings.cross is None and settings.plan is None:
        raise InputError("Name a cross with `--cross 'A x B'`, or give a `--plan`.")
    name = settings.cross or listed_names(job, settings.plan, predictor.data)[0]
    genotype = with_types(genotypes_named([name], predictor.data), predictor).iloc[0]
    model = predictor.model.crop_model()
    if settings.hourly and (model is None or trait.name not in model.traits):
        raise InputError(f"`--hourly` needs a run with a crop model that simulates {trait.name}.")
    others = load_environments(job, "environments", settings.environments)
    environments = narrowed(others or predictor.data.environments, settings.target)
    weights = site_weights(environments.table)

    found = Explanation.of(
        predictor, genotype, trait, environments, weights, hourly=settings.hourly
    )

    write_table(job, found.traits.reset_index(names="trait"), "traits.csv")
    if physiology := found.physiology:
        write_table(job, physiology.trenotypes.reset_index(names="trenotype"), "trenotypes.csv")
        write_table(job, physiology.days, "days.csv")
        if physiology.hours is not None:
            write_table(job, physiology.hours, "hours.csv")
    report = ExplanationReport(found, predictor)
    job.say("\n".join([*["From simulated data."] * job.simulated, *report.answers()]))
    write_report(job, settings, f"Why {genotype['genotype']}", report.sections())
