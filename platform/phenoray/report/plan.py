"""The page of a crossing plan: the answer first, then how far to trust it, then the detail."""

import pandas as pd

from phenoray.data.dataset import NO_NAME
from phenoray.models.predictor import Predictor
from phenoray.report.cells import decimals_for
from phenoray.report.growth import growth_sections
from phenoray.report.labels import Label
from phenoray.report.page import Bullets, Facts, Heading, Lead, Paragraphs, Section, Table
from phenoray.report.plan_figures import PlanFigures
from phenoray.report.trust import accuracy_table, trust_sections, verdict
from phenoray.selection.checks import identified
from phenoray.selection.eligibility import ROLES
from phenoray.selection.recommend import Recommendation
from phenoray.selection.trust import Trust

MOST_OTHER_TRAITS = 3  # more would not fit a laptop's window
# Columns in the unit of the trait that was selected for, and the others.
_AMOUNTS = {
    "predicted": "Predicted",
    "lower": "90% from",
    "upper": "to",
    "bad_year": "Bad year",
    "margin": "Over check",
}
_HEADINGS = {
    "rank": "Rank",
    "female": "Female",
    "male": "Male",
    "genotype": "Line",
    "score": "Score",
    "beats_check_pct": "Beats check (%)",
    "tested": "Tested",
    "female_records": "Female records",
    "male_records": "Male records",
    "records": "Records",
    "sites": "Sites",
    "relatedness": "Parents alike",
    "flag": "Flag",
}


class PlanReport:
    def __init__(self, plan: Recommendation, predictor: Predictor, notes: list[str]) -> None:
        """`notes` are choices that were made before the plan was."""
        self._plan, self._predictor = plan, predictor
        self.choices = [*plan.choices, *notes, *plan.caveats]
        self._noun = "crosses" if predictor.data.has_crosses else "lines"
        self.title = "Crossing plan" if predictor.data.has_crosses else "Selected lines"
        named = plan.table.assign(**identified(plan.table))
        self._trusts = [
            (
                Trust.of(predictor, trait, plan.criteria.goal.direction).like(own, predictor.data),
                own,
            )
            for trait, own in named.groupby("trait")
        ]

    def answer(self) -> str:
        table, (kind, chosen), *others = self._plan.table, *by_type(self._plan.table)
        first = f"{'Make' if self._noun == 'crosses' else 'Keep'} these {len(table):,} {self._noun}"
        if others:
            counts = ", ".join(f"{len(own)} {name}" for name, own in by_type(table))
            if table["trait"].nunique() > 1:
                return f"{first}: {counts}. Each type is ranked on its own trait."
            label, margins = (
                Label.of(table["trait"].iloc[0]),
                table.groupby("type")["margin"].mean(),
            )
            least, most = (
                label.amount(end, decimals_for(margins, 2), "+")
                for end in margins.agg(["min", "max"])
            )
            return (
                f"{first}: {counts}. Against their checks, their predicted {label.words} averages "
                f"from {least} to {most}, by type."
            )
        label, decimals = Label.of(chosen["trait"].iloc[0]), decimals_for(chosen["predicted"], 3)
        lead = chosen["predicted"].mean() - self._eligible(kind).mean()
        return (
            f"{first}, led by {identified(chosen)['genotype'].iloc[0]}. Their predicted "
            f"{label.words} averages {label.amount(chosen['predicted'].mean(), decimals)}: "
            f"{label.amount(chosen['margin'].mean(), decimals, '+')} against the check "
            f"{chosen['check'].iloc[0]}, and {label.amount(lead, decimals, '+')} against all that "
            "were eligible."
        )

    def verdicts(self) -> list[str]:
        texts = [
            verdict(trust, self._noun, untested=not own["tested"].all())
            for trust, own in self._trusts
        ]
        if self._plan.criteria.day is not None:
            texts[-1] += f" That was at harvest: day {self._plan.criteria.day} was not tested."
        return texts

    def sheets(self) -> dict[str, pd.DataFrame]:
        """For the workbook, after the plan itself."""
        table = self._plan.table
        accuracy = {
            f"Accuracy {number if number > 1 else ''}".strip(): accuracy_table(trust, self._noun)
            for number, (trust, _) in enumerate(self._trusts, 1)
            if len(trust.held_out)
        }
        notes = pd.DataFrame(
            {"How the plan was chosen": [self.answer(), *self.verdicts(), *self.choices]}
        )
        parents = {"Parents": parent_use(table)} if "female" in table else {}
        return parents | accuracy | {"Notes": notes}

    def sections(self) -> list[Section]:
        plan, table = self._plan, self._plan.table
        facts: dict[str, object] = {
            f"{self._noun.capitalize()} chosen": len(table),
            "Chosen from": len(plan.eligible),
            "Never tested": int((~table["tested"]).sum()),
        }
        if "female" in table:
            facts["Parents used"] = len(parent_use(table))
        figures = PlanFigures(plan, self._predictor.data)
        sections: list[Section] = [Lead(self.answer()), *map(Lead, self.verdicts())]
        sections.append(Facts(facts | {"Model": self._predictor.name}))
        if len(by_type(table)) > 1:
            sections.append(self._overview())
        sections += [Heading(f"The {self._noun}"), Paragraphs(" ".join(plan.choices[:2]))]
        if plan.caveats:
            sections.append(Bullets(plan.caveats))
        sections += [*(self._table(*each) for each in by_type(table)), figures.traits()]
        sections.append(Heading("How far to trust it"))
        for trust, _ in self._trusts:
            sections += trust_sections(trust, self._noun, self._predictor.name)
        for heading, drawn in {
            "Among the others": [*figures.histograms(), *figures.heat_maps()],
            "Across environments": figures.environments(),
        }.items():
            sections += [Heading(heading), *drawn] if drawn else []
        sections += growth_sections(self._predictor)
        if "female" in table:
            sections += [
                Heading("Parents"),
                Table(parent_use(table), "Crosses in the plan, by line."),
            ]
        return [*sections, Heading("How the plan was chosen"), Bullets(self.choices)]

    def _eligible(self, kind: str) -> pd.Series:
        return self._plan.eligible.loc[self._plan.eligible["type"] == kind, "predicted"]

    def _overview(self) -> Table:
        rows = [
            {
                "Type": kind,
                "Led by": identified(chosen)["genotype"].iloc[0],
                "Trait": str(Label.of(chosen["trait"].iloc[0])),
                "Plan's mean": chosen["predicted"].mean(),
                "Over check": chosen["margin"].mean(),
                "Over all eligible": chosen["predicted"].mean() - self._eligible(kind).mean(),
                "Check": chosen["check"].iloc[0],
            }
            for kind, chosen in by_type(self._plan.table)
        ]
        table = pd.DataFrame(rows)
        decimals = dict.fromkeys(table, decimals_for(table["Plan's mean"], 3))
        return Table(table, "Predictions, not a gain measured in the field.", decimals=decimals)

    def _table(self, kind: str, chosen: pd.DataFrame) -> Table:
        trait = chosen["trait"].iloc[0]
        label = Label.of(trait)
        amounts = _AMOUNTS | {
            name: f"Over {name.removeprefix('margin_over_')}"
            for name in chosen.filter(regex="^margin_over_")
        }
        amounts = {name: label.named(words) for name, words in amounts.items()}
        others = {
            f"predicted_{name}": str(Label.of(name)) for name in self._plan.means if name != trait
        }
        more = " The workbook has more traits." * (len(others) > MOST_OTHER_TRAITS)
        others = dict(list(others.items())[:MOST_OTHER_TRAITS])
        headings = dict(list(_HEADINGS.items())[:5]) | amounts | _HEADINGS | others
        silent = ["flag"] * (not any(chosen["flag"]))
        shown = chosen.drop(columns=silent).filter(headings).dropna(axis=1, how="all")
        decimals = {
            headings[name]: decimals_for(shown[name], 3) for name in shown.select_dtypes(float)
        }
        decimals |= dict.fromkeys(amounts.values(), decimals_for(chosen["predicted"], 3))
        decimals[amounts["margin"]] = max(
            decimals[amounts["margin"]], decimals_for(chosen["margin"], 2)
        )
        decimals |= {_HEADINGS["beats_check_pct"]: 0, _HEADINGS["relatedness"]: 2}
        return Table(
            shown.rename(columns=headings),
            f"Predicted {label.words}, against the check {chosen['check'].iloc[0]}. One new trial "
            "result should fall in the interval 9 times in 10. Records count the trials "
            f"behind each line.{more}",
            decimals=decimals,
            title=kind.capitalize(),
        )


def by_type(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return list(table.groupby("type")) if "type" in table else [(NO_NAME, table)]


def parent_use(table: pd.DataFrame) -> pd.DataFrame:
    uses = pd.DataFrame({f"As {role}": table[role].value_counts() for role in ROLES})
    uses = uses.fillna(0).astype(int).sort_index()
    uses = uses.iloc[(-uses.sum(axis=1)).argsort(kind="stable")]
    for count in ("records", "sites"):
        by_line = pd.concat(table.set_index(role)[f"{role}_{count}"] for role in ROLES)
        uses[f"Trial {count}"] = by_line.groupby(level=0).first()
    return uses.reset_index(names="Line")
