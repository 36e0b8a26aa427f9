import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from decisions import without_figures  # noqa: F401
from phenoray.cli import main
from phenoray.models.progeny_mean import ProgenyMean

FEMALES = {"007": 3.0, "F2": 2.0, "F3": 1.0, "=F4": 0.5, "F5": 0.0, "F6": -1.0}
MALES = {"M1": 2.3, "M2": 1.1, "M3": 0.4, "M4": 0.0, "M5": -0.7}
SITES = {"north-1": "north", "north-2": "north", "north-3": "north", "south-1": "south"}
STANDARD = ["grain_dry_mg_ha", "leaf_stem_dry_mg_ha", "biomass_dry_mg_ha"]


def phenoray(*arguments):
    return main([str(argument) for argument in arguments])


def trials():
    table = pd.DataFrame(product(SITES, FEMALES, MALES), columns=["environment", "female", "male"])
    merit = table["female"].map(FEMALES) + table["male"].map(MALES)
    noise = np.random.default_rng(0).normal(0.0, 0.05, len(table))
    table = table.assign(
        yield_mg_ha=8 + merit + noise, lodging_pct=20 + merit, height_cm=200 + merit
    )
    return table[(table["female"] != "007") | (table["male"] != "M1")]


def fitted(folder, table, **others):
    (folder / "data").mkdir(parents=True)
    environments = pd.DataFrame({"environment": list(SITES), "site": list(SITES.values())})
    for name, frame in {"trials": table, "environments": environments, **others}.items():
        frame.to_csv(folder / "data" / f"{name}.csv", index=False)
    options = ["--model", "progeny-mean", "--workers", 1]
    assert phenoray("fit", folder / "data", *options, "--out", folder / "run") == 0
    return folder / "run"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("crosses"), trials())


@pytest.fixture(scope="module")
def typed_run(tmp_path_factory):
    table = trials()
    kinds = dict(zip(FEMALES, ["G", "G", "Forage", "dual-purpose", "PS", "PS"], strict=True))
    table = table.assign(type=table["female"].map(kinds))
    table = table.assign(**{name: table["yield_mg_ha"] + i for i, name in enumerate(STANDARD)})
    return fitted(tmp_path_factory.mktemp("types"), table)


@pytest.fixture
def select(tmp_path):
    def plan(run, *options):
        assert phenoray("select", run, *options, "--out", tmp_path / "plan.csv", "--overwrite") == 0
        return pd.read_csv(tmp_path / "plan.csv", dtype={"female": str, "genotype": str})

    return plan


def test_the_plan_leads_with_the_best_cross_and_its_evidence(run, select, tmp_path, capsys):
    plan = select(run, "--trait", "yield_mg_ha", "-n", 8)

    assert list(plan.columns[:3]) == ["rank", "female", "male"]
    best = plan.iloc[0]
    assert (best["female"], best["male"], best["tested"]) == ("007", "M1", False)
    assert best[["female_records", "female_sites", "male_records"]].tolist() == [16, 2, 20]
    assert best["predicted_height_cm"] - best["predicted_lodging_pct"] == pytest.approx(180)
    assert plan["tested"][1:].all()
    assert (plan["lower"] < plan["predicted"]).all()
    assert max(plan[role].value_counts().max() for role in ("female", "male")) == 2
    assert "'=F4" in set(plan["female"])
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("groups were not checked", "007", "plan.report.html"))
    assert "Crossing plan" in (tmp_path / "plan.report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--trait", "lodging_pct"], ["F6", "M5"]),
        (["--trait", "height_cm", "--direction", "up"], ["007", "M1"]),
        (["--trait", "height_cm", "--range", "190..200.6"], ["F6", "M5"]),
        (["--trait", "yield_mg_ha", "--score", "parent-mean"], ["007", "M1"]),
        (["--trait", "yield_mg_ha", "--score", "progeny-mean"], ["007", "M1"]),
    ],
)
def test_goals_and_scores(run, select, options, expected):
    assert select(run, *options, "-n", 1).loc[0, ["female", "male"]].tolist() == expected


def test_a_grid_is_reused_only_for_its_own_run(run, typed_run, select, tmp_path, capsys):
    options = ["--trait", "yield_mg_ha", "-n", 4]
    fresh = select(run, *options)
    moved = shutil.copytree(run, tmp_path / "moved")
    assert phenoray("predict", typed_run, "--out", tmp_path / "a-stranger") == 0
    assert phenoray("predict", moved, "--out", tmp_path / "grid") == 0
    capsys.readouterr()

    pd.testing.assert_frame_equal(select(moved, *options), fresh)
    assert "Predicting" not in capsys.readouterr().out
    ignoring = select(moved, *options, "--predictions", tmp_path / "a-stranger")
    pd.testing.assert_frame_equal(ignoring, fresh)
    assert "is not this run's grid" in capsys.readouterr().out


def test_a_grid_for_other_environments_is_weighted_by_their_sites(run, select, tmp_path, capsys):
    (tmp_path / "next.csv").write_text("environment,site\na,x\nb,x\nc,y\nd,z\ne,z\n")
    other = ["--environments", tmp_path / "next.csv"]
    assert phenoray("predict", run, *other, "--out", tmp_path / "grid") == 0

    select(run, "--trait", "yield_mg_ha", "-n", 1, "--predictions", tmp_path / "grid")

    assert "over 5 environments at 3 sites" in capsys.readouterr().out


def test_unknown_and_unavailable_parents_stay_out(select, tmp_path, capsys):
    parents = pd.DataFrame({"line": ["NEW", "007"], "role": "A", "available": ["yes", "no"]})
    run = fitted(tmp_path, trials(), parents=parents)

    plan = select(run, "--trait", "yield_mg_ha", "-n", 25)

    assert not {"NEW", "007"} & set(plan["female"])
    assert "5 with a parent that has neither trials nor markers" in capsys.readouterr().out


def test_a_trait_that_a_parent_lacks_is_said_and_earns_no_progeny_score(select, tmp_path, capsys):
    table = trials()
    table.loc[table["female"] == "F2", "lodging_pct"] = np.nan
    run = fitted(tmp_path, table)

    select(run, "--trait", "lodging_pct", "-n", 30)
    assert "5 of the 30 rest on a line in which the trait was never" in capsys.readouterr().out
    plan = select(run, "--trait", "lodging_pct", "-n", 25, "--score", "progeny-mean")
    assert "F2" not in set(plan["female"])


def test_a_trait_that_never_varies_still_gives_a_plan(select, tmp_path):
    run = fitted(tmp_path, trials().assign(lodging_pct=0.1))
    assert select(run, "--trait", "lodging_pct", "-n", 3)["rank"].tolist() == [1, 2, 3]


def test_lines_are_ranked_as_genotypes(select, tmp_path):
    table = trials().query("male == 'M2'").drop(columns="male")
    run = fitted(tmp_path, table.rename(columns={"female": "genotype"}))

    plan = select(run, "--trait", "yield_mg_ha", "-n", 3)

    assert plan["genotype"].tolist() == ["007", "F2", "F3"]
    assert plan[["records", "sites"]].drop_duplicates().to_numpy().tolist() == [[4, 2]]


def test_types_are_ranked_apart_and_an_inferred_one_is_said(typed_run, select, capsys):
    plan = select(typed_run, "--trait", "yield_mg_ha", "-n", 2, "--type", "Grain")

    assert plan["type"].str.lower().tolist() == ["g", "g"]
    assert plan["type_inferred"].tolist() == [True, False]
    assert "1 of the 2" in capsys.readouterr().out


def test_the_papers_criteria_judge_each_type_on_day_140(typed_run, select, monkeypatch):
    def on_day(self, records, environments, day):
        return self.predict(records, environments) + day

    monkeypatch.setattr(ProgenyMean, "predict_on_day", on_day)

    plan = select(typed_run, "--paper-criteria", "-n", 4).set_index("type")

    assert plan["trait"].rename(str.lower).to_dict() == {
        "g": "grain_dry_mg_ha",
        "forage": "leaf_stem_dry_mg_ha",
        "ps": "leaf_stem_dry_mg_ha",
        "dual-purpose": "biomass_dry_mg_ha",
    }
    assert (plan["rank"] == 1).all()
    for _, cross in plan.iterrows():
        assert 140 < cross["predicted"] == pytest.approx(cross[f"predicted_{cross['trait']}"])


def test_an_index_trades_traits_per_unit_or_per_standard_deviation(run, select):
    def best(per, height):
        index = ["--index", "yield_mg_ha=1", "--index", f"height_cm={height}"]
        return select(run, *index, "--index-per", per, "-n", 1).iloc[0]

    # Each trait is a constant plus the same merit, so the larger weight decides.
    assert best("sd", -2)[["female", "male"]].tolist() == ["F6", "M5"]
    top = best("unit", -0.5)
    assert top[["female", "male", "trait"]].tolist() == ["007", "M1", "yield_mg_ha"]
    assert top["score"] == pytest.approx(0.5 * (top["predicted"] - 9.47), abs=0.05)


def test_bounds_lists_and_checks_and_the_workbook(run, select, tmp_path):
    (tmp_path / "wanted.csv").write_text("Female;Male\nF6;M5\n=F4;M4\n")
    options = ["--bound", "height_cm=..202.2", "--require", tmp_path / "wanted.csv"]
    options += ["--forbid", "F2", "--check", "F5 x M4", "--check", "F3/M2"]

    plan = select(run, "--trait", "yield_mg_ha", "-n", 6, *options)

    assert plan["predicted_height_cm"].max() <= 202.2
    assert {("F6", "M5"), ("'=F4", "M4")} <= set(zip(plan["female"], plan["male"], strict=True))
    assert "F2" not in set(plan["female"])
    assert set(plan["check"]) == {"F3 × M2"}
    np.testing.assert_allclose(plan["margin"], plan["margin_over_F3 × M2"])
    # A progeny mean passes on half of each parent's merit.
    np.testing.assert_allclose(plan["margin_over_F5 × M4"] - plan["margin"], 2.1 / 2, atol=0.05)
    book = CalamineWorkbook.from_path(tmp_path / "plan.workbook.xlsx")
    heading, *rows = book.get_sheet_by_name("Plan", load_merged_cells=False).to_python()
    sheet = pd.DataFrame(rows, columns=heading)
    assert sheet["female"].tolist() == plan["female"].str.lstrip("'").tolist()
    np.testing.assert_allclose(sheet["predicted"], plan["predicted"])


def test_the_target_is_a_site_an_environment_or_a_cluster(run, select, tmp_path, monkeypatch):
    own = ProgenyMean.predict

    def reversed_in_the_south(self, records, environments):
        values = own(self, records, environments)
        return values.mask(records["environment"] == "south-1", 300 - values, axis=0)

    monkeypatch.setattr(ProgenyMean, "predict", reversed_in_the_south)
    (tmp_path / "found").mkdir()
    (tmp_path / "found/environments.csv").write_text("environment,cluster\nnorth-1,1\nsouth-1,2\n")

    def best(*options):
        return select(run, "--trait", "yield_mg_ha", "-n", 1, *options).loc[0, "female"]

    assert best("--target", "north") == "007"
    assert best("--biclusters", tmp_path / "found", "--cluster", 2) == "F6"


def test_parents_can_change_without_a_new_fit(run, select, tmp_path):
    (tmp_path / "now.csv").write_text("line,available\n007,no\n")
    plan = select(run, "--trait", "yield_mg_ha", "-n", 1, "--parents", tmp_path / "now.csv")
    assert plan.loc[0, ["female", "male"]].tolist() == ["F2", "M1"]


def test_close_relatives_are_not_crossed(select, tmp_path):
    calls = np.random.default_rng(0).choice([0, 2], (11, 40))
    calls[6, :36], calls[6, 36:] = calls[0, :36], 2 - calls[0, 36:]  # M1 is nearly 007
    markers = pd.DataFrame(calls).add_prefix("snp").assign(line=[*FEMALES, *MALES])
    run, options = fitted(tmp_path, trials(), markers=markers), ["--trait", "yield_mg_ha", "-n", 1]

    assert select(run, *options).loc[0, "relatedness"] == 0.9
    capped = select(run, *options, "--max-relatedness", 0.8)
    assert capped.loc[0, ["female", "male"]].tolist() == ["F2", "M1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-n 2", "Choose a `--trait` from: yield_mg_ha"),
        ("-n 2 --trait oil", "does not predict 'oil'"),
        ("-n 2 --trait height_cm", "Say what is better for 'height_cm'"),
        ("-n 2 --trait height_cm --range 9..1", "from low to high"),
        ("-n 2 --trait height_cm --range 1..9", "30 outside the range"),
        ("-n 0 --trait yield_mg_ha", "greater than 0"),
        ("-n 31 --trait yield_mg_ha", "Cannot choose 31 crosses"),
        ("-n 6 --trait yield_mg_ha --max-per-male 1", "6 crosses; at most 1 per male"),
        ("-n 2 --trait yield_mg_ha --type grain", "no type 'grain'"),
        ("-n 2 --trait yield_mg_ha --day 90", "Only a crop model"),
        ("-n 2 --paper-criteria", "no `type` column"),
        ("-n 2 --index yield_mg_ha=1 --index lodging_pct=1", "Write lodging_pct=-1"),
        ("-n 2 --trait yield_mg_ha --bound oil=1..2", "does not predict 'oil'"),
        ("-n 2 --trait yield_mg_ha --bound height_cm=200", "expected LOW..HIGH"),
        ("-n 2 --trait yield_mg_ha --check F2xM9", "no line or cross 'M9'"),
        ("-n 2 --trait yield_mg_ha --target nort", "Did you mean 'north'"),
        ("-n 2 --trait yield_mg_ha --cluster 1", "needs `--biclusters`"),
        ("-n 2 --trait yield_mg_ha --max-relatedness 0.5", "fitted with markers"),
        ("-n 2 --trait yield_mg_ha --score bad-year", "past weather, and there is none"),
        (
            "-n 2 --trait yield_mg_ha --require 007xM1 --bound height_cm=..202",
            "together: no crosses outside the bound on height_cm (at most 202); 007 × M1 is req",
        ),
    ],
)
def test_a_mistake_is_explained_and_leaves_nothing(run, tmp_path, capsys, options, message):
    assert phenoray("select", run, *options.split(), "--out", tmp_path / "plan.csv") == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
