from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from phenoray.crop.preset import load_crop
from phenoray.data.dataset import RECORD_COLUMNS, cross_names
from phenoray.data.folder import read_dataset
from phenoray.errors import InputError
from phenoray.models.executor import SerialExecutor
from phenoray.models.factory import new_model
from phenoray.models.plant_types import TypeInheritance
from programmes import BRIEF_BISTAGE, small_programme


def fit(data, settings=BRIEF_BISTAGE):
    model = new_model("bistage", data, [], settings, seed=0)
    model.fit(data, SerialExecutor())
    return model


def named(crosses):
    return crosses.assign(genotype=cross_names(crosses["female"], crosses["male"]))


def within_type_r(truth, predicted):
    centred = [each - each.groupby(truth["type"]).transform("mean") for each in predicted]
    return centred[0].corr(centred[1])


@pytest.fixture(scope="module")
def fitted():
    programme, data = small_programme()
    truth = named(programme.true_crosses)
    return fit(data), data, truth[~truth["genotype"].isin(data.trials["genotype"])]


def test_the_trenotypes_of_untested_crosses_are_recovered(fitted):
    model, _, untested = fitted

    found = model.trenotypes(untested)

    for name in ["flowering_c_day", "stem_height_cm"]:
        assert within_type_r(untested, [untested[name], found[name]]) > 0.5
    for name, bounds in load_crop("sorghum").trenotypes.items():
        assert found[name].between(bounds.low, bounds.high).all()


def test_the_types_of_untested_crosses_are_inferred(fitted):
    model, data, untested = fitted

    types = model.infer_types(untested, TypeInheritance(data), data.environments)

    assert (types == untested["type"]).mean() > untested["type"].value_counts(
        normalize=True
    ).max() + 0.15


def test_a_line_is_one_line_in_either_role(fitted):
    model, _, untested = fitted
    reciprocals = named(untested.rename(columns={"female": "male", "male": "female"}))

    pd.testing.assert_frame_equal(model.trenotypes(reciprocals), model.trenotypes(untested))


def test_a_given_day_matches_the_daily_curves(fitted):
    model, data, _ = fitted
    records = data.trials[RECORD_COLUMNS][::50]

    on_day_60 = model.predict_on_day(records, data.environments, 60)

    curves = model.curves(records, data.environments).phenotypes
    np.testing.assert_allclose(on_day_60["height_cm"], curves.height_cm[59].cpu(), rtol=1e-3)


def test_a_parent_with_one_record_is_shrunk_and_one_with_many_is_believed():
    data = small_programme()[1]
    trials = data.trials.copy()
    doubled = trials[trials["type"] == trials["type"].mode()[0]].sample(21, random_state=0).index
    trials.loc[doubled, "male"] = ["once"] + ["often"] * 20
    trials.loc[doubled, "yield_mg_ha"] *= 1.4
    model = fit(replace(data, trials=named(trials), growth=None))

    crosses = named(trials.loc[doubled[[0, 0, 0]]].assign(male=["never", "once", "often"]))
    never, once, often = model.predict(crosses[RECORD_COLUMNS], data.environments)["yield_mg_ha"]

    assert often / never > 1.2
    assert once / never - 1 < 0.7 * (often / never - 1)


def test_markers_predict_parents_that_were_never_tested():
    programme, data = small_programme(males=150, hybrids=400, records=800, markers=True)
    new_males = data.trials["male"].unique()[:30]
    truth = named(programme.true_crosses[programme.true_crosses["male"].isin(new_males)])

    model = fit(data.subset(~data.trials["male"].isin(new_males).to_numpy()), {"loci": 600})

    by_male = truth.assign(found=model.trenotypes(truth)["stem_height_cm"])
    by_male = by_male.groupby(["female", "type"])[["stem_height_cm", "found"]]
    assert by_male.transform(lambda each: each - each.mean()).corr().iloc[0, 1] > 0.2


def test_a_trait_keeps_the_users_unit(fitted):
    model, data, _ = fitted
    renamed = {"height_cm": "height_m"}
    trials, growth = (
        each.rename(columns=renamed).eval("height_m = height_m / 100")
        for each in (data.trials, data.growth)
    )
    traits = {renamed.get(name, name): trait for name, trait in data.traits.items()}
    traits["height_m"] = replace(traits["height_m"], name="height_m", to_standard=100.0)

    in_metres = fit(replace(data, trials=trials, growth=growth, traits=traits))

    records = data.trials[RECORD_COLUMNS]
    np.testing.assert_allclose(
        100 * in_metres.predict(records, data.environments)["height_m"],
        model.predict(records, data.environments)["height_cm"],
        rtol=0.01,
    )


def test_data_without_a_crop_is_told_what_it_lacks():
    with pytest.raises(InputError, match="needs a crop"):
        fit(replace(small_programme()[1], crop=None))


def test_curves_follow_real_samples_in_mali(shared_data):
    data = read_dataset(shared_data / "sorghum-growth-mali", crop="sorghum")

    model = fit(data, {})

    samples = data.growth
    curves = model.curves(samples[RECORD_COLUMNS], data.environments).phenotypes
    for trait in ["leaf_stem_dry_mg_ha", "height_cm", "leaf_area_index"]:
        on_curve = getattr(curves, trait).cpu().numpy()[samples["day"] - 1, np.arange(len(samples))]
        assert samples[trait].corr(pd.Series(on_curve)) > 0.8
        assert ((samples[trait] - on_curve) ** 2).mean() ** 0.5 < 0.35 * samples[trait].mean()
    predicted = model.predict(data.trials[RECORD_COLUMNS], data.environments)
    flowering_days = predicted["flowering_days"].groupby(data.trials["genotype"])
    assert flowering_days.max()["CSM63E"] < flowering_days.min()["IS15401"] - 28
    fertility = model.tables()["field_factors"].set_index("environment")["fertility"]
    assert fertility.filter(like="low_p").max() < fertility.filter(like="high_p").min()
