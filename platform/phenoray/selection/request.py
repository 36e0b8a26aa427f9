"""What a breeder asks `select` for, and what that means for a given run."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, FiniteFloat, PositiveInt

from phenoray.data.dataset import NO_NAME, Dataset
from phenoray.errors import InputError
from phenoray.models.predictor import Predictor
from phenoray.selection.criteria import (
    PAPER_DAY,
    Direction,
    Goal,
    fitted_trait,
    goal_for,
    paper_traits,
    parse_range,
    recorded_types,
    type_named,
    usual_direction,
)
from phenoray.selection.limits import Limits, TypedSpan
from phenoray.selection.scores import Method


class Request(Limits):
    """What to select for, beside the limits."""

    trait: str | None = None
    """The trait to select for."""
    direction: Direction | None = None
    """Which way is better. Default: yields up, lodging and moisture down."""
    range: Annotated[tuple[FiniteFloat, FiniteFloat] | None, BeforeValidator(parse_range)] = None
    """Keep the trait within LOW..HIGH, as near the middle as can be."""
    index: dict[str, FiniteFloat] = Field(default={})
    """TRAIT=WEIGHT: select for a weighted sum; negative where less is better. May be repeated."""
    index_per: Literal["sd", "unit"] = "sd"
    """Whether a weight is per standard deviation of the predictions, or per unit, as a price is."""
    bound: dict[str, TypedSpan] = Field(default={})
    """TRAIT=LOW..HIGH for each cross's prediction; either end may be left out. May be repeated."""
    max_relatedness: Annotated[float, Field(ge=0, le=1)] | None = None
    """The largest share of markers at which a cross's two parents may be alike."""
    check: list[str] = Field(default=[])
    """A check to give margins over. May be repeated. Default: the best widely tested entry."""
    paper_criteria: bool = False
    """In place of a trait, judge each sorghum type as Ni et al. (2025) do, on day 140."""
    type: list[str] = Field(default_factory=list)
    """Select within this plant type only. May be repeated."""
    score: Method = "predicted"
    """Rank by the prediction, by the worst fifth of past years, or by the parents' means."""
    weights: Literal["sites", "environments"] = "sites"
    """What counts equally in the average of a cross's predictions."""
    day: PositiveInt | None = None
    """Select on the values this many days after planting. Default: at harvest."""


@dataclass(frozen=True)
class Criteria:
    """A request, checked against a run before any work is done."""

    traits: dict[str, str]  # by type; `NO_NAME` is the type of untyped trials
    goal: Goal
    day: int | None
    index: dict[str, float] = field(default_factory=dict)  # if any, `traits` are only shown

    @classmethod
    def of(cls, request: Request, predictor: Predictor) -> "Criteria":
        recorded = recorded_types(predictor)
        types = sorted({type_named(name, recorded) for name in request.type}) or recorded
        if request.paper_criteria:
            if request.trait or request.direction or request.range or request.index:
                raise InputError("`--paper-criteria` sets the trait and its direction by itself.")
            day = PAPER_DAY if request.day is None else request.day
            criteria = cls(paper_traits(predictor, types), Goal("up"), day)
        else:
            trait = fitted_trait(request.trait or next(iter(request.index), None), predictor)
            direction = _check_index(request, trait.name, predictor) or request.direction
            goal = goal_for(trait, direction, request.range)
            traits = dict.fromkeys(types or [NO_NAME], trait.name)
            criteria = cls(traits, goal, request.day, request.index)
        for name in request.bound:
            fitted_trait(name, predictor)
        data = predictor.data
        if request.max_relatedness is not None and (data.markers is None or not data.has_crosses):
            raise InputError("`--max-relatedness` needs crosses, and a run fitted with markers.")
        criteria._check_method(request.score, data)
        return criteria

    def needed(self, request: Request) -> set[str]:
        """The traits that every candidate must have a prediction of."""
        return {*self.traits.values(), *self.index, *request.bound}

    def _check_method(self, method: Method, data: Dataset) -> None:
        if method.endswith("-mean") and not data.has_crosses:
            raise InputError(f"`--score {method}` needs crosses, and these trials hold lines.")
        observed = self.day is None and set(self.traits.values()) <= set(data.trial_traits)
        if method == "progeny-mean" and not observed:
            raise InputError(
                "`--score progeny-mean` uses what the trials measured at harvest: give a `--trait` "
                f"from {', '.join(data.trial_traits)}, and no day."
            )

    def __str__(self) -> str:
        names = set(self.traits.values())
        by_type = ", ".join(f"{trait} ({name})" for name, trait in self.traits.items())
        when = "at harvest" if self.day is None else f"on day {self.day}"
        if self.index:
            terms = " ".join(f"{weight:+g} × {name}" for name, weight in self.index.items())
            return f"the index {terms.removeprefix('+')}, {when}"
        return f"{by_type if len(names) > 1 else names.pop()}, {when}; {self.goal}"


def _check_index(request: Request, shown: str, predictor: Predictor) -> Direction | None:
    """The way in which the index pushes the trait that is shown, if it does."""
    if request.index and (request.direction or request.range or request.score != "predicted"):
        raise InputError(
            "An `--index` is the score itself: leave out `--direction`, `--range` and `--score`."
        )
    ways: dict[str, Direction] = {}
    for name, weight in request.index.items():
        ways[name] = "up" if weight > 0 else "down"
        usual = usual_direction(fitted_trait(name, predictor))
        if weight == 0:
            raise InputError(f"'{name}' has a weight of 0. Leave it out of the `--index`.")
        if usual not in (None, ways[name]):
            raise InputError(
                f"A weight of {weight:g} would drive '{name}' {ways[name]}. Write {name}="
                f"{-weight:g}, or hold the trait where you want it with `--bound`."
            )
    if ways and shown not in ways:
        raise InputError(f"With an `--index`, `--trait` has to be one of: {', '.join(ways)}.")
    return ways.get(shown)
