"""What a breeder asks `select` for, and what that means for a given run."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, FiniteFloat, PositiveInt

from phenoray.data.dataset import NO_NAME, Dataset
from phenoray.errors import InputError
from phenoray.models.predictor import Predictor
from phenoray.selection.criteria import (
    PAPER_DAY,
    Direction,
    Goal,
    goal_for,
    paper_traits,
    parse_range,
    recorded_types,
    type_named,
)
from phenoray.selection.plan import Limits
from phenoray.selection.scores import Method


class Request(Limits):
    """What to select for, beside the limits."""

    trait: str | None = None
    """The trait to select for."""
    direction: Direction | None = None
    """Which way is better. Default: yields up, lodging and moisture down."""
    range: Annotated[tuple[FiniteFloat, FiniteFloat] | None, BeforeValidator(parse_range)] = None
    """Keep the trait within LOW..HIGH, as near the middle as can be."""
    paper_criteria: bool = False
    """In place of a trait, judge each sorghum type as Ni et al. (2025) do, on day 140."""
    type: list[str] = Field(default_factory=list)
    """Select within this plant type only. May be repeated."""
    score: Method = "predicted"
    """Rank a cross by its prediction, by its parents' mean predictions, or by their trials."""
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

    @classmethod
    def of(cls, request: Request, predictor: Predictor) -> "Criteria":
        recorded = recorded_types(predictor)
        types = sorted({type_named(name, recorded) for name in request.type}) or recorded
        if request.paper_criteria:
            if request.trait or request.direction or request.range:
                raise InputError("`--paper-criteria` sets the trait and its direction by itself.")
            day = PAPER_DAY if request.day is None else request.day
            criteria = cls(paper_traits(predictor, types), Goal("up"), day)
        elif request.trait in predictor.model.traits:
            goal = goal_for(predictor.data.traits[request.trait], request.direction, request.range)
            criteria = cls(dict.fromkeys(types or [NO_NAME], request.trait), goal, request.day)
        else:
            found = f"This run does not predict '{request.trait}'. " if request.trait else ""
            raise InputError(
                f"{found}Choose a `--trait` from: {', '.join(predictor.model.traits)}."
            )
        criteria._check_method(request.score, predictor.data)
        return criteria

    def _check_method(self, method: Method, data: Dataset) -> None:
        if method != "predicted" and not data.has_crosses:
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
        return f"{by_type if len(names) > 1 else names.pop()}, {when}; {self.goal}"
