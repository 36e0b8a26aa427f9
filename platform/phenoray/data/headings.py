"""What people call the columns. Each clean name lists its other names, the surest first."""

import re
import unicodedata
from collections.abc import Mapping

Vocabulary = Mapping[str, list[str]]


def column_key(heading: str) -> str:
    """The clean form of a heading: `Yield (Mg/ha)` is `yield_mg_ha`."""
    plain = (
        unicodedata.normalize("NFC", heading)
        .lower()
        .replace("%", " pct ")
        .replace("²", "2")
        .replace("º", " ")
    )
    return re.sub(r"[\W_]+", "_", plain.replace("⁻¹", "-1")).strip("_")


def _names(**others: str) -> Vocabulary:
    return {clean: names.split() for clean, names in others.items()}


_PLACE = _names(
    environment="env environment_name env_name environment_id env_id site_year location_year "
    "loc_year studyname study_name",
    site="location loc field_location locationname location_name site_name",
)
ENVIRONMENTS = {
    **_PLACE,
    **_names(
        year="yr studyyear study_year trial_year",
        season="",
        trial="trial_name experiment expt exp study",
        latitude="lat latitude_deg latitude_n weather_station_latitude_in_decimal_numbers_not_dms",
        longitude="lon long lng longitude_deg longitude_e "
        "weather_station_longitude_in_decimal_numbers_not_dms",
        planting_date="date_planted plantingdate sowing_date date_sown planted sown plant_date "
        "seeding_date planting sowing",
        harvest_date="date_harvested harvestdate harvested",
        irrigated="irrigation",
    ),
}
_LINE_NAMES = (
    "gen geno genotype_name germplasmname germplasm_name germplasm accession_name accession "
    "variety cultivar line_name inbred clone entry_name designation taxa name genotype_id gid"
)
RECORDS = {
    **ENVIRONMENTS,
    **_names(
        genotype=f"line {_LINE_NAMES}",
        pedigree="hybrid hybrid_name cross parentage",
        female="female_parent seed_parent mother parent1 parent_1 a_line",
        male="male_parent pollen_parent pollinator father parent2 parent_2 r_line tester",
        type="plant_type hybrid_type",
        replicate="rep rep_number replication rep_no",
        block="blocknumber block_number blk iblock incomplete_block subblock block_no",
        plot="observationunitname plot_name plot_id unique_id plotnumber plot_number plot_no",
        n_plots="n_reps nreps reps",
        date="sample_date sampling_date",
        trait="trait_name variable observationvariablename",
        value="trait_value phenotype_value",
        unit="units",
    ),
}
PARENTS = _names(
    line=f"parent genotype {_LINE_NAMES}",
    group="heterotic_group heterotic_pool pool",
    role="sex",
    type="plant_type",
    available="",
)
MARKERS = _names(
    marker="rs snp snp_id snp_name marker_name marker_id markers locus",
    line=f"genotype sample sample_id iid individual {_LINE_NAMES}",
    chromosome="chrom chr",
    position_bp="pos position bp",
    alleles="",
)
WEATHER = {
    **_PLACE,
    **_names(
        station="station_id station_name",
        time="valid timestamp datetime date_time time_utc datetime_utc timestamp_utc valid_utc",
        date="yyyymmdd",
        year="yr",
        month="mo mon",
        day="dy",
        doy="day_of_year yday julian_day jday",
        hour="hr",
        minute="",
    ),
}
# A heading that shows a row to be the header, as opposed to a title above it.
KNOWN = {
    name
    for vocabulary in (RECORDS, PARENTS, MARKERS, WEATHER)
    for clean, others in vocabulary.items()
    for name in (clean, *others)
}

# What reports put below or beside their data.
SUMMARY = (
    r"(?:(?:grand|overall|trial|site|location|check) )?(?:mean|average|total)s?:?"
    r"|(?:lsd|c\.?v\.?)(?: ?\(?(?:0?\.\d+|[15]0? ?%|%)\)?)?"
)

# Numbers that describe the layout or the bookkeeping of a trial, and measure nothing.
_LAYOUT = re.compile(
    r"(|x|no|index|unnamed_\d+|day|row|range|column|col|pass|tier|entry|order|check|is_a_control)"
    r"(_?(no|num|number))?|(.*_)?id|.*dbid|plot_?(area|width|length|size).*|fieldsize|plantnumber"
    r"|plantedseedlot.*|fieldtrialis.*|notes?|comments?|remarks?|elevation.*|altitude.*"
)


def is_layout(key: str) -> bool:
    return key in _RECORD_NAMES or _LAYOUT.fullmatch(key) is not None


_RECORD_NAMES = {name for clean, others in RECORDS.items() for name in (clean, *others)} - {"value"}
