"""`mixed`, as breeders fit it today, and `reaction-norm`, which borrows from all else it has."""

from typing import Annotated, ClassVar, TypeVar

import numpy as np
import pandas as pd
from pydantic import AfterValidator

from phenoray.data.dataset import RECORD_COLUMNS, Dataset, Environments
from phenoray.errors import InputError
from phenoray.models.executor import Executor, Space
from phenoray.models.interface import Model, ModelSettings
from phenoray.models.kriging import PLACE_COLUMNS, fit_kriging, krige
from phenoray.models.mixed.blup import Blup, Layout, environment_values, genetic_values, predict
from phenoray.models.mixed.climate import monthly_weather
from phenoray.models.mixed.designs import learn_levels, split_term
from phenoray.models.mixed.matrix import Values
from phenoray.models.mixed.summary import combining_abilities, heritability, variance_table

MOST_HELPING_TRAITS = 8
TRAIT_FACTORS = ("traits", "curvature")

# A term that the data cannot tell from an earlier one is left out.
CLASSICAL_TERMS = (
    *("environment", "site", "type:environment"),
    *("genotype", "female", "male", "parent", "female:environment", "male:environment"),
    *("markers", "structure:environment"),
)
REACTION_TERMS = (
    *("female:site", "male:site", "female:place", "male:place", "parent:year"),
    *("family", "family:environment", "structure:site", "structure:place"),
    *("traits", "curvature", "traits:environment", "traits:site", "traits:place"),
)


def _checked(term: str) -> str:
    split_term(term)
    return term


Terms = tuple[Annotated[str, AfterValidator(_checked)], ...]


class MixedSettings(ModelSettings):
    terms: Terms = CLASSICAL_TERMS
    weight_by_plots: bool = True
    error_by_environment: bool = False


class ReactionNormSettings(MixedSettings):
    terms: Terms = CLASSICAL_TERMS + REACTION_TERMS
    error_by_environment: bool = True


Settings = TypeVar("Settings", bound=MixedSettings)


class _MixedModel(Model[Settings]):
    space: ClassVar[Space] = {
        "weight_by_plots": [True, False],
        "error_by_environment": [True, False],
    }

    def fit(self, data: Dataset, executor: Executor) -> None:
        levels = learn_levels(data)
        places = data.environments.table.loc[levels["environment"], PLACE_COLUMNS]
        trials = data.trials[[*RECORD_COLUMNS, "n_plots", *self.traits]]
        self.state = {"levels": levels, "places": places, "trials": trials}
        self.state |= {"helpers": {}, "fits": {}, "helped_fits": {}}
        layout = Layout(levels, data.trials, places)
        if self._own_terms != self.settings.terms:
            self._fit_helpers(layout, data)
        for trait, scores in self._helping_scores(layout).items():
            self._solve(layout, data.trials, trait, "fits", self._own_terms)
            if scores.size:
                layout.by_genotype.set_traits(scores)
                self._solve(layout, data.trials, trait, "helped_fits", self.settings.terms)

    def predict(self, records: pd.DataFrame, environments: Environments) -> pd.DataFrame:
        """Other traits help only for a genotype that was grown. For an untested cross they are
        guesses from its parents, and slopes learnt on measurements would trust them too far."""
        table, columns = environments.table, {}
        layout = Layout(self.state["levels"], records, table)
        shifts = self._level_shifts(layout, environments)
        for trait, fit in self.state["fits"].items():
            columns[trait] = predict(layout, fit, shifts[trait].to_numpy())
        tested = (layout.by_genotype.genotype.sum(axis=1) > 0)[layout.genotype]
        if self.state["helped_fits"] and tested.any():
            layout = Layout(self.state["levels"], records[tested], table)
            scores = self._helping_scores(layout)
            for trait, fit in self.state["helped_fits"].items():
                layout.by_genotype.set_traits(scores[trait])
                shift = shifts[trait][layout.places.index].to_numpy()
                columns[trait][tested] = predict(layout, fit, shift)
        return pd.DataFrame(columns)

    @property
    def _own_terms(self) -> Terms:
        return tuple(t for t in self.settings.terms if split_term(t)[0] not in TRAIT_FACTORS)

    def _level_shifts(self, layout: Layout, environments: Environments) -> pd.DataFrame:
        """By environment and trait: what to add to the environment's fitted effects."""
        return pd.DataFrame(0.0, layout.places.index, self.traits)

    def _blup(self, layout: Layout, trials: pd.DataFrame, trait: str, terms: Terms) -> Blup:
        plots = trials["n_plots"].to_numpy(dtype=float)
        return Blup(layout, terms, trials[trait], plots**self.settings.weight_by_plots)

    def _solve(
        self, layout: Layout, trials: pd.DataFrame, trait: str, role: str, terms: Terms
    ) -> None:
        blup = self._blup(layout, trials, trait, terms)
        if trait in self.head_start.get(role, {}):
            variances = self.head_start[role][trait]["variances"]
        else:
            by_environment = self.settings.error_by_environment
            variances = blup.estimate_variances(by_environment=by_environment, seed=self.seed)
        self.state[role][trait] = blup.solve(variances)

    def _fit_helpers(self, layout: Layout, data: Dataset) -> None:
        """The classical model of each trait that may help to predict another."""
        counts = data.trials[data.trial_traits].count()
        for trait in counts[counts > 1].nlargest(MOST_HELPING_TRAITS).index:
            if self.traits != [trait]:
                self._solve(layout, data.trials, trait, "helpers", CLASSICAL_TERMS)
                fit = self.state["helpers"][trait]
                values = genetic_values(layout, fit)[layout.genotype]
                fit |= {"centre": values.mean(), "spread": values.std() + 1e-6}

    def _helping_scores(self, layout: Layout) -> dict[str, Values]:
        """By trait: the genotypes' BLUPs for the other traits, in standard deviations."""
        scores = pd.DataFrame(
            {
                trait: (genetic_values(layout, fit) - fit["centre"]) / fit["spread"]
                for trait, fit in self.state["helpers"].items()
            },
            index=layout.genotypes.index,
        )
        return {
            trait: scores.drop(columns=trait, errors="ignore").to_numpy(dtype=float)
            for trait in self.traits
        }


class Mixed(_MixedModel[MixedSettings]):
    settings_class = MixedSettings
    explains = True

    def tables(self) -> dict[str, pd.DataFrame]:
        trials, levels = self.state["trials"], self.state["levels"]
        layout, parts = Layout(levels, trials, self.state["places"]), []
        for trait, fit in self.state["fits"].items():
            blup = self._blup(layout, trials, trait, self._own_terms)
            measured = trials[trials[trait].notna()]
            parts.append(
                {
                    "combining_abilities": combining_abilities(
                        blup, fit, levels, measured, self.seed
                    ),
                    "variance_components": variance_table(blup, fit, measured),
                    "heritability": heritability(blup, fit, measured),
                }
            )
        return {
            name: pd.concat([part[name] for part in parts], keys=self.traits, names=["trait"])
            .reset_index("trait")
            .reset_index(drop=True)
            for name in parts[0]
        }


class ReactionNorm(_MixedModel[ReactionNormSettings]):
    settings_class = ReactionNormSettings
    forecasts = True

    def fit(self, data: Dataset, executor: Executor) -> None:
        super().fit(data, executor)
        places = self.state["places"]
        layout = Layout(self.state["levels"], data.trials.drop_duplicates("environment"), places)
        if data.environments.weather is not None:
            try:
                places = places.join(monthly_weather(data.environments, list(places.index)))
                self.state["uses_weather"] = True
            except InputError as error:  # the trials alone are enough for this model
                self.state["remarks"] = [f"The reaction-norm model does without weather. {error}"]
        for trait, fit in self.state["fits"].items():
            measured = places.index.isin(data.trials["environment"][data.trials[trait].notna()])
            fit["places"] = places[measured]
            fit["kriging"] = fit_kriging(fit["places"], environment_values(layout, fit)[measured])

    def remarks(self) -> list[str]:
        return list(self.state.get("remarks", []))

    def _level_shifts(self, layout: Layout, environments: Environments) -> pd.DataFrame:
        """A trial that was not run, or did not measure the trait, borrows from those like it."""
        shifts, places = super()._level_shifts(layout, environments), layout.places
        new = {t: ~places.index.isin(fit["places"].index) for t, fit in self.state["fits"].items()}
        names = list(places.index[np.any(list(new.values()), axis=0)])
        if names and "uses_weather" in self.state and environments.weather is not None:
            places = places.join(monthly_weather(environments, names))
        for trait, fit in self.state["fits"].items():
            if new[trait].any():
                expected = krige(fit["kriging"], fit["places"], places)
                shifts[trait] = new[trait] * (expected - environment_values(layout, fit))
        return shifts
