from dataclasses import replace

import yaml

from phenoray.crop.preset import PRESETS
from phenoray.models.executor import SerialExecutor
from phenoray.models.predictor import Predictor
from programmes import small_programme

UNTRAINED = {"loci": 16, "pretraining_steps": 0, "steps": 1, "finishing_steps": 1}


def test_a_new_crop_is_one_file_which_the_fitted_model_no_longer_needs(tmp_path):
    preset = yaml.safe_load((PRESETS / "rice.yaml").read_text()) | {"name": "early millet"}
    preset["trenotypes"]["flowering_c_day"] = {"low": 200, "typical": 300, "high": 400}
    file, data = tmp_path / "millet.yaml", small_programme()[1]
    file.write_text(yaml.safe_dump(preset))

    rice, millet = (
        Predictor.fit(
            "bistage",
            replace(data, crop=crop),
            SerialExecutor(),
            traits=["flowering_days"],
            settings=UNTRAINED,
        )
        for crop in ("rice", str(file))
    )
    millet.save(tmp_path / "run")
    file.unlink()

    early = Predictor.load(tmp_path / "run").predict(data.trials)["predicted"]
    assert (early < rice.predict(data.trials)["predicted"] - 10).all()
