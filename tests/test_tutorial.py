import re
from pathlib import Path

from decisions import without_figures  # noqa: F401

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"


def test_the_tutorial_runs_as_written(shared_data, tmp_path, monkeypatch):
    (tmp_path / "maize").symlink_to(shared_data / "maize-hybrids-2014-2017")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL)
    names = {}

    exec("\n".join(blocks), names)

    plan = names["plan"]
    assert len(plan) == 12
    assert not plan["tested"].any()
    assert plan["predicted_moisture_pct"].max() <= 21
    assert set(names["predictions"]["environment"]) == {"WIH1_2017"}
    assert names["shares"]["trait"].tolist() == ["yield_mg_ha", "moisture_pct"]
