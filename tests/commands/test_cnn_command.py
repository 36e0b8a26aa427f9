import numpy as np
import pytest

import phenoray
from planted import PLANTED_MARKER, TRAIT, as_frames, planted_trials, weather_tables

BRIEF = {"trait": TRAIT, "option": {"epochs": 8, "classes": 5}, "workers": 1}


@pytest.fixture(scope="module")
def frames():
    places, weather = weather_tables(8, np.random.default_rng(0))
    return as_frames(planted_trials()) | {"environments": places, "weather": weather}


def test_the_study_scores_each_set_and_explains_a_record(frames, tmp_path, capsys):
    out = tmp_path / "out"

    result = phenoray.cnn(frames, folds=2, genotype="L3", environment="E2", out=out, **BRIEF)

    predictions = result.table("predictions.csv")
    assert predictions.groupby("marker_set").size().to_dict() == dict.fromkeys(
        ["as set", "cross", "union"], 400
    )
    errors = result.table("errors.csv").set_index(["marker_set", "part"])
    assert errors.loc[("cross", "validation"), "markers"] == 1
    assert errors.loc[("as set", "validation"), "within_environment_r"] > 0.8
    assert result.table("tests.csv")["wilcoxon_p"].between(0, 1).sum() == 4
    ranked = result.table()
    assert ranked.loc[ranked["kind"] == "marker", "feature"].iloc[0] == PLANTED_MARKER
    assert result.table("attribution_by_class.csv")["class"].nunique() == 5
    assert "days of humidity_pct" in capsys.readouterr().out
    assert "L3 in E2" in (out / "report.html").read_text()


def test_an_image_without_markers_is_still_explained(frames, tmp_path):
    trials = frames["trials"].assign(**{TRAIT: np.random.default_rng(0).random(400)})
    option = {"epochs": 1, "classes": 2, "marker_set": "cross", "least_markers": 0}

    result = phenoray.cnn(
        frames | {"trials": trials}, folds=0, out=tmp_path / "out", **BRIEF | {"option": option}
    )

    assert set(result.table()["kind"]) == {"weather"}


@pytest.mark.parametrize("record", [{"genotype": "nobody"}, {"environment": "nowhere"}])
def test_an_unknown_record_is_refused(frames, tmp_path, record):
    with pytest.raises(phenoray.InputError, match=r"'no(body|where)'"):
        phenoray.cnn(frames, out=tmp_path / "out", **BRIEF | record)
