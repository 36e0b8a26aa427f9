"""The figures of a crossing plan, after figures 8 to 14 of Ni et al. (2025)."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from phenoray.data.dataset import CROSS_SIGN, Dataset
from phenoray.report.hover import Cells, Points
from phenoray.report.labels import Label
from phenoray.report.page import COLOURS, Figure
from phenoray.report.panels import WIDTH_INCHES, heat_map, name_rows, panels, size_for
from phenoray.selection.checks import identified
from phenoray.selection.recommend import Recommendation

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

MOST_DRAWN = 30  # rows of the figure of traits
MOST_TRAITS = 5
CLOSE_UP = (12, 18)  # females and males
ELITE = COLOURS[5]


class PlanFigures:
    def __init__(self, plan: Recommendation, data: Dataset) -> None:
        self._plan, self._data = plan, data
        self._chosen = plan.table.assign(**identified(plan.table))
        self._by_type = dict(list(self._chosen.groupby("type")))

    def traits(self) -> Figure:
        each = max(MOST_DRAWN // len(self._by_type), 1)
        top = self._chosen.groupby("type").head(each)
        first = f"The first {each} of each type" if len(top) < len(self._chosen) else "The plan"
        return Figure(
            partial(self._draw_traits, top),
            f"{first}, by rank. A bar holds one new trial result 9 times in 10, so it includes "
            "field noise. Dashed lines are the checks.",
            (WIDTH_INCHES, 1.3 + 0.23 * len(top)),
        )

    def histograms(self) -> list[Figure]:
        if self._plan.criteria.day is not None:  # the trials are measured at harvest
            return []
        caption = (
            "Grey: each tested entry's observed mean, adjusted for the trials that it was "
            "in. Those "
            "means hold field noise and predictions do not, so the plan (dashed) lies less far out "
            "than the luckiest entries."
        )
        return [Figure(self._draw_histograms, caption, size_for(len(self._by_type), 2.9))]

    def heat_maps(self) -> list[Figure]:
        if "female" not in self._plan.table:
            return []
        caption = (
            "Left: the prediction for every eligible cross, with the best parents first. Right: "
            "the parents of the best crosses, with the plan ringed. Blank crosses are not "
            "eligible, or of another type. Point at a cell for its name."
        )
        return [Figure(self._draw_heat_maps, caption, (WIDTH_INCHES, 3.3 * len(self._by_type)))]

    def environments(self) -> list[Figure]:
        if self._plan.predictions["environment"].nunique() < 2:
            return []
        caption = (
            "The ten leaders' predicted margin over the check, from the lowest environment on the "
            "left to the highest on the right. A row that changes colour suits some places and "
            "years only. Those in brackets are not in the plan."
        )
        return [
            Figure(self._draw_environments, caption, (WIDTH_INCHES, 0.9 + 2.3 * len(self._by_type)))
        ]

    def _label(self, kind: str) -> Label:
        return Label.of(self._plan.criteria.traits[kind])

    def _draw_traits(self, top: pd.DataFrame, canvas: "Canvas") -> list[Points]:
        plan, rows, marks = self._plan, np.arange(len(top)), []
        traits = [*top["trait"], *plan.criteria.index, *plan.means.columns]
        traits = list(dict.fromkeys(traits))[:MOST_TRAITS]
        widths = [1.6] + [1] * (len(traits) - 1)
        row = canvas.subplots(1, len(traits), squeeze=False, width_ratios=widths)[0]
        for axes, trait in zip(row, traits, strict=True):
            values, label = plan.means.loc[top["genotype"], trait].to_numpy(), Label.of(trait)
            dots = {}
            for number, (kind, own) in enumerate(top.groupby("type").indices.items()):
                colour = COLOURS[number % len(COLOURS)]
                if trait == plan.criteria.traits[kind]:
                    ends = top["lower"].iloc[own], top["upper"].iloc[own]
                    axes.hlines(own, *ends, color=colour, alpha=0.35, linewidth=3)
                check = plan.means.at[plan.checks.at[kind, "genotype"], trait]
                axes.vlines(check, own[0] - 0.5, own[-1] + 0.5, "0.25", "dashed", linewidth=1)
                dots[kind] = axes.plot(values[own], own, "o", color=colour)[0]
                axes.axhline(own[-1] + 0.5, color="0.88", linewidth=0.8)
            axes.set(xlabel=str(label), yticks=[], ylim=(len(top) - 0.5, -0.5))
            texts = [
                f"{name}: {v:.4g} {label.unit}"
                for name, v in zip(top["genotype"], values, strict=True)
            ]
            marks.append(Points(axes, values, rows, texts))
        name_rows(row[0], top["genotype"])
        if len(dots) > 1:
            canvas.legend(list(dots.values()), list(dots), loc="outside upper center", ncols=4)
        return marks

    def _draw_histograms(self, canvas: "Canvas") -> list[Points]:
        from matplotlib.ticker import MaxNLocator

        marks = []
        for axes, (kind, chosen) in zip(
            panels(canvas, len(self._by_type)), self._by_type.items(), strict=True
        ):
            observed = self._adjusted_means(kind)
            counts, edges = np.histogram(observed.round(6), bins=30)  # rounding error has no bins
            axes.stairs(counts, edges, fill=True, color="0.78")
            height = counts.max(initial=1)
            axes.vlines(chosen["predicted"], 0, height, ELITE, "dashed", linewidth=0.9)
            tops = np.full(len(chosen), height)
            axes.plot(chosen["predicted"], tops, "v", color=ELITE)
            axes.set(xlabel=str(self._label(kind)), ylabel="Tested entries", title=kind)
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
            marks.append(Points(axes, chosen["predicted"], tops, chosen["genotype"]))
        return marks

    def _adjusted_means(self, kind: str) -> pd.Series:
        """Each entry's mean lead over its trials, set at the level of the plan's environments."""
        trait, trials = self._plan.criteria.traits[kind], self._data.trials
        trials = trials[trials["type"] == kind].dropna(subset=trait)
        leads = trials[trait] - trials.groupby("environment")[trait].transform("mean")
        means = leads.groupby(trials["genotype"]).mean()
        return means - means.mean() + self._plan.tested_means[kind]

    def _draw_heat_maps(self, canvas: "Canvas") -> list[Points | Cells]:
        from matplotlib.ticker import MaxNLocator

        marks: list[Points | Cells] = []
        grid = canvas.subplots(len(self._by_type), 2, squeeze=False, width_ratios=[4, 5])
        for (whole, corner), (kind, chosen) in zip(grid, self._by_type.items(), strict=True):
            eligible, label = self._plan.eligible, self._label(kind)
            eligible = eligible[eligible["type"] == kind]
            order = [
                eligible.groupby(role)["score"].mean().sort_values(ascending=False).index
                for role in ("female", "male")
            ]
            table = eligible.pivot(index="female", columns="male", values="predicted")
            table = table.loc[order[0], order[1]]
            marks.append(heat_map(whole, table, CROSS_SIGN, label.unit))
            whole.set(xticks=[], yticks=[], title=kind)
            whole.set(ylabel=f"{len(order[0]):,} females", xlabel=f"{len(order[1]):,} males")
            best = pd.concat([chosen, eligible.nlargest(math.prod(CLOSE_UP), "score")])
            near = [
                lines[lines.isin(best[role].unique()[:most])]
                for lines, role, most in zip(order, ("female", "male"), CLOSE_UP, strict=True)
            ]
            marks.append(heat_map(corner, table.loc[near[0], near[1]], CROSS_SIGN, label.unit))
            for axes, lines, size in ((whole, order, 3), (corner, near, 9)):
                y, x = (
                    lines[n].get_indexer(chosen[role]) for n, role in enumerate(("female", "male"))
                )
                shown = np.minimum(x, y) >= 0
                axes.plot(
                    x[shown],
                    y[shown],
                    "o",
                    ms=size,
                    mec="black",
                    mfc="white" if size < 9 else "none",
                    mew=size / 6,
                    clip_on=False,
                    in_layout=False,
                )
                key = axes.inset_axes((1.02, 0.0, 0.035, 1.0))
                canvas.colorbar(axes.images[0], key, label=str(label), ticks=MaxNLocator(4))
        return marks

    def _draw_environments(self, canvas: "Canvas") -> list[Cells]:
        plan, marks = self._plan, []
        judged = plan.predictions[
            plan.predictions["trait"] == plan.predictions["type"].map(plan.criteria.traits)
        ]
        wide = judged.pivot(index="genotype", columns="environment", values="predicted")
        wide = wide[wide.mean().sort_values().index]
        column = canvas.subplots(len(self._by_type), squeeze=False)[:, 0]
        for axes, (kind, leaders) in zip(column, plan.leaders.groupby("type"), strict=True):
            check, label = plan.checks.at[kind, "genotype"], self._label(kind)
            margins = wide.loc[leaders["genotype"]] - wide.loc[check]
            margins.index = leaders["genotype"].where(
                leaders["chosen"], "(" + leaders["genotype"] + ")"
            )
            reach = margins.abs().max(axis=None) or 1.0
            colours = "RdBu" if plan.criteria.goal.direction == "up" else "RdBu_r"
            marks.append(
                heat_map(axes, margins, " in ", label.unit, cmap=colours, vmin=-reach, vmax=reach)
            )
            axes.set_title(f"{kind}, against {check}" if kind else f"Against {check}")
            if axes is not column[-1]:
                axes.set_xticks([])
            canvas.colorbar(axes.images[0], ax=axes, label=label.named("Margin"), pad=0.01)
        return marks
