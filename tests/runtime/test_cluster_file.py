from pathlib import Path

import yaml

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
