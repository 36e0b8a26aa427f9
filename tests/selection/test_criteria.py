from types import SimpleNamespace

import pytest

from phenoray.data.dataset import Trait
from phenoray.errors import InputError
from phenoray.selection.criteria import goal_for, paper_traits, parse_range


@pytest.mark.parametrize(
    ("name", "aim"),
    [
        ("yield", "up"),
        ("Grain Yield (bu/ac)", "up"),
        ("biomass_dry_mg_ha", "up"),
        ("stalk_lodging_pct", "down"),
        ("Moisture %", "down"),
    ],
)
def test_usual_directions(name, aim):
    assert goal_for(Trait(name), None, None).aim == aim


@pytest.mark.parametrize("name", ["height_cm", "yield_loss_pct", "lodging_resistance"])
def test_other_traits_are_never_guessed(name):
    with pytest.raises(InputError, match="Say what is better"):
        goal_for(Trait(name), None, None)


@pytest.mark.parametrize("text", ["-5..7.5", "-5:7.5", "-5, 7.5", "-5-7.5", "-5 - 7.5"])
def test_a_range_as_people_type_it(text):
    assert parse_range(text) == ("-5", "7.5")


def test_the_papers_criteria_use_the_users_trait_names_and_say_what_is_lacking():
    traits = {"grain_dry_kg_ha": Trait("grain_dry_kg_ha", "grain_dry_mg_ha")}
    run = SimpleNamespace(
        data=SimpleNamespace(traits=traits), model=SimpleNamespace(traits=list(traits))
    )

    assert paper_traits(run, ["G"]) == {"G": "grain_dry_kg_ha"}
    with pytest.raises(InputError, match="'Dual purpose' by 'biomass_dry_mg_ha'"):
        paper_traits(run, ["G", "Dual purpose"])
    with pytest.raises(InputError, match="no criterion for the type 'sweet'"):
        paper_traits(run, ["sweet"])
