"""YAML as users write it, without the aliases that let a few lines stand for billions of values."""

from typing import Any

import yaml


class _WithoutAliases(yaml.composer.Composer):
    def compose_node(self, parent: Any, index: Any) -> Any:
        loader: Any = self
        if loader.check_event(yaml.AliasEvent):
            raise yaml.YAMLError(f"line {loader.line + 1} has a YAML alias. Write the value out.")
        return super().compose_node(parent, index)


class _TypedLoader(_WithoutAliases, yaml.SafeLoader):
    pass


class _TextLoader(_WithoutAliases, yaml.BaseLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            line = node.start_mark.line + 1
            raise yaml.YAMLError(f"a key comes twice, from line {line} on. Keep one.")
        return mapping


def load_yaml(source: str | bytes, *, as_text: bool = False) -> Any:
    """`as_text` leaves every value as text, so that 007 and NO stay names."""
    try:
        return yaml.load(source, _TextLoader if as_text else _TypedLoader)
    except RecursionError:
        raise yaml.YAMLError("it is nested too deeply.") from None
