"""Markers from any format, under the trials' names and in one canonical form."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from phenoray.data.dataset import Markers
from phenoray.data.files import split_name
from phenoray.data.markers.matrix import read_matrix
from phenoray.data.markers.variants import read_plink, read_vcf
from phenoray.data.table import Table, some
from phenoray.errors import InputError

VARIANT_READERS = {".vcf": read_vcf, ".bcf": read_vcf, ".bed": read_plink}


def read_markers(
    table: Table, path: Path | None, lines: pd.Index, aliases: Mapping[str, str]
) -> Markers:
    """From a VCF or PLINK file at `path`, or else from the table. `lines` are the trials'."""
    if path is None:
        markers = read_matrix(table, {*lines, *aliases})
    else:
        markers = VARIANT_READERS[split_name(path)[1]](path)
    names = table.aliased("", pd.Series(markers.lines), aliases)
    # TASSEL adds the flow cell and the lane, as in B73:C08L7ACXX:6:250048004.
    short = names.str.replace(r":.*", "", regex=True)
    shortened = ~names.isin(lines) & short.isin(lines) & ~short.duplicated(keep=False)
    table.note("", "names matched to the trials by their part before ':'", shortened)
    markers = replace(markers, lines=pd.Index(names.mask(shortened, short), dtype="str"))
    if markers.lines.has_duplicates and not table.problems:
        twice = some(markers.lines[markers.lines.duplicated()].unique())
        raise InputError(f"{table.file} has the line {twice} twice. Rename or delete one.")
    table.note("", "missing calls", np.count_nonzero(markers.dosage < 0))
    absent = lines.difference(markers.lines)
    if 0 < len(absent) == len(lines):
        table.problems.append(
            f"{table.file} has none of the lines of the trials ({some(lines, 3)}), only "
            f"{some(markers.lines, 3)}. Use the same names, or list `aliases` in data.yaml."
        )
    table.note("", f"lines without markers: {some(absent)}", len(absent))
    return canonical(markers)


def canonical(markers: Markers) -> Markers:
    """The same genotypes give the same arrays, whichever allele and order a format prefers.

    Lines go by name and markers by position, if they have one. The rarer allele is counted; of
    two that are as common, the one that the first homozygous line does not have.
    """
    lines = markers.lines.argsort()
    order, positions = np.arange(len(markers.names)), markers.positions
    if positions is not None:
        number = positions["chromosome"].str.extract(r"^(\d+)")[0].astype(float)
        keys = positions.assign(number=number, name=markers.names)
        order = keys.sort_values(["number", "chromosome", "position_bp", "name"]).index.to_numpy()
        positions = positions.take(order).reset_index(drop=True)
    dosage = markers.dosage[lines].take(order, axis=1)
    excess = np.zeros(len(order), dtype=np.int32)
    first = np.zeros(len(order), dtype=np.int8)
    for calls in dosage:  # a line at a time, to need no second copy of a large panel
        side = (calls == 2).view(np.int8) - (calls == 0).view(np.int8)
        excess += side
        first += side * (first == 0)
    flipped = (excess > 0) | ((excess == 0) & (first > 0))
    for calls in dosage:
        calls += (flipped & (calls >= 0)) * (2 - 2 * calls)
    return Markers(markers.lines[lines], markers.names[order], dosage, positions)
