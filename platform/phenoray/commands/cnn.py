"""`phenoray cnn`: how well the convolutional network predicts a trait, and from what."""

from typing import Annotated, Any

from pydantic import Field

from phenoray.commands.inputs import load_data, say_notes
from phenoray.commands.job import Job
from phenoray.commands.results import REPORT_FILE
from phenoray.commands.settings import Positional, ResultSettings, Source
from phenoray.commands.validate import Scheme


class CnnCommandSettings(ResultSettings):
    main_table = "attribution.csv"

    data: Annotated[Source, Positional()]
    """A data folder with trials, markers and weather."""
    trait: str
    """The trait to predict."""
    genotype: str | None = None
    """Of the one record to explain. Default: the first."""
    environment: str | None = None
    """Of the one record to explain. Default: the genotype's first."""
    scheme: Scheme = "records"
    """What the folds hold out."""
    folds: Annotated[int, Field(ge=0)] = 10
    """How many folds; 0 only explains."""
    option: dict[str, Any] = Field(default={})
    """One of the model's own settings. May be repeated."""
    search: Annotated[int, Field(ge=0)] = 0
    """How many architectures to try: on all the data, and again inside each fold."""
    workers: Annotated[int, Field(ge=1)] | None = None
    """How many Ray workers. Default: one per GPU, or else one per core."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """The same seed gives the same folds and fits."""


def cnn(settings: CnnCommandSettings, job: Job) -> None:
    from phenoray.analysis import cnn_errors
    from phenoray.analysis.cnn_explanation import explain, find_record
    from phenoray.data.csv_text import write_csv
    from phenoray.evaluation.schemes import make_folds
    from phenoray.models.cnn.model import Cnn
    from phenoray.models.factory import new_model
    from phenoray.report.cnn import error_sections, explanation_sections
    from phenoray.report.page import Facts, Heading, Section, Table, write_page

    data, trait, seed = load_data(job, settings.data), settings.trait, settings.seed
    # What the crop model would estimate is masked here, and reported below.
    say_notes(job, [note for note in data.notes if not note.file.startswith("weather")])
    new_model("cnn", data, [trait], settings.option, seed)  # mistakes show before any work starts
    record = find_record(data, trait, settings.genotype, settings.environment)
    folds = make_folds(data, settings.scheme, settings.folds, seed) if settings.folds else []
    executor = job.executor(settings.workers)

    recipe = cnn_errors.CnnRecipe(trait, settings.option, settings.search, seed)
    model = new_model("cnn", data, [trait], recipe.settings_for(data, executor), seed)
    assert isinstance(model, Cnn)
    model.fit(data, executor)
    explanation = explain(model, data, trait, record)
    tables = model.tables() | {
        "attribution": explanation.overall,
        "attribution_by_class": explanation.by_class,
        "attribution_of_record": explanation.of_record,
    }
    facts = {
        "Markers": len(tables["selected_markers"]),
        "Image": " × ".join(map(str, explanation.image.shape[2:])),
        "Parameters": sum(weights.numel() for weights in model.network(trait).parameters()),
        "Classes": len(tables["classes"]),
    }
    sections: list[Section] = [Facts(facts)]
    job.details["model_settings"] = model.settings.model_dump(mode="json")

    if folds:
        predictions = cnn_errors.fold_predictions(data, recipe, folds, executor)
        errors, tests = cnn_errors.error_table(predictions), cnn_errors.error_tests(predictions)
        held_out = predictions[predictions["part"] == cnn_errors.VALIDATION]
        unused = ["part"] if data.has_crosses else ["part", "female", "male"]
        tables |= {"predictions": held_out.drop(columns=unused), "errors": errors, "tests": tests}
        sections += error_sections(trait, predictions, errors, tests)
        job.say(errors.to_string(index=False, float_format="%.3f"))
        job.report(
            errors.drop(columns="markers").select_dtypes("number").iloc[0].dropna().to_dict()
        )

    measured = data.trials.loc[data.trials[trait].notna(), "environment"]
    sections += explanation_sections(explanation, measured.nunique())
    if not (masked := tables["masked_weather"]).empty:
        job.say(
            f"Masked, for want of data: some or all days of {', '.join(masked['factor'].unique())}."
        )
        sections += [Heading("Masked weather"), Table(masked, "masked_weather.csv")]
    for name, table in tables.items():
        write_csv(table, job.folder / f"{name}.csv")
    write_page(job.folder / REPORT_FILE, f"CNN for {trait}", sections, simulated=job.simulated)
    top = explanation.overall.head(10)[["feature", "day", "saliency", "score_cam"]]
    job.say(top.astype({"day": "string"}).fillna("").to_string(index=False, float_format="%.3f"))
