import re
from pathlib import Path

import yaml

from phenoray.runtime.capacity import Capacity, Demand, Node

ROOT = Path(__file__).resolve().parents[2]


def test_cluster_file_meets_rays_schema_and_opens_nothing_to_the_world():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text()))

    validate_config(config)
    assert "0.0.0.0" not in yaml.safe_dump(config)
    assert config["provider"]["use_internal_ips"]
    assert all((ROOT / path).exists() for path in config["file_mounts"].values() if path[0] != "~")


def test_the_source_root_does_not_hide_pythons_platform_module():
    assert not (ROOT / "platform" / "__init__.py").exists()


def test_cluster_file_has_our_ray_and_gpu_nodes_that_scale_from_zero():
    config = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    (pinned,) = re.findall(r"^ray==(.+)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE)

    assert set(re.findall(r"ray(?::|==)([\d.]+)", yaml.safe_dump(config))) == {pinned}
    types = config["available_node_types"]
    assert types["gpu"]["min_workers"] == 0
    asleep = Capacity.of([Node.of(types["head"]["resources"])], config)
    assert asleep.for_training(Demand(4, "gpu")).gpus == 1
