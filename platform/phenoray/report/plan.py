"""The page of a crossing plan."""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from phenoray.data.dataset import NO_NAME, cross_names
from phenoray.report.cells import value_text
from phenoray.report.page import COLOURS, Facts, Figure, Heading, Paragraphs, Section, Table
from phenoray.selection.eligibility import ROLES
from phenoray.selection.plan import Plan

if TYPE_CHECKING:
    import matplotlib.figure

MOST_DRAWN = 25
LONGEST_LABEL = 44


def plan_sections(plan: Plan, model: str) -> list[Section]:
    table, crosses = plan.table, "female" in plan.table
    noun = "crosses" if crosses else "lines"
    facts: dict[str, object] = {
        f"{noun.capitalize()} chosen": len(table),
        "Chosen from": len(plan.eligible),
        "Never tested": int((~table["tested"]).sum()),
    }
    if crosses:
        facts["Parents used"] = len(parent_use(table))
    sections: list[Section] = [Facts(facts | {"Model": model}), Paragraphs(plan.choices[0])]

    for name, chosen in by_type(table):
        trait, eligible = chosen["trait"].iloc[0], plan.eligible[plan.eligible["type"] == name]
        sections += [
            Heading(f"Type: {name}" if name else f"The {noun}"),
            Paragraphs(
                f"The chosen {noun} are predicted to average "
                f"{value_text(chosen['predicted'].mean())} in {trait}, "
                f"against {value_text(eligible['predicted'].mean())} for all "
                f"{len(eligible):,} that were eligible. These are predictions, not a gain measured "
                "in the field."
            ),
            Table(
                _for_reading(chosen),
                "Lower and upper bound a single new trial result with 90% probability, averaged "
                "over the environments. Records and sites count the trials behind each line.",
            ),
            Figure(
                partial(_draw, chosen.head(MOST_DRAWN), eligible["predicted"], chosen["predicted"]),
                f"Left: the first {min(len(chosen), MOST_DRAWN)} by rank, with their 90% intervals."
                f" Right: all eligible {noun}, with a triangle for each chosen one. The dashed "
                "line is the mean of all that were eligible.",
                (11.0, max(3.0, 1.2 + 0.22 * min(len(chosen), MOST_DRAWN))),
            ),
        ]
    if crosses:
        sections += [Heading("Parents"), Table(parent_use(table), "Crosses in the plan, by line.")]
    return [*sections, Heading("How the plan was chosen"), Paragraphs(*plan.choices)]


def by_type(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return list(table.groupby("type")) if "type" in table else [(NO_NAME, table)]


def parent_use(table: pd.DataFrame) -> pd.DataFrame:
    uses = pd.DataFrame({f"as {role}": table[role].value_counts() for role in ROLES})
    uses = uses.fillna(0).astype(int).rename_axis("line").sort_index()
    return uses.iloc[(-uses.sum(axis=1)).argsort(kind="stable")].reset_index()


def _for_reading(chosen: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that say nothing here, and with headers that can wrap."""
    silent = ["type", "trait", f"predicted_{chosen['trait'].iloc[0]}"]
    silent += [
        name for name in ("flag", "type_inferred") if name in chosen and not any(chosen[name])
    ]
    shown = chosen.drop(columns=silent, errors="ignore")
    return shown.rename(columns=lambda name: name.replace("_", " ", 1))


def _shortened(name: str) -> str:
    half = LONGEST_LABEL // 2
    return name if len(name) <= LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}"


def _draw(
    top: pd.DataFrame, eligible: pd.Series, chosen: pd.Series, figure: "matplotlib.figure.Figure"
) -> None:
    intervals, spread = figure.subplots(1, 2, width_ratios=[3, 2])
    names = cross_names(top["female"], top["male"]) if "female" in top else top["genotype"]
    rows = range(len(top))
    intervals.hlines(rows, top["lower"], top["upper"], color=COLOURS[4])
    intervals.plot(top["predicted"], rows, "o")
    intervals.set_yticks(rows, names.map(_shortened), fontsize="small")
    intervals.set_ylim(len(top) - 0.4, -0.6)
    spread.hist(eligible.round(6), bins=50, color="0.75")  # rounding error alone cannot be binned
    spread.plot(chosen, [0.03] * len(chosen), "v", transform=spread.get_xaxis_transform())
    spread.set_ylabel("Count")
    for axes in (intervals, spread):
        axes.axvline(eligible.mean(), color="0.3", linestyle="--", linewidth=1)
        axes.set_xlabel(f"Predicted {top['trait'].iloc[0]}")
