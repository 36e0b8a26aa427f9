"""The page of next season's outlook."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from phenoray.models.predictor import Predictor
from phenoray.report.cells import column_texts, decimals_for
from phenoray.report.hover import Cells, Points
from phenoray.report.labels import Label
from phenoray.report.page import COLOURS, Bullets, Facts, Figure, Heading, Lead, Section, Table
from phenoray.report.panels import WIDTH_INCHES, heat_map, name_rows
from phenoray.report.trust import verdict
from phenoray.selection.evidence import tested
from phenoray.selection.outlook import Outlook
from phenoray.selection.trust import Trust

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

MOST_DRAWN = 28
ENOUGH_YEARS = 10
METHOD = [
    "Each site's planting plan is grown in every past year of its weather. The bad year is the "
    "mean of the worst fifth of those years. Sites count equally.",
    "The interval holds one new trial result 9 times in 10. It joins the spread of the years to "
    "the model's error in a new season.",
    "The chance of beating the check is for one trial, side by side, with field noise and the "
    "model's out-of-fold error. 50% means no difference.",
    "Other dates, densities, warmth and drought rest on the model's physiology. No trial tested "
    "them, and warming leaves carbon dioxide, pests and disease as they were. An ensemble "
    "responds less than its crop model alone, since some members ignore them.",
]


class OutlookReport:
    def __init__(self, outlook: Outlook, predictor: Predictor, notes: list[str]) -> None:
        self._outlook, self._predictor, self._notes = outlook, predictor, notes + outlook.notes
        self._label, self._overall = Label.of(outlook.trait), outlook.over_sites()
        self._decimals = decimals_for(self._overall["predicted"], 3)
        self._scenarios = list(self._overall["scenario"].unique())
        usual = self._overall[self._overall["scenario"] == self._scenarios[0]]
        best_first = usual.sort_values("bad_year", key=outlook.goal.score, ascending=False)
        self._usual = best_first.sort_values("type", kind="stable")
        self._seasons = outlook.seasons[outlook.seasons["scenario"] == self._scenarios[0]]

    def summary(self, *, simulated: bool) -> str:
        shown = self._usual.assign(genotype=self._names(self._usual))
        shown = shown.filter(["genotype", *self._amounts(), "beats_check_pct"])
        texts = pd.DataFrame({name: column_texts(column) for name, column in shown.items()})
        title = f"{self._outlook.trait}, {self._scenarios[0]}{', from simulated data' * simulated}:"
        table = texts.head(MOST_DRAWN).to_string(index=False)
        return "\n".join([*self._notes, *self._warnings(), "", title, table, "", *self._answers()])

    def sections(self) -> list[Section]:
        outlook, data = self._outlook, self._predictor.data
        trust = Trust.of(self._predictor, outlook.trait, outlook.goal.direction)
        trust = trust.like(outlook.risks, data)
        new = not tested(self._usual[["genotype"]], data).all()
        facts = {
            "Sites": self._seasons["site"].nunique(),
            "Seasons replayed": len(self._seasons),
            "Weather of": "{} to {}".format(*self._seasons["weather_year"].agg(["min", "max"])),
            "Scenarios": len(self._scenarios),
        }
        rows = min(len(self._usual), MOST_DRAWN)
        sections: list[Section] = [
            Lead(" ".join(self._answers())),
            Lead(verdict(trust, "crosses" if data.has_crosses else "lines", untested=new)),
            Facts(facts),
            Bullets(self._warnings()),
            Heading("Mean and bad year"),
            self._table(self._usual, [], f"{self._label}, {self._scenarios[0]}, over the sites."),
            Figure(
                self._draw_years,
                "Each small dot is one site in one past year's weather, moved so that every "
                "site's mean lies on the large dot.",
                (WIDTH_INCHES, 1.2 + 0.25 * rows),
            ),
        ]
        if len(self._scenarios) > 1:
            caption = f"The change in the mean, against '{self._scenarios[0]}'."
            sections += [
                Heading("Other scenarios"),
                Figure(self._draw_scenarios, caption, (WIDTH_INCHES, 1.2 + 0.25 * rows)),
                self._table(self._overall, ["scenario"], "Over the sites."),
            ]
        if facts["Sites"] != 1:
            own = outlook.risks[outlook.risks["scenario"] == self._scenarios[0]]
            sections += [
                Heading("By site"),
                self._table(own, ["site", "years"], "outlook.csv has every scenario."),
            ]
        weather = outlook.seasons.set_index("scenario").reset_index()
        weather = weather.rename(
            columns=lambda name: str(Label.of(name.replace("plants_m2", "plants per m²")))
        )
        return [
            *sections,
            Heading("The weather"),
            Table(
                weather,
                "From planting to harvest. Radiation is per day.",
                decimals=dict.fromkeys(weather, 1),
            ),
            Heading("How to read this"),
            Bullets(self._notes + METHOD),
        ]

    def _answers(self) -> list[str]:
        texts = []
        for kind, table in self._usual.groupby("type"):
            best = table.sort_values("is_check", kind="stable").iloc[0]
            mean, bad = (
                self._label.amount(best[key], self._decimals) for key in ("predicted", "bad_year")
            )
            chance = best["beats_check_pct"]
            odds = (
                ""
                if np.isnan(chance)
                else f". It should beat {best['check']} in {chance:.0f}% of trials"
            )
            texts.append(
                f"{kind.capitalize() + ': ' if kind else ''}{best['genotype']} holds up "
                f"best, with {self._label.words} at {mean} on average and {bad} in a bad "
                f"year{odds}."
            )
        return texts

    def _warnings(self) -> list[str]:
        fewest = self._seasons.groupby("site").size().min()
        few = (
            f"A site has as few as {fewest} years of weather, which may miss its worst seasons. "
            "Give more with `--history`."
        )
        return self._outlook.warnings + [few] * int(fewest < ENOUGH_YEARS)

    def _amounts(self) -> dict[str, str]:
        words = {
            "predicted": "Mean",
            "lower": "90% from",
            "upper": "to",
            "bad_year": "Bad year",
            "margin": "Over check",
        }
        return {name: self._label.named(text) for name, text in words.items()}

    def _names(self, table: pd.DataFrame) -> pd.Series:
        return table["genotype"] + table["is_check"].map({True: " (check)", False: ""})

    def _table(self, table: pd.DataFrame, keys: list[str], caption: str) -> Table:
        typed = ["type"] * (self._usual["type"].nunique() > 1)
        headings = {key: key.capitalize() for key in [*keys, *typed]} | {"genotype": "Entry"}
        headings |= self._amounts() | {"beats_check_pct": "Beats check (%)"}
        shown = table.assign(genotype=self._names(table))[list(headings)].rename(columns=headings)
        decimals = dict.fromkeys(shown, self._decimals) | {"Beats check (%)": 0}
        return Table(shown, caption, decimals=decimals)

    def _drawn(self) -> pd.DataFrame:
        each = max(MOST_DRAWN // self._usual["type"].nunique() - 1, 1)
        first = self._usual.groupby("type").cumcount() < each
        return self._usual[first | self._usual["is_check"]]

    def _draw_years(self, canvas: "Canvas") -> list[Points]:
        axes, top, years = canvas.subplots(), self._drawn(), self._outlook.years
        years = years[
            (years["scenario"] == self._scenarios[0]) & years["genotype"].isin(top["genotype"])
        ]
        rows, year_rows = (
            np.arange(len(top)),
            pd.Index(top["genotype"]).get_indexer(years["genotype"]),
        )
        at_site = years.groupby(["genotype", "site"])["predicted"].transform("mean")
        centred = years["predicted"] - at_site + top["predicted"].to_numpy()[year_rows]
        axes.plot(centred, year_rows, ".", color="0.65", label="One site and year")
        axes.plot(top["bad_year"], rows, "D", color=COLOURS[5], label="Bad year")
        axes.plot(top["predicted"], rows, "o", color=COLOURS[0], markersize=8, label="Mean")
        for last in top.groupby("type").size().cumsum().iloc[:-1]:
            axes.axhline(last - 0.5, color="0.88", linewidth=0.8)
        name_rows(axes, self._names(top))
        axes.set_xlabel(f"Predicted {self._label.named(self._label.words)}")
        canvas.legend(loc="outside upper center", ncols=3)
        texts = [
            f"{row.genotype}, {row.environment}: "
            f"{self._label.amount(row.predicted, self._decimals)}"
            for row in years.itertuples()
        ]
        return [Points(axes, centred, year_rows, texts)]

    def _draw_scenarios(self, canvas: "Canvas") -> list[Cells]:
        axes, top = canvas.subplots(), self._drawn()
        means = self._overall.pivot(index="genotype", columns="scenario", values="predicted")
        means = means.loc[top["genotype"], self._scenarios].set_axis(self._names(top))
        change = means.iloc[:, 1:].sub(means.iloc[:, 0], axis=0)
        reach = change.abs().max(axis=None) or 1.0
        colours = "RdBu" if self._outlook.goal.direction == "up" else "RdBu_r"
        cells = heat_map(
            axes, change, ", ", self._label.unit, cmap=colours, vmin=-reach, vmax=reach
        )
        if len(change.columns) <= 12:
            axes.set_xticks(
                range(len(change.columns)), change.columns.str.replace(", ", "\n"), rotation=0
            )
            for (row, column), value in np.ndenumerate(change):
                ink = "white" if abs(value) > 0.6 * reach else "black"
                text = f"{value:+z.{self._decimals}f}"
                axes.text(
                    column,
                    row,
                    text,
                    color=ink,
                    ha="center",
                    va="center",
                    size="small",
                    in_layout=False,
                )
        canvas.colorbar(
            axes.images[0],
            ax=axes,
            label=self._label.named(f"Change in {self._label.words}"),
            pad=0.01,
        )
        return [cells]
