from phenoray.analysis.markers import study_markers
from phenoray.genetics.settings import SelectionSettings
from phenoray.models.executor import SerialExecutor
from planted import TRAIT, structured_panel


def test_the_forest_takes_the_best_shape_found():
    data, *_ = structured_panel(lines=150, markers=120)
    settings = SelectionSettings(trees=10, rounds=8, search=3, resamples=0)

    study = study_markers(data, TRAIT, settings, SerialExecutor())

    losses = study.trials["unexplained_share"]
    assert len(losses) == 3
    assert losses[0] == losses.min() < 0.9
    assert study.shape.column_share == study.trials["column_share"][0]
