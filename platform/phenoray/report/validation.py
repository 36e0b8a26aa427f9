"""What a validation found, in a breeder's words."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from phenoray.evaluation.metrics import ALL, FEWEST_TO_RANK, OVERALL, STRATUM, UNTESTED
from phenoray.report.cells import column_texts
from phenoray.report.page import Facts, Figure, Heading, Paragraphs, Section, Table, write_page

if TYPE_CHECKING:
    import matplotlib.figure

_NEW_GENOTYPES = "Each fold predicts genotypes that it has never seen in any trial."
QUESTIONS = {
    "records": "Each fold fills gaps in the trials: its genotypes and environments are mostly "
    "known from other records. This is the easiest test.",
    "hybrids": _NEW_GENOTYPES,
    "genotypes": _NEW_GENOTYPES,
    "parents": "Each fold predicts the progeny of lines that it has never seen in any cross.",
    "environments": "Each fold predicts whole trials that it has never seen.",
    "years": "Each year is predicted from earlier years alone. The untested genotypes, which no "
    "earlier year had, are the ones that a breeder chooses among, so they are also scored apart.",
    "60-40": "60% of the records train, and the other 40% are predicted.",
    "pretrained": "The records are dealt into folds. Fold 0 always trains, and each other fold is "
    "predicted from all the rest.",
}
HINDSIGHT = (
    "Hindsight: models that use weather were given the weather that really came. Before a season "
    "it is unknown, so a true forecast of an environment's level will be less accurate."
)
LABELS = {
    "records": "Records",
    "rmse": "Error (RMSE)",
    "rrmse_pct": "Error, % of mean",
    "within_environment_r": "r within environment",
    "within_tester_r": "r within tester",
    "top_tenth_gain_sd": "Gain of top tenth, SD",
    "coverage_pct": "Inside 90% interval, %",
    "interval_width": "Interval width",
}
COMPARED = ["rmse", "within_environment_r", "within_tester_r", "top_tenth_gain_sd"]
GLOSSARY = (
    "r within environment is the correlation of predicted with observed values inside one trial, "
    "averaged over trials. It is what selection rests on: 0 is guessing, and 1 is perfect. The "
    "error mostly tells whether each trial's level was right.",
    "r within tester is the same among the hybrids of one male, so that telling good testers from "
    "poor ones earns nothing.",
    "The gain of the top tenth is how far the tenth of a trial with the highest predictions really "
    "stood above that trial's mean, in standard deviations.",
    f"These three need groups of at least {FEWEST_TO_RANK} records, and are blank without any.",
    "A model is called better only if the 95% confidence interval of the difference leaves out 0. "
    "The interval and both tests count environments, since the records of one trial share its "
    "luck. Wilcoxon's test pairs the models in each environment; Mann and Whitney's does not, so "
    "it finds less.",
)


@dataclass(frozen=True)
class Validation:
    """The tables are those of the result folder, by the same names."""

    scheme: str
    given_folds: bool
    hindsight: bool
    search_trials: int
    unscored: int  # held-out values of a trait that their fold could not learn
    predictions: pd.DataFrame
    metrics: pd.DataFrame
    differences: pd.DataFrame
    fits: pd.DataFrame

    def summary(self, *, simulated: bool) -> str:
        """For a terminal."""
        lines = [f"Scheme '{self.scheme}'{', on simulated data' if simulated else ''}."]
        lines += self._caveats()
        for title, metrics, differences in self._strata():
            overall = metrics[metrics["fold"] == OVERALL]
            shown = overall.filter(["model", "records", "rrmse_pct", *COMPARED, "coverage_pct"])
            texts = pd.DataFrame({name: column_texts(column) for name, column in shown.items()})
            lines += ["", title, texts.to_string(index=False), *_verdicts(differences)]
        return "\n".join(lines)

    def write(self, path: Path, *, simulated: bool) -> None:
        facts = {
            "Scheme": self.scheme,
            "Folds": f"{self.fits['fold'].nunique()}{', as given' if self.given_folds else ''}",
            "Environments scored": self.predictions["environment"].nunique(),
            "Genotypes scored": self.predictions["genotype"].nunique(),
        }
        sections: list[Section] = [Facts(facts), Paragraphs(*self._caveats())]
        for title, metrics, differences in self._strata():
            overall = metrics[metrics["fold"] == OVERALL].filter(["model", *LABELS])
            sections += [
                Heading(title),
                Table(overall.rename(columns=LABELS | {"model": "Model"}), "All folds together."),
            ]
            if not differences.empty:
                sections += [Paragraphs(*_verdicts(differences)), _difference_table(differences)]
            if metrics["subset"].iloc[0] == ALL:
                draw = partial(_draw_folds, metrics[metrics["fold"] != OVERALL])
                sections.append(Figure(draw, "Each fold's error and ranking.", (9.0, 3.2)))
        sections += [Heading("How to read this"), Paragraphs(*GLOSSARY)]
        sections += [Heading("Fits"), Table(self.fits, caption="fits.csv")]
        title = "Validation, in hindsight" if self.hindsight else "Validation"
        write_page(path, title, sections, simulated=simulated)

    def _caveats(self) -> list[str]:
        texts = [QUESTIONS[self.scheme]]
        if self.given_folds:
            texts.append("The folds are those of the data folder.")
        if self.hindsight:
            texts.append(HINDSIGHT)
        if self.search_trials:
            texts.append(
                f"Each fold tried {self.search_trials} settings on its training part alone, so the "
                "scored records took no part in the search."
            )
        if self.unscored:
            texts.append(
                f"{self.unscored:,} held-out values are not scored, because their fold had no "
                "record of the trait to learn from."
            )
        if self.metrics["type"].nunique() > 1:
            texts.append("Each type of plant is scored apart.")
        if self.scheme == "years" and not self.predictions[UNTESTED].any():
            texts.append("Every genotype here was tested in an earlier year, so none is untested.")
        return texts

    def _strata(self) -> list[tuple[str, pd.DataFrame, pd.DataFrame]]:
        """Each one's title, metrics and differences."""
        strata = []
        compared = self.differences[self.differences["metric"].isin(COMPARED)]
        typed = self.metrics["type"].nunique() > 1
        for names, metrics in self.metrics.groupby(STRATUM, sort=False):
            trait, kind, subset = names
            title = f"{trait}, {kind or 'without a type'}" if typed else trait
            title += ": untested genotypes only" if subset == UNTESTED else ""
            strata.append(
                (title, metrics, compared[(compared[STRATUM] == list(names)).all(axis=1)])
            )
        return strata


def _verdicts(differences: pd.DataFrame) -> list[str]:
    """Of the first model against each other. The table has all pairs."""
    differences = differences[differences["model"].isin(differences["model"].head(1))]
    claims = {"within_environment_r": "ranks better", "rmse": "has the smaller error"}
    sentences = []
    for (model, reference), rows in differences.groupby(["model", "reference"], sort=False):
        better = rows.set_index("metric")["better"]
        findings = [
            f"{better[metric] or 'neither clearly'} {claim}"
            for metric, claim in claims.items()
            if metric in better
        ]
        sentences.append(f"{model} against {reference}: {'; '.join(findings)}.")
    return sentences


def _difference_table(differences: pd.DataFrame) -> Table:
    columns = {
        "model": "Model",
        "reference": "Less",
        "metric": "In",
        "difference": "Difference",
        "lower": "95% from",
        "upper": "to",
        "better": "Better",
        "wilcoxon_p": "Wilcoxon p",
        "mann_whitney_p": "Mann-Whitney p",
    }
    table = differences.assign(
        metric=differences["metric"].map(LABELS),
        better=differences["better"].replace("", "unclear"),
    )
    return Table(table[list(columns)].rename(columns=columns), "More are in differences.csv.")


def _draw_folds(metrics: pd.DataFrame, figure: "matplotlib.figure.Figure") -> None:
    """After figure 6 of Ni et al. (2025), with the ranking beside the error."""
    error = "rrmse_pct" if metrics["rrmse_pct"].notna().all() else "rmse"
    shown = [error, *["within_environment_r"] * int(metrics["within_environment_r"].notna().any())]
    models, folds = metrics["model"].unique(), metrics["fold"].unique()
    places, width = np.arange(len(folds)), 0.8 / len(models)
    for axes, metric in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        values = metrics.pivot(index="fold", columns="model", values=metric).loc[folds]
        bars = [
            axes.bar(places - 0.4 + (number + 0.5) * width, values[model], width)
            for number, model in enumerate(models)
        ]
        step = 1 + len(folds) // 13  # more names would run into each other
        axes.set_xticks(places[::step], list(folds[::step]))
        axes.set(xlabel="Fold", ylabel=LABELS[metric])
    figure.legend(bars, list(models), loc="outside upper center", ncols=min(len(models), 5))
