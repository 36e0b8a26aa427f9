"""Some candidates in next season, under each of a few scenarios."""

from dataclasses import dataclass, replace

import pandas as pd

from phenoray.data.dataset import Environments
from phenoray.errors import InputError
from phenoray.models.predictor import Predictor
from phenoray.selection.checks import IDENTITY, best_checks, predict_everywhere
from phenoray.selection.criteria import Goal
from phenoray.selection.replay import Replay, Scenario, range_warning
from phenoray.selection.risk import site_risks

MOST_SCENARIOS = 48


@dataclass(frozen=True)
class Outlook:
    trait: str
    goal: Goal
    risks: pd.DataFrame  # a row per scenario, site and genotype
    years: pd.DataFrame  # the predictions behind them: a row per past year too
    seasons: pd.DataFrame  # a row per scenario, site and past year, with its weather
    notes: list[str]
    warnings: list[str]

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        candidates: pd.DataFrame,
        checks: pd.DataFrame,
        trait: str,
        goal: Goal,
        *,
        history: Environments | None,
        sites: list[str],
        scenarios: list[Scenario],
    ) -> "Outlook":
        """The first scenario settles the checks to beat, so that all compare."""
        if len(scenarios) > MOST_SCENARIOS:
            raise InputError(
                f"That makes {len(scenarios):,} scenarios. The most is {MOST_SCENARIOS}."
            )
        replays = [Replay(predictor, history, sites, scenario) for scenario in scenarios]
        replays[0].require_response(predictor)
        shared = set.intersection(*(set(each.environments.table["site"]) for each in replays))
        if not shared:
            raise InputError("No site has the weather for all these planting dates.")

        def predictions(genotypes: pd.DataFrame, replay: Replay) -> pd.DataFrame:
            places = replay.environments.table.loc[lambda table: table["site"].isin(shared)]
            table = predict_everywhere(
                genotypes, predictor, replace(replay.environments, table=places)
            )
            return table[table["trait"] == trait].join(
                places[["site", "weather_year"]], on="environment"
            )

        by_site = predictions(checks, replays[0]).groupby(["genotype", "site"])["predicted"].mean()
        to_beat = best_checks(checks.join(by_site.groupby("genotype").mean(), on="genotype"), goal)
        checks = checks[checks["named"] | checks["genotype"].isin(to_beat["genotype"])]
        genotypes = pd.concat([candidates, checks])[IDENTITY].drop_duplicates("genotype")
        genotypes["is_check"] = genotypes["genotype"].isin(checks["genotype"])
        genotypes["check"] = genotypes["type"].map(to_beat["genotype"])

        risks, years, seasons = [], [], []
        for replay in replays:
            table = predictions(genotypes, replay)
            places = replay.environments.table.loc[table["environment"].unique()]
            weather = replay.seasons().loc[places.index]
            risk = site_risks(
                table, places, genotypes.set_index("genotype")["check"], predictor, goal
            )
            outside = (weather["outside_training"] != "").groupby(weather["site"]).sum()
            risk["years_outside_training"] = risk["site"].map(outside)
            risk["flag"] = risk["genotype"].map(table.groupby("genotype")["flag"].max())
            scenario = str(replay.scenario)
            risks.append(risk.assign(scenario=scenario))
            years.append(table.assign(scenario=scenario))
            seasons.append(weather.assign(scenario=scenario))
        all_risks = pd.concat(risks).join(genotypes.set_index("genotype"), on="genotype")
        all_seasons = pd.concat(seasons, ignore_index=True)
        return cls(
            trait,
            goal,
            all_risks.assign(trait=trait).reset_index(drop=True),
            pd.concat(years, ignore_index=True),
            all_seasons,
            list(dict.fromkeys(note for replay in replays for note in replay.notes)),
            range_warning(all_seasons),
        )

    def over_sites(self) -> pd.DataFrame:
        """A row per scenario and genotype, with the sites weighted equally."""
        values = ["predicted", "lower", "upper", "bad_year", "margin", "beats_check_pct"]
        keys = ["scenario", "type", "genotype", "is_check", "check"]
        return self.risks.groupby(keys, sort=False, as_index=False)[values].mean()
