import pytest

from phenoray.errors import InputError
from phenoray.models.executor import Range, SerialExecutor
from phenoray.models.search import search_settings
from programmes import small_programme
from search_support import Stretched, stretched  # noqa: F401

pytestmark = pytest.mark.usefixtures("stretched")


def search(name="stretched", **settings):
    data = small_programme()[1]
    return search_settings(
        name, data, SerialExecutor(), trials=2, traits=["height_cm"], settings=settings
    )


def test_the_defaults_stay_unless_a_draw_beats_them(monkeypatch):
    assert set(search().chosen) == {"stretch"}

    monkeypatch.setattr(Stretched, "space", {"stretch": Range(50.0, 60.0)})

    assert search().chosen == {}


def test_a_setting_that_the_user_gave_is_not_searched(monkeypatch):
    monkeypatch.setattr(Stretched, "space", Stretched.space | {"shift": Range(-1.0, 1.0)})

    assert {key for trial in search(stretch=2).trials for key in trial.choices} == {"shift"}


def test_a_model_without_a_space_says_so():
    with pytest.raises(InputError, match="no settings left to search"):
        search("progeny-mean")
