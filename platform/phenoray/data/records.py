"""The columns that say which genotype a row is about, and where it grew."""

import pandas as pd

from phenoray.data.dataset import CROSS_SIGN, NO_NAME, cross_names
from phenoray.data.settings import DataSettings, Exclusions
from phenoray.data.table import BLANK_WORDS, Table

PARENTS = ["female", "male"]


def identify(
    table: Table, settings: DataSettings, pedigrees: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`RECORD_COLUMNS` for each row, and the parents of each hybrid that has a name of its own.

    With the `pedigrees` of the trials, another file may call a hybrid by that name alone.
    """
    environment = table.required_names("environment", settings.aliases.environments)
    table.require("genotype", "female")
    if "genotype" not in table or "female" in table or "male" in table:
        table.require("female")
        table.require("male")
    name, female, male = (
        table.names(key, settings.aliases.lines) for key in ("genotype", *PARENTS)
    )

    # A line may be called NA, but beside a check's own name two of them mean no parents.
    check = (name != NO_NAME) & (female == male) & female.str.lower().isin(BLANK_WORDS)
    check &= name != cross_names(female, male)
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
        "genotype" if "genotype" in table else "female",
        "every row needs a genotype, or a female and a male. Fill it in or delete the row.",
    )

    named = crossed & (name != NO_NAME)
    own = parents[named].assign(name=name[named]).drop_duplicates()
    own = own.drop_duplicates("name", keep=False).set_index("name")
    pedigrees = own if pedigrees is None else pedigrees
    known = ~crossed & name.isin(pedigrees.index)
    if known.any():
        parents.loc[known] = pedigrees.loc[name[known]].to_numpy()
    spelt_out = ~crossed & ~known & (name.str.count(CROSS_SIGN) == 1)
    if spelt_out.any():
        parents.loc[spelt_out] = name[spelt_out].str.split(CROSS_SIGN, expand=True).to_numpy()
    genotype = name.mask(crossed | known, cross_names(parents["female"], parents["male"]))
    records = pd.DataFrame({"environment": environment, "genotype": genotype})
    return records.join(parents).assign(type=table.words("type")), pedigrees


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
