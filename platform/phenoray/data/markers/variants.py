"""VCF and PLINK files, as counts of the alternative allele."""

from pathlib import Path

import numpy as np
import pandas as pd

from phenoray.data.dataset import Markers
from phenoray.data.files import too_large
from phenoray.data.markers.calls import MISSING
from phenoray.data.markers.matrix import marker_positions
from phenoray.errors import InputError

MOST_CALLS = 2_000_000_000


def read_vcf(path: Path) -> Markers:
    """Every allele but the reference counts as the alternative. A haploid call counts twice."""
    import cyvcf2

    cyvcf2.cyvcf2.set_htslib_log_level(0)
    calls, sites = bytearray(), []
    try:
        file = cyvcf2.VCF(str(path.absolute()), gts012=True, strict_gt=True)
        for variant in file:
            if "GT" not in variant.FORMAT or variant.ploidy > 2:
                raise ValueError("it has no diploid GT calls")
            if len(variant.ALT) > 1:
                alleles = variant.genotype.array()[:, : variant.ploidy]
                alleles = np.where(alleles < -1, alleles[:, :1], alleles)
                copies = (alleles > 0).sum(axis=1) * (2 // variant.ploidy)
                dosage = np.where((alleles < 0).any(axis=1), file.UNKNOWN, copies)
            else:
                dosage = variant.gt_types
            calls += dosage.astype(np.int8).tobytes()
            sites.append((variant.ID or ".", variant.CHROM, variant.POS))
            if len(calls) > MOST_CALLS:
                break
    except Exception as error:  # cyvcf2 raises nothing more particular
        raise InputError(
            f"{path.name}, variant {len(sites) + 1}: it cannot be read as VCF ({error}). "
            "Export it again, with a GT call for each sample and no empty lines."
        ) from None
    if not calls:
        raise InputError(f"{path.name} has no calls. Export it again with its samples.")
    _check_size(path, len(calls))
    by_line = np.frombuffer(calls, np.int8).reshape(len(sites), -1).T.copy()
    by_line[by_line == file.UNKNOWN] = MISSING
    return _markers(file.samples, pd.DataFrame(sites), by_line)


def plink_files(path: Path) -> list[Path]:
    return [path.with_suffix(ending) for ending in (".bed", ".bim", ".fam")]


def read_plink(path: Path) -> Markers:
    import bed_reader

    bed, *others = plink_files(path)
    try:
        with bed_reader.open_bed(bed.absolute()) as file:
            _check_size(path, file.iid_count * file.sid_count)
            dosage = file.read(dtype="int8", order="C")
            sites = pd.DataFrame(dict(enumerate((file.sid, file.chromosome, file.bp_position))))
            lines = file.iid.tolist()
    except (OSError, ValueError, IndexError) as error:
        raise InputError(
            f"{path.name} cannot be read as PLINK ({error}). It needs the matching "
            f"{' and '.join(other.name for other in others)} beside it."
        ) from None
    return _markers(lines, sites, np.maximum(dosage, MISSING, out=dosage))


def _check_size(path: Path, calls: int) -> None:
    if calls > MOST_CALLS:
        raise too_large(path.name, f"it has over {MOST_CALLS:,} calls")


def _markers(lines: list[str], sites: pd.DataFrame, dosage: np.ndarray) -> Markers:
    positions = marker_positions(sites[1], sites[2])
    assert positions is not None
    by_place = "S" + positions["chromosome"] + "_" + positions["position_bp"].astype("str")
    names = sites[0].astype("str").mask(sites[0] == ".", by_place)
    # A site with several alleles is often split over rows of one name.
    repeat = names.groupby(names).cumcount()
    names = names.mask(repeat > 0, names + "_" + (repeat + 1).astype("str"))
    return Markers(pd.Index(lines, dtype="str"), pd.Index(names).rename(None), dosage, positions)
