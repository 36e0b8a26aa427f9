import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from data_support import counted, read_files, write_workbook
from phenoray.data.csv_text import write_csv
from phenoray.data.files import read_bytes
from phenoray.data.folder import read_dataset, read_records
from phenoray.errors import InputError

NAMES = ["007", "1E5", "33-16", "NA", "=1+1", "<b>x", "Müller", "a,b", "O'Neil", 'say "x"', "-3"]


def random_trials(random):
    females, males = np.split(random.permutation(NAMES), [7])
    index = pd.MultiIndex.from_product(
        [["Ames", "St. Paul"], ["2019", "2020"], females, males],
        names=["location", "year", "female", "male"],
    )
    trials = index.to_frame(index=False).sample(40, random_state=random)
    trials["yield_kg_ha"] = random.uniform(900, 9000, 40).round(2)
    trials["score"] = random.normal(size=40).round(3)
    trials.loc[random.random(40) < 0.2, "score"] = np.nan
    return trials


def in_random_layout(trials, random):
    table = trials.copy()
    if random.random() < 0.5:
        table.insert(0, "Env", table.pop("location") + "_" + table.pop("year"))
    if sign := random.choice(["", "/", " x ", " × "]):
        table.insert(0, "Pedigree", table.pop("female") + sign + table.pop("male"))
    if random.random() < 0.4:
        table = table.melt(list(table)[:-2], var_name="Trait", value_name="Value")
    return table.rename(columns=lambda name: name if name in trials.columns[-2:] else name.upper())


def write_in_random_format(table, folder, random):
    form = random.choice(["csv", "tsv", "xlsx", "parquet", "ours"])
    path = folder / f"trials.{form.replace('ours', 'csv')}"
    if form == "ours":
        write_csv(table, path)
    elif form == "parquet":
        table.to_parquet(path)
    elif form == "xlsx":
        write_workbook(path, title="Trial of 2020", Plots=table)
    else:
        separator = "\t" if form == "tsv" else random.choice([",", ";"])
        text = table.to_csv(
            index=False,
            sep=separator,
            decimal="," if separator == ";" else ".",
            na_rep=random.choice(["", "NA", ".", "-"]),
            lineterminator=random.choice(["\n", "\r\n"]),
        )
        title = random.choice(["", "Yield trial\n\n", "Location:,Ames,Year:,2020\n"])
        path.write_bytes((title + text).encode(random.choice(["utf-8-sig", "cp1252", "utf-16"])))
    if random.random() < 0.3:
        path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()


@pytest.mark.parametrize("seed", range(40))
def test_random_trials_come_back_from_any_form(tmp_path, seed):
    random = np.random.default_rng(seed)
    trials = random_trials(random)
    write_in_random_format(in_random_layout(trials, random), tmp_path, random)

    read = read_dataset(tmp_path).trials

    assert read["environment"].tolist() == (trials["location"] + "_" + trials["year"]).tolist()
    pd.testing.assert_frame_equal(
        read[list(trials)[2:]], trials.iloc[:, 2:].reset_index(drop=True), check_exact=True
    )
    assert (read["n_plots"] == 1).all()


def test_genomes_to_fields(shared_formats):
    data = read_dataset(shared_formats / "g2f-competition-traits.csv")

    first = data.trials.iloc[0]
    assert (first["female"], first["male"]) == ("PHW65_MOG_0335", "LH195")
    assert first["Yield_Mg_ha"] == pytest.approx(14.497, abs=1e-3)
    assert data.trials["n_plots"].sum() + counted(data, "without any measurement") == 100
    assert (len(data.environments.table), data.trials["Yield_Mg_ha"].count()) == (78, 97)
    assert counted(data, "without parents") == 1
    planted = data.environments.table["planting_date"].astype(str)
    assert planted[["IAH3_2019", "DEH1_2021"]].tolist() == ["2019-05-06", "2021-04-27"]
    assert data.traits["Silk_DAP_days"].standard == "flowering_days"
    assert not {"Plot", "Range", "Pass", "Plot_Area_ha", "Year"} & set(data.traits)


@pytest.mark.parametrize("as_downloaded", [False, True])
def test_breedbase(shared_formats, tmp_path, as_downloaded):
    path, dry_matter = shared_formats / "breedbase-phenotypes.tsv", "DMCP"
    if as_downloaded:
        dry_matter = "dry matter|CO_334:0000092"
        table = pd.read_csv(path, sep="\t", dtype=str).rename(columns={"DMCP": dry_matter})
        path = tmp_path / "download.csv"
        above = '"Date of Download: 2024-01-05"\n"Search Parameters: Trials: 141, Level: plot"\n\n'
        path.write_text(above + table.to_csv(index=False))

    data = read_dataset(path)

    assert list(data.traits) == [dry_matter, "FRW", "FSWMIK", "HIV"]
    assert len(data.trials) + counted(data, "without any measurement") == 307
    assert data.trials[dry_matter].count() == 272
    assert data.trials.set_index("genotype").loc["UG120001", [dry_matter, "FRW"]].tolist() == [
        33,
        9,
    ]


def test_field_book(shared_formats, tmp_path):
    path = shared_formats / "fieldbook-database-export.csv"
    (tmp_path / "trials.csv").symlink_to(path)
    (tmp_path / "data.yaml").write_text("columns: {plot_name: genotype}")

    by_accession, by_plot = read_dataset(path), read_dataset(tmp_path)

    assert by_accession.trials["n_plots"].tolist() == [5, 5, 5]
    plots = by_plot.trials.set_index("genotype")[by_plot.trial_traits]
    assert (plots.shape, plots.isna().sum().sum()) == ((15, 2), 2)
    assert plots.loc["test_trial21", "dry matter content|CO_334:0000092"] == 42
    assert plots.loc["test_trial26", "dry yield|CO_334:0000014"] == 0


@pytest.mark.parametrize(
    ("matrix", "yaml", "trait"),
    [
        ("genotype,E1,E2\n007,1,2\nNA,3,", None, "value"),
        ('"",E1,E2,Mean\n007,1,2,1.5\nNA,3,,3\nMean,2,2,2', None, "value"),
        ("environment,007,NA\nE1,1,3\nE2,2,", "matrix_trait: yield_mg_ha", "yield_mg_ha"),
    ],
)
def test_a_matrix_either_way_round(tmp_path, matrix, yaml, trait):
    trials = read_files(tmp_path, matrix, yaml).trials

    assert trials.set_index(["genotype", "environment"])[trait].to_dict() == {
        ("007", "E1"): 1,
        ("007", "E2"): 2,
        ("NA", "E1"): 3,
    }


@pytest.mark.parametrize(
    ("trials", "message"),
    [
        ("genotype,DMCP,HI\na,33,0.4\nb,35,0.5", "may be traits or environments"),
        ("genotype,yield_2019,height_2019\na,5,6", "no column 'environment'"),
        ("Ort,plot,genotype,yield\nA,1,a,5\nB,2,a,6", "no column 'environment'"),
        ("Ort,genotype,trait,value\nA,a,yield,5\nB,a,yield,6", "no column 'environment'"),
        ("environment,year,genotype,yield\nA,2019,a,5\nA,2020,a,6", "row 3.*another year"),
        ("env,line,trait,value\nE,a,oil,4\nE,a,height_cm,tall", "row 3, column 'height_cm'"),
        ("env,line,height_m\nE,a,2\nE,b,2\nE,c,2\nE,d,2\nE,e,180", "row 6.*no crop passes 10"),
        ("env,line,moisture_pct\nE,a,0.15", "moisture_fraction"),
        ("env,line,yield,sown,harvested\nE,a,1,2020-05-01,2020-04-01", "after planting_date"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, trials, message):
    with pytest.raises(InputError, match=message):
        read_files(tmp_path, trials)


def test_sister_lines_are_not_merged_into_their_cross(tmp_path):
    data = read_files(tmp_path, "env,line,pedigree,yield\nE,L1,A/B,1\nE,L2,A/B,2\nE,L3,A/C,3")

    assert (data.trials["genotype"].tolist(), data.has_crosses) == (["L1", "L2", "L3"], False)
    assert read_records(tmp_path / "trials.csv", data)["genotype"].tolist() == ["L1", "L2", "L3"]


def test_varieties_keep_their_names_beside_their_pedigrees(tmp_path):
    rows = "".join(f"E,V{number},A{number}/B{number},1\n" for number in range(4))

    assert not read_files(tmp_path, "env,variety,pedigree,yield\n" + rows).has_crosses


def test_a_pedigree_splits_at_its_last_cross(tmp_path):
    pedigrees = ["A/B//C", "Tx623 X R/1", "A/B/C", "Tx430"]
    data = read_files(tmp_path, "env,cross,yield\n" + "".join(f"E,{p},1\n" for p in pedigrees))

    assert data.trials["genotype"].tolist() == ["A/B × C", "Tx623 × R/1", "A/B/C", "Tx430"]


def test_records_to_predict_use_the_headings_of_the_trials(tmp_path):
    data = read_files(tmp_path, "Ort,Hybrid,yield\nE,A/B,1", "columns: {Ort: environment}")

    records = read_records(pd.DataFrame({"Ort": ["E"], "genotype": "A/C"}), data)

    assert records.to_numpy().tolist() == [["E", "A × C", "A", "C", ""]]


@pytest.mark.parametrize(
    ("heading", "crop", "factor"),
    [
        ("Grain yield (bu/A)", "maize", 0.062768),
        ("yield_bu_ac", "wheat", 0.067251),
        ("Yield, lbs/acre", "", 0.00112085),
        ("Yield (kg ha⁻¹)", "", 0.001),
        ("Plant height (ft)", "", 30.48),
    ],
)
def test_units_in_headings(tmp_path, heading, crop, factor):
    data = read_files(tmp_path, f'env,line,"{heading}"\nE,a,9', f"crop: {crop}")

    assert data.traits[heading].to_standard == pytest.approx(factor, rel=1e-4)


def test_a_workbook_holds_the_tables_as_sheets(tmp_path):
    trials = pd.DataFrame({"Location": "Ames", "Year": 2020, "Line": [4226, "007"], "yield": 1.5})
    places = pd.DataFrame({"Loc": ["Ames"], "Year": 2020, "Sown": pd.Timestamp("2020-04-03")})
    notes = pd.DataFrame({"about": ["text"]})
    write_workbook(tmp_path / "book.xlsx", Notes=notes, Trials=trials, Environments=places)

    for data in (read_dataset(tmp_path), read_dataset(tmp_path / "book.xlsx")):
        assert data.trials["genotype"].tolist() == ["4226", "007"]
        assert str(data.environments.table["planting_date"]["Ames_2020"].date()) == "2020-04-03"


def test_one_of_several_sheets_has_to_be_named(tmp_path):
    sheet = pd.DataFrame({"env": ["E"], "line": "a", "yield": 1.0})
    write_workbook(tmp_path / "book.xlsx", Old=sheet, New=sheet.assign(line="b"))

    with pytest.raises(InputError, match="sheets 'Old', 'New'"):
        read_dataset(tmp_path)
    (tmp_path / "data.yaml").write_text("files: {trials: book.xlsx#New}")
    assert read_dataset(tmp_path).trials["genotype"].item() == "b"


def test_a_merged_cell_names_every_row_that_it_spans(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "trials.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["env", "line", "yield"], [None, "a", 1], [None, "b", 2]]):
            sheet.write_row(number, 0, row)
        sheet.merge_range(1, 0, 2, 0, "Ames")

    assert read_dataset(tmp_path).trials["environment"].tolist() == ["Ames", "Ames"]


def test_a_cell_in_a_sheets_far_corner_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "trials.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "environment")
        sheet.write(5000, 16_000, 1)

    with pytest.raises(InputError, match="spans 5,001 rows by 16,001 columns"):
        read_dataset(tmp_path)


def test_what_unpacks_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "trials.xlsx", "w") as book:
        book.writestr("xl/sharedStrings.xml", "")
        book.filelist[0].file_size = 2 << 30
    (tmp_path / "packed.gz").write_bytes(gzip.compress(bytes(3 << 20)))

    with pytest.raises(InputError, match="unpacks to over 1,024 MiB"):
        read_dataset(tmp_path)
    with pytest.raises(InputError, match="over 2 MiB"):
        read_bytes(tmp_path / "packed.gz", 2 << 20)


@pytest.mark.parametrize(
    ("yaml", "message"),
    [
        ("a: &a [x, *a]", "YAML alias"),
        (f"a: &a [{'x,' * 200}]\nb: [{'*a,' * 200}]", "YAML alias"),
        ("crop: maize\ncrop: rice", "comes twice"),
        ("a: " + "[" * 1000, "cannot be read"),
        ("files: {markers: ../other.csv}", "no '../other.csv' within"),
        ("timezone: Iowa", "America/Chicago"),
    ],
    ids=range(6),
)
def test_settings_that_are_refused(tmp_path, yaml, message):
    with pytest.raises(InputError, match=message):
        read_files(tmp_path, "env,line,yield\nE,a,1", yaml)


@pytest.mark.parametrize("name", ["trials.xlsx", "trials.parquet", "trials.csv.gz"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("env,line,yield\nE,a,1")

    with pytest.raises(InputError, match=f"{name} cannot be read"):
        read_dataset(tmp_path)
