"""A season to come, as environments: a site's planting plan in each past year of its weather."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from phenoray.data.dataset import Environments
from phenoray.data.season_weather import season_weather
from phenoray.data.table import some
from phenoray.errors import InputError
from phenoray.models.predictor import Predictor
from phenoray.selection.checks import predict_everywhere
from phenoray.selection.names import unknown_name

OPEN_SEASON_DAYS = 180  # for a model without a crop preset, at a site without harvest dates
EARLY_HARVEST_DAYS = 14  # a year whose weather ends this close to harvest is harvested then
FEWEST_YEARS = 2
# Reference evapotranspiration goes with the temperature plus 17.8 °C (Hargreaves), here at 22 °C.
EVAPORATION_PER_C = 0.025
RANGE_MARGIN = 0.05  # of the trials' range, so that a trial's own season is not flagged
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Scenario:
    """What is None is as in the site's own trials."""

    planting_date: date | None = None
    plants_m2: float | None = None
    warmer_c: float = 0.0
    drier_pct: float = 0.0

    def __str__(self) -> str:
        parts = [
            self.planting_date and f"planted {self.planting_date.day} {self.planting_date:%B}",
            self.plants_m2 and f"{self.plants_m2:g} plants/m²",
            self.warmer_c and f"{self.warmer_c:+g} °C",
            self.drier_pct and f"{-self.drier_pct:+g}% rain",
        ]
        return ", ".join(str(part) for part in parts if part) or "as usual"


class Replay:
    """`environments` has a row per site and past year, which `weather_year` names.

    Its `year` is blank, so that no model borrows from the trials that were grown in that year.
    """

    def __init__(
        self,
        predictor: Predictor,
        history: Environments | None,
        sites: list[str],
        scenario: Scenario,
    ) -> None:
        self.scenario, self._trials = scenario, predictor.data.environments
        self._history = history = history or self._trials
        if history.weather is None:
            raise InputError("Next season is replayed from past weather, and there is none.")
        self._weather = history.weather
        crop_model = predictor.model.crop_model()
        self._open_days = (
            crop_model.population.crop.open_season_days if crop_model else OPEN_SEASON_DAYS
        )
        self._trained = list(predictor.data.trials["environment"].unique())
        known = list(history.table["site"].unique())
        if unknown := [site for site in sites if site not in known]:
            raise unknown_name(unknown[0], known, "site", f"Choose from {some(known, 12)}.")

        self.notes: list[str] = []
        tables, weathers, short = [], [], []
        for site in dict.fromkeys(sites or known):
            weather = self._site_weather(site)
            seasons = self._seasons(site, weather)
            if len(seasons) >= FEWEST_YEARS:
                tables.append(seasons)
                weathers.append(self._changed(weather, seasons))
            else:
                short.append(site)
        lacking = (
            f"fewer than {FEWEST_YEARS} years of weather cover the whole season at "
            f"{some(short, 12)}"
        )
        if short and (sites or not tables):
            raise InputError(f"Cannot replay: {lacking}. Give more years with `--history`.")
        if short:
            self.notes.append(f"Some sites are left out: {lacking}.")
        self.environments = Environments(pd.concat(tables), pd.concat(weathers, ignore_index=True))
        irrigated = self.environments.table.query("irrigated == 1")["site"].unique()
        if scenario.drier_pct and len(irrigated):
            self.notes.append(f"Rain matters little at the irrigated sites: {some(irrigated, 12)}.")

    def require_response(self, predictor: Predictor) -> None:
        """A model that gives every year the same value would promise a season without risk."""
        genotypes = predictor.data.trials.drop_duplicates("type")
        table = predict_everywhere(genotypes, predictor, self.environments)
        sites = table["environment"].map(self.environments.table["site"])
        if not (table.groupby(["trait", "genotype", sites])["predicted"].std() > 1e-9).any():
            raise InputError(
                f"This run ('{predictor.name}') predicts the same in any weather, so it cannot "
                "replay a season. Fit `ensemble` or `bistage`, with weather and `--crop`."
            )

    def seasons(self) -> pd.DataFrame:
        """Each replayed season's weather, and what of it is `outside_training`, in words."""
        table = self.environments.table
        summary = self._summary(self.environments, list(table.index))
        trained = self._summary(self._trials, self._trained)
        low, high = trained.min(), trained.max()
        margin = RANGE_MARGIN * (high - low) + 1e-3
        findings = [
            "; ".join(
                f"{name} {value:.1f} (trials: {low[name]:.1f} to {high[name]:.1f})"
                for name, value in row.items()
                if value < low[name] - margin[name] or value > high[name] + margin[name]
            )
            for _, row in summary.iterrows()
        ]
        described = table[["site", "weather_year", "planting_date", "harvest_date"]]
        return described.join(summary).assign(outside_training=findings)

    def _summary(self, environments: Environments, names: list[str]) -> pd.DataFrame:
        weather = season_weather(environments, names, open_season_days=self._open_days)
        growing = np.arange(weather.rain_mm.shape[1]) < weather.days[:, None]
        air_c = weather.temperature_c
        columns = {
            "mean_temperature_c": air_c.mean(axis=2).mean(axis=1, where=growing),
            "hottest_c": air_c.max(axis=(1, 2)),  # padding repeats the last day
            "coldest_c": air_c.min(axis=(1, 2)),
            "rain_mm": weather.rain_mm.sum(axis=1, where=growing),
            "radiation_mj_m2": weather.radiation_mj_m2.sum(axis=2).mean(axis=1, where=growing),
            "strongest_wind_m_s": weather.wind_m_s.max(axis=(1, 2)),
            "plants_m2": environments.table.loc[names, "plants_m2"].to_numpy(),
        }
        return pd.DataFrame(columns, index=names, dtype=float)

    def _site_weather(self, site: str) -> pd.DataFrame:
        weather = self._weather
        if "site" in weather:
            return weather[weather["site"] == site]
        table = self._history.table
        own = weather[weather["environment"].isin(table.index[table["site"] == site])]
        once = own.drop_duplicates(list(own.filter(["date", "time"])))
        return once.rename(columns={"environment": "site"}).assign(site=site)

    def _seasons(self, site: str, weather: pd.DataFrame) -> pd.DataFrame:
        usual, planting, days = self._usual(site)
        times = pd.concat(column for _, column in weather.filter(["date", "time"]).items())
        recorded, rows = pd.DatetimeIndex(times.dropna()).normalize().unique(), {}
        for year in sorted(set(recorded.year)):
            start = pd.Timestamp(year, planting.month, 1) + (planting.day - 1) * _DAY
            covered = np.append(pd.date_range(start, periods=days).isin(recorded), False).argmin()
            if covered < max(days - EARLY_HARVEST_DAYS, 1):
                continue
            name = f"{site} in {year}'s weather"
            dates = {"planting_date": start, "harvest_date": start + covered * _DAY}
            row = {**usual, **dates, "site": site, "year": np.nan, "weather_year": year}
            try:
                alone = Environments(pd.DataFrame([row], index=[name]), weather)
                season_weather(alone, [name], open_season_days=days)
            except InputError as error:
                self.notes.append(f"A year is left out. {error}")
            else:
                rows[name] = row
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="environment"))

    def _usual(self, site: str) -> tuple[dict[str, float], date, int]:
        """The site's place and management, its planting day, and its days to harvest."""
        tables = (self._history.table, self._trials.table)
        own, trials = (table[table["site"] == site] for table in tables)
        usual = own.select_dtypes("number").median()
        usual = usual.fillna(trials.select_dtypes("number").median())
        usual["irrigated"] = usual["irrigated"].round()
        usual["plants_m2"] = self.scenario.plants_m2 or usual["plants_m2"]
        if np.isnan(usual["latitude"]):
            raise InputError(f"There is no latitude for the site '{site}'. Add it to its history.")

        dated = own.dropna(subset="planting_date")
        dated = trials.dropna(subset="planting_date") if dated.empty else dated
        planting = self.scenario.planting_date
        if planting is None:
            if dated.empty:
                raise InputError(f"Give a `--planting-date` for the site '{site}'.")
            by_day = dated["planting_date"].sort_values(key=lambda dates: dates.dt.day_of_year)
            planting = by_day.iloc[(len(by_day) - 1) // 2].date()
        days = (dated["harvest_date"] - dated["planting_date"]).dt.days.dropna()
        if days.empty:
            grown = [name for name in self._trained if name in trials.index] or self._trained
            days = season_weather(self._trials, grown, open_season_days=self._open_days).days
        return usual.to_dict(), planting, int(np.median(days))

    def _changed(self, weather: pd.DataFrame, seasons: pd.DataFrame) -> pd.DataFrame:
        warmer_c, wetness = self.scenario.warmer_c, 1 - self.scenario.drier_pct / 100
        wilting_pct, site = seasons[["wilting_point_pct", "site"]].iloc[0]
        water = weather.filter(["rain_mm", "soil_moisture_pct"]).notna().to_numpy().any()
        if wetness != 1 and not water:
            raise InputError(f"The weather of '{site}' has no rain, so it cannot be made drier.")
        weather = weather.copy()
        for name in weather.filter(["temperature_c", "tmin_c", "tmax_c", "soil_temperature_c"]):
            weather[name] += warmer_c
        if "evapotranspiration_mm" in weather:
            weather["evapotranspiration_mm"] *= 1 + EVAPORATION_PER_C * warmer_c
        if "rain_mm" in weather:
            weather["rain_mm"] *= wetness
        if "soil_moisture_pct" in weather:  # where it is measured, it takes the place of rain
            weather["soil_moisture_pct"] += (wetness - 1) * (
                weather["soil_moisture_pct"] - wilting_pct
            )
        return weather


def range_warning(seasons: pd.DataFrame) -> list[str]:
    """A sentence, if any of `Replay.seasons` is unlike the trials."""
    outside = seasons[seasons["outside_training"] != ""]
    if outside.empty:
        return []
    first = outside.iloc[0]
    return [
        f"{len(outside)} of the {len(seasons)} replayed seasons lie outside the range of "
        "the trials, "
        f"where the model is untested and the intervals may be too narrow. One is {first['site']} "
        f"in {first['weather_year']}: {first['outside_training']}."
    ]
