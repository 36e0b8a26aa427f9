import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from data_support import counted, read_files
from phenoray.data.dataset import RECORD_COLUMNS, Trait
from phenoray.data.folder import dataset_from_frames, read_dataset, read_environments, read_records
from phenoray.errors import InputError

TRIALS = """environment,female,male,yield_mg_ha,lodging_pct
E1,007,NA,7.5,
E1,1E5,Müller,8.25,10
E2,007,NA,6,2.5
"""
ENVIRONMENTS = "environment,latitude,planting_date,harvest_date\n"


@pytest.fixture
def read(tmp_path):
    return lambda trials=TRIALS, **others: read_files(tmp_path, trials, **others)


@pytest.mark.parametrize(
    ("name", "records", "environments"),
    [
        ("maize-hybrids-2014-2017", 12_175, 43),
        ("maize-hybrids-2018-2019", 25_586, 48),
        ("sorghum-growth-mali", 16, 4),
        ("sorghum-flowering", 1_659, 7),
        ("rice-flowering", 1_553, 9),
        ("mungbean-flowering", 1_297, 6),
        ("maize-drought", 1_688, 8),
        ("wheat-california", 3_576, 103),
        ("soybean-nam", 60_384, 18),
    ],
)
def test_real_records_are_the_plain_means_of_their_plots(shared_data, name, records, environments):
    data = read_dataset(shared_data / name)

    keys = ["environment", *(["female", "male"] if data.has_crosses else ["genotype"])]
    plots = pd.read_csv(shared_data / name / "trials.csv", dtype=dict.fromkeys(keys, str))
    expected = plots.groupby(keys, sort=False)[data.trial_traits].mean().dropna(how="all")
    np.testing.assert_allclose(data.plot_means[data.trial_traits], expected, rtol=1e-12)
    assert (len(data.trials), len(data.environments.table)) == (records, environments)
    if (shared_data / name / "folds.csv").exists():
        folds = pd.read_csv(shared_data / name / "folds.csv", dtype=dict.fromkeys(keys, str))
        np.testing.assert_array_equal(data.folds, folds.set_index(keys).loc[expected.index])


def test_names_stay_text(read):
    trials = read().trials

    assert trials["genotype"].tolist() == ["007 × NA", "1E5 × Müller", "007 × NA"]
    assert trials.columns.tolist()[:7] == [*RECORD_COLUMNS, "n_plots", "plants_m2"]


@pytest.mark.parametrize(
    "saved",
    [
        TRIALS.replace(",", ";").replace(".", ","),
        TRIALS.replace(",", "\t"),
        TRIALS.replace(",", " , "),
        TRIALS.replace("\n", "\r\n").encode("utf-8-sig"),
        TRIALS.encode("cp1252"),
        TRIALS.encode("utf-16"),
        "Yield trial, 2020\n\n" + TRIALS,
        TRIALS.replace("\nE2", "\n\n,,,,\nE2"),
        TRIALS.replace("\nE2", "\n  \nE2"),
        TRIALS.replace("ü", "u\u0308"),
        TRIALS.replace("\n", ",,\n"),
        TRIALS.replace("7.5,", "7.5,NA"),
        TRIALS.replace("7.5,", "7.5,-99"),
        TRIALS.replace("environment,female", "Environment,FEMALE"),
        TRIALS.replace("pct\n", "pct\n,,,(Mg/ha),%\n"),
        TRIALS.replace("pct\n", "pct,\n"),
        TRIALS.replace("\nE2", "\n" + TRIALS.splitlines()[0] + "\nE2"),
        TRIALS + "Total,,,21.75,12.5",
    ],
    ids=range(18),
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, saved):
    pd.testing.assert_frame_equal(read(saved).trials, read().trials)


@pytest.mark.parametrize("name", ["匆虹凡镀", "58 ℃, № 81", "−"])
def test_utf_8_is_never_taken_for_another_encoding(read, name):
    assert read(f'environment,genotype,yield\nE,"{name}",1').trials["genotype"].item() == name


def test_the_trials_may_give_site_and_year_and_mark_any_trait_missing(read):
    data = read("environment,site,year,genotype,oil,days\nE,S,2020,a,-999,-2\nE,S,2020,b,4,-99")

    assert data.environments.table.loc["E", ["site", "year"]].tolist() == ["S", 2020]
    np.testing.assert_array_equal(data.trials[data.trial_traits], [[np.nan, -2], [4, -99]])


def test_a_file_a_parquet_folder_and_frames_agree(read, tmp_path):
    expected = read().trials
    frame = expected[["environment", "female", "male", "yield_mg_ha", "lodging_pct"]]
    (tmp_path / "other").mkdir()
    frame.to_parquet(tmp_path / "other" / "trials.parquet")

    for data in (
        read_dataset(tmp_path / "trials.csv"),
        read_dataset(tmp_path / "other"),
        dataset_from_frames(frame),
    ):
        pd.testing.assert_frame_equal(data.trials, expected)
        assert [len(digest) for digest in data.hashes.values()] == [64]


def test_replicates_are_averaged_over_their_plots(read):
    data = read("environment,genotype,yield,n_plots,plot\nE,a,1,1,1\nE,b,9,,2\nE,a,5,3,3\nE,c,,1,4")

    assert data.trials[["yield", "n_plots"]].to_numpy().tolist() == [[4, 4], [9, 1]]
    assert data.trial_traits == ["yield"]
    assert (counted(data, "averaged"), counted(data, "without any measurement")) == (1, 1)


def test_checks_share_the_trials_and_a_hybrid_may_go_by_its_own_name(read):
    data = read(
        "environment,genotype,female,male,type,yield\nE,H1,A,B,Grain,1\nE,P9,,,,2\nE,P8,NA,NA,,3",
        environments=ENVIRONMENTS + "E,40,2020-05-01,",
        growth="environment,genotype,date,height_cm\nE,H1,2020-05-31,40\nE,H1,2020-05-31,50",
    )

    assert data.trials["genotype"].tolist() == ["A × B", "P9", "P8"]
    assert data.trials["male"].tolist() == ["B", "", ""]
    assert data.growth.to_numpy().tolist() == [["E", "A × B", "A", "B", "grain", 30, 45.0]]


def test_traits_keep_their_names_and_know_their_units(read):
    header = "environment,genotype,Yield (bu/ac),height_in,lodging_pct,score,remark"
    traits = read(header + "\nE,a,100,70,5,-2,late", yaml="crop: Maize").traits

    assert traits["Yield (bu/ac)"].standard == "yield_mg_ha"
    assert traits["Yield (bu/ac)"].to_standard == pytest.approx(0.06277, rel=1e-4)
    assert list(traits.values())[1:] == [
        Trait("height_in", "height_cm", 2.54, 0.0),
        Trait("lodging_pct", "lodging_pct", 1.0, 0.0, 100.0),
        Trait("score"),
    ]


def test_settings_rename_exclude_and_fill(read, tmp_path):
    data = read(
        TRIALS.replace("yield_mg_ha", "GY"),
        yaml="""
        simulated: true
        products: {Forage: {part: shoot, moisture_pct: 65}}
        columns: {GY: yield_mg_ha}
        blank_means_zero: [lodging_pct]
        aliases: {lines: {007: Bond}}
        exclusions: {environments: [E2], records: [{environment: E1, female: 1E5, male: Müller}]}
        """,
    )

    assert data.trials[["female", "yield_mg_ha", "lodging_pct"]].to_numpy().tolist() == [
        ["Bond", 7.5, 0.0]
    ]
    assert (data.simulated, data.products["forage"].moisture_pct) == (True, 65)
    assert [counted(data, words) for words in ("alias", "excluded", "taken as 0")] == [2, 2, 1]
    assert read_records(tmp_path / "trials.csv", data)["female"].tolist() == ["Bond", "1E5", "Bond"]


@pytest.mark.parametrize(
    ("calls", "dosage"),
    [("0,1,2,", [0, 1, 0, -1]), ("-1,0,1,NA", [0, 1, 0, -1]), ("-1,1,1,-1", [0, 0, 0, 0])],
)
def test_marker_codings_count_the_rarer_allele(read, calls, dosage):
    markers = read(markers=f"genotype,m.1,M2,m3,m4\n007,{calls}").markers

    assert markers.dosage.tolist() == [dosage]
    assert (markers.lines.tolist(), markers.names[1]) == (["007"], "M2")


def test_parents_have_roles_and_are_available_unless_told(read):
    parents = read(parents="line,role,available,group\n007,A,,SS\nNA,R,no,NS\nx,,yes,").parents

    assert parents["role"].to_dict() == {"007": "female", "NA": "male", "x": "both"}
    assert parents["available"].tolist() == [True, False, True]


@pytest.mark.parametrize(
    "dates", ["2020/05/04,2020/10/25", "5/4/20,10/25/20", "04.05.2020,25 Oct 2020"]
)
def test_dates_in_other_spellings(read, tmp_path, dates):
    read(environments=f"{ENVIRONMENTS}E1,40,{dates}")

    season = read_environments(tmp_path).table.loc["E1"]

    assert (season["planting_date"], season["year"]) == (pd.Timestamp("2020-05-04"), 2020)
    assert season["harvest_date"] == pd.Timestamp("2020-10-25")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"trials": TRIALS + "\nE2,a,b,7 t,"}, "trials.csv, row 6, column 'yield_mg_ha'.*'7 t'"),
        ({"trials": TRIALS + "E2,a,b,-3,"}, "row 5.*at least 0"),
        ({"trials": TRIALS + "E2,a,b,3,140"}, "row 5.*between 0 and 100"),
        ({"trials": TRIALS + "E2,a,b,7,5,1"}, "row 5: found 6 cells"),
        ({"trials": TRIALS + ",a,b,7,5"}, "row 5, column 'environment'"),
        ({"trials": TRIALS + "E2,,,7,5"}, "row 5.*needs a genotype"),
        ({"trials": 'environment,genotype,yield\nE,a,"1,234"'}, "thousands"),
        ({"trials": "environment;genotype;yield;x\nE;a;1.234;2,5"}, "decimals with a comma"),
        ({"trials": "environment,genotype,yield_mg_ha\nE,a,7500"}, "yield_kg_ha"),
        ({"trials": "environment,genotype,yield,Yield\nE,a,1,2"}, "two columns"),
        ({"trials": "environment,female,yield\nE,a,1"}, "no column 'male'"),
        ({"trials": "environment,genotype,yield\n"}, "no rows"),
        ({"trials": ""}, "no rows"),
        ({"trials": TRIALS + "E2,007,,7,5"}, "row 5, column 'male'.*both parents"),
        (
            {"trials": 'environment,genotype,yield,remark\nE,a,1,"late\nE,b,2,'},
            "row 2.*never closes",
        ),
        ({"environments": ENVIRONMENTS + "E1,40,03/04/2020,"}, "day or month"),
        ({"environments": ENVIRONMENTS + "E1,40,2020-02-30,"}, "has to be a date"),
        ({"environments": ENVIRONMENTS + "E1,40,2020-05-01,2020-04-01"}, "after planting_date"),
        ({"environments": ENVIRONMENTS + "E1,40,,\nE1,41,,"}, "row 3.*earlier row"),
        ({"growth": "environment,genotype,date,height_cm\nE1,a,2020-05-01,4"}, "planting_date"),
        ({"markers": "genotype,m1,m2\na,0,1\nb,2,AA"}, "markers.csv, row 3, column 'm2'"),
        ({"markers": "genotype,m1,m2\na,2,-1\nb,2,0"}, "row 2, column 'm2'.*both -1 and 2"),
        ({"markers": "line,m1,m2\nother,0,2"}, "none of the lines"),
        ({"yaml": "crops: maize"}, "data.yaml: `crops`"),
        ({"yaml": "exclusions: {lines: [oo7]}"}, "'oo7' is not in the trials"),
    ],
)
def test_mistakes_are_named(read, files, message):
    with pytest.raises(InputError, match=message):
        read(**files)


def test_reading_does_not_import_torch():
    code = "import sys, phenoray.data.folder, phenoray.data.season_weather; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout

    assert b"pandas" in modules.split()
    assert b"torch" not in modules.split()
