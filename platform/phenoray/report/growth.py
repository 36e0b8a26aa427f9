"""Growth curves by plant type, after figure 7 of Ni et al. (2025)."""

from functools import partial
from typing import TYPE_CHECKING, Any

from phenoray.models.predictor import Predictor
from phenoray.report.hover import Points
from phenoray.report.labels import Label
from phenoray.report.page import COLOURS, Figure, Heading, Section
from phenoray.report.panels import WIDTH_INCHES

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from phenoray.analysis.growth import TypeCurves

DAYS_AFTER_PLANTING = "Days after planting"
MARKERS = "os^DvPX*"  # so that types differ by more than colour


def growth_sections(predictor: Predictor) -> list[Section]:
    """None without a crop model."""
    if (model := predictor.model.crop_model()) is None:
        return []
    from phenoray.analysis.growth import TypeCurves

    curves = TypeCurves.of(model, predictor.data)
    samples = (
        "Points are the means of the growth samples. The model was fitted to them, so they show "
        "what it learnt, not its accuracy."
        if len(curves.samples)
        else "There are no growth samples, so the shapes rest on the crop model and the harvest."
    )
    caption = f"The crop model's mean in the trials, with the middle half of the plots. {samples}"
    return [Heading("Growth"), Figure(partial(_draw, curves), caption, (WIDTH_INCHES, 3.8))]


def _draw(curves: "TypeCurves", canvas: "Canvas") -> list[Points]:
    marks, outputs = [], curves.bands.groupby("output", sort=False)
    for axes, (output, bands) in zip(canvas.subplots(1, len(outputs)), outputs, strict=True):
        lines: dict[str, Any] = {}
        for number, (kind, band) in enumerate(bands.groupby("type")):
            colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
            axes.fill_between(band["day"], band["25%"], band["75%"], color=colour, alpha=0.2, lw=0)
            line = axes.plot(band["day"], band["mean"], color=colour)[0]
            seen = curves.samples.query("type == @kind and output == @output")
            points = axes.plot(seen["day"], seen["mean"], marker, color=colour, mec="white")[0]
            lines[kind] = (line, points) if len(seen) else line
            texts = [
                f"{kind} day {day}: {mean:.3g}, the mean of {size} samples"
                for day, mean, size in seen[["day", "mean", "size"]].itertuples(index=False)
            ]
            marks.append(Points(axes, seen["day"], seen["mean"], texts))
        axes.set(xlabel=DAYS_AFTER_PLANTING, ylabel=str(Label.of(output)), xlim=0, ylim=0)
    if len(lines) > 1:
        canvas.legend(list(lines.values()), list(lines), loc="outside upper center", ncols=4)
    return marks
