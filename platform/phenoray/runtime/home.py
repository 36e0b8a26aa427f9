"""Where phenoray keeps what belongs to no single result: MLflow's store and Ray's logs."""

import os
from pathlib import Path

from platformdirs import user_data_dir


def home_folder() -> Path:
    folder = Path(os.environ.get("PHENORAY_HOME") or user_data_dir("phenoray")).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()
