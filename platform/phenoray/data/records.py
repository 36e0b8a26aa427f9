"""The columns that say which genotype a row is about, and where it grew."""

import re

import numpy as np
import pandas as pd

from phenoray.data.cells import BLANK_WORDS
from phenoray.data.dataset import CROSS_SIGN, NO_NAME, cross_names
from phenoray.data.environments import environment_names
from phenoray.data.settings import DataSettings, Exclusions
from phenoray.data.table import Table, some

PARENTS = ["female", "male"]
# The first of these that a pedigree has is its last cross: A/B//C is (A/B) x C.
_CROSS_SIGNS = [re.compile(sign) for sign in ("×", r"\s[xX*]\s", "///", "//", "/")]


def split_pedigree(pedigree: str) -> tuple[str, str]:
    """The female and the male, or no names unless there are just two."""
    for sign in _CROSS_SIGNS:
        parts = [part.strip() for part in sign.split(pedigree)]
        if len(parts) > 1:
            whole = all(part and part.count("(") == part.count(")") for part in parts)
            if len(parts) == 2 and whole and pedigree.lower() not in BLANK_WORDS:
                return parts[0], parts[1]
            break
    return NO_NAME, NO_NAME


def identify(
    table: Table, settings: DataSettings, pedigrees: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`RECORD_COLUMNS` for each row, and the parents of each hybrid that has a name of its own.

    With the `pedigrees` of the trials, another file may call a hybrid by that name alone.
    """
    environment = environment_names(table, settings)
    name, female, male = _given_names(table, settings)

    # A line may be called NA, but beside a check's own name two of them mean no parents.
    check = (name != NO_NAME) & (female == male) & (female != NO_NAME)
    if check.any():
        check &= female.str.lower().isin(BLANK_WORDS) & (name != cross_names(female, male))
        female, male = female.mask(check, NO_NAME), male.mask(check, NO_NAME)
    one_parent = (female == NO_NAME) != (male == NO_NAME)
    nameless = one_parent & (name == NO_NAME)
    if nameless.any():
        # A lone name in a parent's column is a check, unless it is a cross with a cell left out.
        in_crosses = pd.concat([female[~one_parent], male[~one_parent]]).unique()
        doubtful = nameless & (female + male).isin(in_crosses)
        problem = "a cross needs both parents. Fill it in; a check goes in a `genotype` column."
        table.refuse(nameless & (female == NO_NAME), "female", problem)
        table.refuse(doubtful, "male", problem)
    table.note("male", "only one parent, so taken as a check without parents", one_parent)
    name = name.mask(nameless, female)
    parents = pd.DataFrame({"female": female, "male": male}).mask(one_parent, NO_NAME, axis=0)
    crossed = parents["female"] != NO_NAME
    table.refuse(
        ~crossed & (name == NO_NAME),
        next(key for key in ("genotype", "pedigree", "female") if key in table),
        "every row needs a genotype, or a female and a male. Fill it in or delete the row.",
    )

    named = crossed & (name != NO_NAME)
    own = parents[named].assign(name=name[named]).drop_duplicates()
    shared = own.duplicated(PARENTS, keep=False)
    # A hybrid is its parents' only offspring, whereas lines come in families. And hybrids share
    # their parents, whereas each variety of a list has a pedigree all its own.
    unrelated = (
        "female" not in table and len(own) > 3 and own[PARENTS].nunique().min() > 0.8 * len(own)
    )
    if (shared.mean() > 0.5 or unrelated) and "genotype" in table:
        table.note("genotype", "read as inbred lines, and not as the cross of their parents", named)
        parents, crossed, own = parents.mask(named, NO_NAME, axis=0), crossed & ~named, own[:0]
    elif shared.any():
        message = f"names of the same cross, read as one: {some(own['name'][shared])}"
        table.note("", message, shared)
    own = own.drop_duplicates("name", keep=False).set_index("name")
    pedigrees = own if pedigrees is None else pedigrees
    known = ~crossed & name.isin(pedigrees.index)
    if known.any():
        parents.loc[known] = pedigrees.loc[name[known]].to_numpy()
    spelt_out = ~crossed & ~known & (name.str.contains(CROSS_SIGN, regex=False))
    if spelt_out.any():
        spelt_out &= name.str.count(CROSS_SIGN) == 1
    if spelt_out.any():
        parents.loc[spelt_out] = name[spelt_out].str.split(CROSS_SIGN, expand=True).to_numpy()
    genotype = name.mask(crossed | known, cross_names(parents["female"], parents["male"]))
    records = pd.DataFrame({"environment": environment, "genotype": genotype})
    return records.join(parents).assign(type=table.words("type")), pedigrees


def _given_names(table: Table, settings: DataSettings) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Each row's own name, female and male, any of which may be empty."""
    aliases = settings.aliases.lines
    table.require("genotype", "female", "pedigree")
    if "pedigree" not in table and ("female" in table or "male" in table):
        table.require("female")
        table.require("male")
    name = table.names("genotype", aliases)
    if "pedigree" not in table:
        return name, table.names("female", aliases), table.names("male", aliases)
    pedigree = table.names("pedigree", aliases)
    name = name.mask(name == NO_NAME, pedigree)
    if "female" in table and "male" in table:
        return name, table.names("female", aliases), table.names("male", aliases)
    codes, distinct = pd.factorize(pedigree)
    pairs = pd.DataFrame(map(split_pedigree, distinct.tolist()), columns=PARENTS, dtype="str")
    whole = ((pairs["female"] == NO_NAME) & (distinct != NO_NAME)).to_numpy(np.bool_)
    message = f"not of the form A/B or A x B, so read without parents: {some(distinct[whole])}"
    table.note("pedigree", message, whole[codes])
    table.take_for("pedigree", "female and male")
    parents = pairs.take(codes).set_axis(table.rows)
    female, male = (table.aliased("pedigree", parents[role], aliases) for role in PARENTS)
    return name, female, male


def is_excluded(records: pd.DataFrame, exclusions: Exclusions) -> pd.Series:
    excluded = records["environment"].isin(exclusions.environments)
    for column in ("genotype", *PARENTS):
        excluded |= records[column].isin(exclusions.lines)
    for record in exclusions.records:
        genotype = record.genotype or record.female + CROSS_SIGN + record.male
        here = records["environment"] == record.environment
        excluded |= here & (records["genotype"] == genotype)
    return excluded


def with_types(records: pd.DataFrame, typed: pd.DataFrame) -> pd.DataFrame:
    """Where a record has no type, the one that its genotype has in `typed`."""
    typed = typed[typed["type"] != NO_NAME].drop_duplicates("genotype")
    if typed.empty:
        return records
    known = records["genotype"].map(typed.set_index("genotype")["type"]).fillna(NO_NAME)
    return records.assign(type=records["type"].mask(records["type"] == NO_NAME, known))
