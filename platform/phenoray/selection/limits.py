"""What a plan must keep to, as a breeder states it."""

import math
import re
from typing import Annotated, NamedTuple

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PlainSerializer,
    PlainValidator,
    PositiveInt,
)


class Span(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def parse(cls, value: object) -> "Span":
        """`2..5`, `..5`, `2..`, or a pair of numbers with None for an open end."""
        ends = value if isinstance(value, list | tuple) else split_range(str(value))
        low, high = (
            default if end in ("", None) else float(end)
            for end, default in zip(ends, cls(), strict=True)
        )
        if not low <= high:
            raise ValueError(f"a range goes from low to high, but found '{value}'")
        return cls(low, high)

    def typed(self) -> str:
        return "..".join(f"{end:.12g}" if math.isfinite(end) else "" for end in self)

    def __str__(self) -> str:
        if self.low == -math.inf:
            return f"at most {self.high:g}"
        if self.high == math.inf:
            return f"at least {self.low:g}"
        return f"from {self.low:g} to {self.high:g}"


TypedSpan = Annotated[Span, PlainValidator(Span.parse), PlainSerializer(Span.typed)]


def split_range(text: str) -> tuple[str, ...]:
    """The two ends of `60..70`, which may also be typed with a colon, a comma or a dash."""
    ends = re.split(r"\.\.|[:,–]|(?<=\d)\s*-", text) if ".." not in text else text.split("..")
    if len(ends) != 2:
        raise ValueError(f"expected LOW..HIGH, but found '{text}'")
    return tuple(end.strip() for end in ends)


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    n: PositiveInt
    """How many crosses (or lines) the plan holds."""
    quota: dict[str, NonNegativeInt] = Field(default={})
    """TYPE=COUNT. Types without a quota share the rest equally. May be repeated."""
    max_per_parent: PositiveInt | None = None
    """The most crosses for any line, in both roles together. Default: a quarter of the plan."""
    max_per_female: PositiveInt | None = None
    """The most crosses per female, in place of that default."""
    max_per_male: PositiveInt | None = None
    """The most crosses per male, in place of that default."""
    min_per_parent: PositiveInt | None = None
    """The least crosses for any line that is used at all."""
    min_per_female: PositiveInt | None = None
    """The least crosses for a female that is used at all."""
    min_per_male: PositiveInt | None = None
    """The least crosses for a male that is used at all."""
    use: dict[str, TypedSpan] = Field(default={})
    """LINE=LEAST..MOST crosses for one line, in place of the limits per parent. May be repeated."""
    min_parents: PositiveInt | None = None
    """The least number of different parents."""
    require: list[str] = Field(default=[])
    """A cross that must be in the plan, as 'A x B', or a file of them. May be repeated."""
    forbid: list[str] = Field(default=[])
    """A cross or a line that must stay out, or a file of them. May be repeated."""
    max_tested: NonNegativeInt | None = None
    """The most crosses that have been in trials already; 0 for new crosses only."""
    allow_selfs: bool = False
    """Allow A x A."""
    allow_reciprocals: bool = False
    """Allow both A x B and B x A."""
    allow_within_group: bool = False
    """Allow crosses within a heterotic group."""
