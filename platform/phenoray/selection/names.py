"""Crosses and lines by the names that a breeder types."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches

import pandas as pd

from phenoray.data.dataset import CROSS_SIGN, NO_NAME, Dataset, parent_lines
from phenoray.errors import InputError

_SIGN = re.compile(r"[x×*/]", re.IGNORECASE)


def split_cross(text: str, lines: Collection[str]) -> tuple[str, str]:
    """The parents in `A x B`, `A × B`, `A*B` or `A/B`. A line's own name may hold those signs."""
    splits = [(text[: at.start()].strip(), text[at.end() :].strip()) for at in _SIGN.finditer(text)]
    found = [pair for pair in splits if pair[0] in lines and pair[1] in lines]
    if len(found) == 1:
        return found[0]
    if found:
        readings = " or ".join(f"'{CROSS_SIGN.join(pair)}'" for pair in found)
        raise InputError(f"'{text}' could be {readings}. Type the one that you mean.")
    halves = [pair for pair in splits if pair[0] in lines or pair[1] in lines]
    unknown = next(name for name in halves[0] if name not in lines) if halves else text
    raise unknown_name(unknown, lines, "line or cross", "Write a cross as 'FEMALE x MALE'.")


def unknown_name(name: str, known: Collection[str], what: str, hint: str = "") -> InputError:
    by_case = {other.casefold(): other for other in known}
    near = [f"'{by_case[other]}'" for other in get_close_matches(name.casefold(), by_case)]
    advice = f"Did you mean {' or '.join(near)}?" if near else hint
    return InputError(f"There is no {what} '{name}'. {advice}".strip())


def genotypes_named(texts: Sequence[str], data: Dataset) -> pd.DataFrame:
    """`genotype`, `female`, `male` and a blank `type`, for each name once."""
    lines = set(pd.concat(parent_lines(data.trials)).unique())
    lines.update(() if data.markers is None else data.markers.lines)
    grown = set(data.trials.loc[data.trials["female"] == NO_NAME, "genotype"].unique())
    rows = []
    for typed in texts:
        text = data.aliases.get("lines", {}).get(typed.strip(), typed.strip())
        if text in (grown if data.has_crosses else lines):
            rows.append((text, NO_NAME, NO_NAME))
        elif not data.has_crosses:
            raise unknown_name(text, lines, "line")
        elif text in lines:
            raise InputError(f"'{text}' is a parent. Name a cross, as 'FEMALE x MALE', or a check.")
        else:
            parents = split_cross(text, lines)
            rows.append((CROSS_SIGN.join(parents), *parents))
    table = pd.DataFrame(rows, columns=["genotype", "female", "male"], dtype=str)
    return table.drop_duplicates(ignore_index=True).assign(type=NO_NAME)
