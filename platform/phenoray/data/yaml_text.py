"""YAML as users write it, short of aliases that let a few lines stand for billions of values."""

from typing import Any

import yaml

MOST_REPEATED_VALUES = 10_000


class _FewAliases(yaml.composer.Composer):
    _repeated = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        loader: Any = self
        is_alias = loader.check_event(yaml.AliasEvent)
        node = super().compose_node(parent, index)
        if is_alias:
            self._count(node, loader.line + 1)
        return node

    def _count(self, node: Any, line: int) -> None:
        self._repeated += 1
        if self._repeated > MOST_REPEATED_VALUES or getattr(node, "end_mark", True) is None:
            raise yaml.YAMLError(
                f"by line {line}, YAML aliases stand for over {MOST_REPEATED_VALUES:,} values."
            )
        if not isinstance(node, yaml.ScalarNode):
            for child in node if isinstance(node, tuple) else node.value:
                self._count(child, line)


class _TypedLoader(_FewAliases, yaml.SafeLoader):
    pass


class _TextLoader(_FewAliases, yaml.BaseLoader):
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
