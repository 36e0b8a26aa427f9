"""The page that says why one cross does well."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from phenoray.analysis.explanation import Explanation, Physiology
from phenoray.models.predictor import Predictor
from phenoray.report.cells import decimals_for
from phenoray.report.growth import DAYS_AFTER_PLANTING
from phenoray.report.hover import Cells, Points
from phenoray.report.labels import Label
from phenoray.report.page import COLOURS, Figure, Heading, Lead, Paragraphs, Section, Table
from phenoray.report.panels import WIDTH_INCHES, heat_map, name_rows
from phenoray.report.trust import verdict
from phenoray.selection.criteria import usual_direction
from phenoray.selection.evidence import tested
from phenoray.selection.trust import Trust

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

COSTS = {"heat_cost": "Heat", "drought_cost": "Drought", "wind_cost": "Wind"}
DRAWN_CURVES = ["biomass_dry_mg_ha", "grain_dry_mg_ha", "leaf_area_index", "height_cm"]
MOST_ENVIRONMENTS = 48
COSTLIEST_DAYS = 15
PINNED = {
    "yes": ("Pinned down", COLOURS[0]),
    "partly": ("Partly pinned down", COLOURS[4]),
    "no": ("Not pinned down", "0.8"),
}


class ExplanationReport:
    def __init__(self, found: Explanation, predictor: Predictor) -> None:
        self._found, self._predictor, self._label = found, predictor, Label.of(found.trait)
        self._name = found.genotype["genotype"]
        self._decimals = decimals_for(found.traits.at[found.trait, "value"], 3)
        self._direction = usual_direction(predictor.data.traits[found.trait])

    def answers(self) -> list[str]:
        found, genotype = self._found, self._found.genotype
        row = found.traits.loc[found.trait]
        kind = f"{genotype['type']} " if genotype["type"] else ""
        text = (
            f"{self._name} has its {self._label.words} predicted at "
            f"{self._amount(row['value'], '')}: "
            f"{self._amount(row['value'] - row['population'])} against the tested {kind}entries, "
            f"and above {row['percentile']:.0f}% of them."
        )
        if "from_female" in row:
            text += (
                f" Of that, {self._amount(row['from_female'])} comes from {genotype['female']}, "
                f"{self._amount(row['from_male'])} from {genotype['male']}, and "
                f"{self._amount(row['from_pairing'])} from the pairing."
            )
        return [text, *([self._in_the_crop_model(found.physiology)] if found.physiology else [])]

    def sections(self) -> list[Section]:
        found, data = self._found, self._predictor.data
        genotype = pd.DataFrame([found.genotype])
        trust = Trust.of(self._predictor, found.trait, self._direction or "up").like(genotype, data)
        new = not tested(genotype[["genotype"]], data).all()
        sections: list[Section] = [
            *map(Lead, self.answers()),
            Lead(verdict(trust, "crosses" if data.has_crosses else "lines", untested=new)),
            Heading("Traits"),
            self._shares(
                found.traits,
                "Trait",
                f"Predictions over {len(found.weights)} environments, with sites weighted equally. "
                f"The population is {found.peers} tested entries of the same type. A "
                "parent's share "
                "is what they would gain with that parent in the place of their own.",
            ),
        ]
        if (physiology := found.physiology) is None:
            advice = (
                "Trenotypes, growth curves and the cost of the weather need a crop model that "
                "simulates this trait. Fit `ensemble` or `bistage`, with weather and `--crop`."
            )
            return [*sections, Paragraphs(advice)]
        varying = physiology.trenotypes.dropna(subset="known_pct")
        varying = varying.sort_values("effect", key=abs, ascending=False)
        fixed = physiology.trenotypes.index.difference(varying.index)
        windless = physiology.windless
        rows = min(len(found.weights), MOST_ENVIRONMENTS)
        return [
            *sections,
            Heading("Trenotypes"),
            Paragraphs(
                "Trenotypes are the crop model's traits of physiology. Nobody measured them: they "
                "are inferred from the trials. Where the trials cannot pin one down, another "
                "could explain the same results, so take it as a guess to test. An ensemble blends "
                "the crop model with others, so these effects need not add up to the lead above."
            ),
            Figure(
                partial(self._draw_trenotypes, varying),
                "Left: where it stands among the population. Right: what it would lose with the "
                "population's value of that one trenotype.",
                (WIDTH_INCHES, 1.2 + 0.24 * len(varying)),
            ),
            self._shares(
                varying,
                "Trenotype",
                "Known is the share of the uncertainty that the parents' own records remove. The "
                f"same for all of a type: {', '.join(Label.of(name).words for name in fixed)}.",
            ),
            Heading("Growth"),
            Figure(
                partial(self._draw_growth, physiology),
                f"In {physiology.typical}, a middling environment, against the middle half "
                "of the population "
                "there. Thin "
                "lines are its other environments. days.csv has the values.",
                (WIDTH_INCHES, 3.2),
            ),
            Heading("Heat, drought and wind"),
            Figure(
                partial(self._draw_costs, physiology),
                f"How much more {self._label.words} it would have had without that day's "
                "heat above "
                "the crop's threshold, thirst, or wind. Point at a day for its value."
                + f" Wind was not measured in {windless} environments, so it costs nothing there."
                * (windless > 0),
                (WIDTH_INCHES, 1.6 + 0.16 * rows),
            ),
            self._costliest_days(physiology),
        ]

    def _amount(self, value: float, sign: str = "+") -> str:
        return self._label.amount(value, self._decimals, sign)

    def _in_the_crop_model(self, physiology: Physiology) -> str:
        table = physiology.trenotypes.dropna(subset="known_pct")
        row = self._found.traits.loc[self._found.trait]
        sign = 1 if row["value"] >= row["population"] else -1
        largest = table.loc[(sign * table["effect"]).nlargest(3).index]
        reasons = [
            f"{'higher' if row.value > row.population else 'lower'} {Label.of(row.Index).words} "
            f"({self._amount(row.effect)}; {PINNED[row.pinned_down][0].lower()})"
            for row in largest.itertuples()
        ]
        totals = physiology.days.groupby("environment")[list(COSTS)].sum()
        means = self._found.weights @ totals
        costs = [f"{name.lower()} {self._amount(-means[key])}" for key, name in COSTS.items()]
        return (
            f"The crop model puts that down to {', '.join(reasons)}. In an average season, the "
            f"weather changes its {self._label.words} by: {', '.join(costs)}."
        )

    def _shares(self, table: pd.DataFrame, first: str, caption: str) -> Table:
        genotype = self._found.genotype
        headings = {
            "value": "Value",
            "population": "Population",
            "percentile": "Percentile",
            "from_female": f"From female {genotype['female']}",
            "from_male": f"From male {genotype['male']}",
            "from_pairing": "From the pairing",
            "effect": self._label.named("Effect"),
            "known_pct": "Known (%)",
            "pinned_down": "Pinned down",
        }
        shown = table.filter(headings).rename(columns=headings)
        shown.insert(0, first, [str(Label.of(name)) for name in table.index])
        own = {"Percentile": 0, "Known (%)": 0, headings["effect"]: self._decimals + 1}
        by_row = pd.Series([decimals_for(value, 3) for value in table["value"]], table.index)
        return Table(shown, caption, decimals=dict.fromkeys(shown, by_row) | own)

    def _costliest_days(self, physiology: Physiology) -> Table:
        days = physiology.days.rename(columns=COSTS)
        days = days.melt(["environment", "date", "day"], list(COSTS.values()), "stress", "cost")
        worst = days.loc[days["cost"].abs().nlargest(COSTLIEST_DAYS).index]
        worst = worst.rename(columns=str.capitalize).rename(
            columns={"Cost": self._label.named("Cost")}
        )
        return Table(
            worst, "The costliest days.", decimals=dict.fromkeys(worst, self._decimals + 1)
        )

    def _draw_trenotypes(self, table: pd.DataFrame, canvas: "Canvas") -> list[Points]:
        from matplotlib.patches import Patch

        (standing, effect), rows = canvas.subplots(1, 2), np.arange(len(table))
        colours = [PINNED[each][1] for each in table["pinned_down"]]
        names = pd.Series([Label.of(name).words.capitalize() for name in table.index])
        standing.hlines(rows, 50, table["percentile"], colours)
        standing.scatter(table["percentile"], rows, c=colours, zorder=3, clip_on=False)
        standing.set(xlabel="Percentile in the population (%)", xlim=(0, 100))
        name_rows(standing, names)
        effect.barh(rows, table["effect"], color=colours)
        effect.set(
            xlabel=self._label.named(f"Effect on {self._label.words}"),
            yticks=[],
            ylim=standing.get_ylim(),
        )
        standing.axvline(50, color="0.3", linewidth=0.8)
        effect.axvline(0, color="0.3", linewidth=0.8)
        key = [Patch(color=colour, label=text) for text, colour in PINNED.values()]
        canvas.legend(handles=key, loc="outside upper center", ncols=3)
        return [
            Points(standing, table["percentile"], rows, names),
            Points(effect, table["effect"], rows, names),
        ]

    def _draw_growth(self, physiology: Physiology, canvas: "Canvas") -> list[Points]:
        marks, first = [], physiology.typical
        ends = physiology.days.drop_duplicates("environment", keep="last")
        for axes, name in zip(canvas.subplots(1, len(DRAWN_CURVES)), DRAWN_CURVES, strict=True):
            own = physiology.days.pivot(index="day", columns="environment", values=name)
            axes.plot(own.index, own, color=COLOURS[4], linewidth=0.5, alpha=0.5)
            band = physiology.peer_curves[name]
            others = axes.fill_between(
                band.index, band[0.25], band[0.75], color="0.6", alpha=0.7, lw=0, zorder=3
            )
            line = axes.plot(own.index, own[first], color=COLOURS[0], linewidth=2, zorder=4)[0]
            axes.set(xlabel=DAYS_AFTER_PLANTING, ylabel=str(Label.of(name)), xlim=0, ylim=0)
            marks.append(Points(axes, ends["day"], ends[name], ends["environment"]))
        canvas.legend(
            [line, others], [self._name, "Population"], loc="outside upper center", ncols=2
        )
        return marks

    def _draw_costs(self, physiology: Physiology, canvas: "Canvas") -> list[Cells]:
        days, marks = physiology.days, []
        totals = days.groupby("environment")[list(COSTS)].sum().abs().sum(axis=1)
        order = totals.nlargest(MOST_ENVIRONMENTS).index
        # One storm would otherwise wash out a month of drought.
        reach = np.quantile(days[list(COSTS)].abs(), 0.995) or 1.0
        row = canvas.subplots(1, len(COSTS))
        for axes, (key, name) in zip(row, COSTS.items(), strict=True):
            table = days.pivot(index="environment", columns="day", values=key).loc[order]
            colours = "RdBu" if self._direction == "down" else "RdBu_r"
            marks.append(
                heat_map(
                    axes, table, ", day ", self._label.unit, cmap=colours, vmin=-reach, vmax=reach
                )
            )
            ticks = np.arange(0, len(table.columns), 30)
            axes.set_xticks(ticks - 0.5, map(str, ticks), rotation=0)
            axes.set(title=name, xlabel=DAYS_AFTER_PLANTING)
            if axes is not row[0]:
                axes.set_yticks([])
        canvas.colorbar(
            row[-1].images[0],
            ax=row[-1],
            label=self._label.named("Cost of the day"),
            extend="both",
            aspect=40,
        )
        return marks
