"""What commands build their settings from. `framework.py` shows how."""

import os
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Union, get_args, get_origin

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationInfo,
    field_validator,
)
from pydantic.fields import FieldInfo

from phenoray.data.yaml_text import load_yaml
from phenoray.runtime.capacity import Device


@dataclass(frozen=True)
class Positional:
    """Marks a setting that the command line takes without a flag."""


@dataclass(frozen=True)
class Flag:
    """Gives a setting one more flag, such as `-n`."""

    name: str


def _as_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _described(source: object) -> str | None:
    if isinstance(source, str | None):
        return source
    import joblib

    return f"(in memory, {joblib.hash(source, 'sha1')})"


# A path or a URI. `Job.fetch` turns it into a local path.
Location = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]
# A location; or, from Python, a data frame or a mapping of them.
Source = Annotated[
    Any,
    BeforeValidator(_as_text),
    PlainSerializer(_described),
]


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _accept_short_forms(cls, value: object, info: ValidationInfo) -> object:
        """One value stands for a list of one, and `KEY=VALUE` texts for a mapping."""
        kind = plain_type(cls.model_fields[str(info.field_name)])
        if get_origin(kind) not in (list, dict) or isinstance(value, dict | None):
            return value
        items = list(value) if isinstance(value, list | tuple) else [value]
        if get_origin(kind) is list:
            return items
        return dict(_key_and_value(item, typed=get_args(kind)[1] is Any) for item in items)


class ResultSettings(Settings):
    """The settings of a command that writes a result."""

    # The file that `--out NAME.csv` stands for. Without one, the result is always a folder.
    main_table: ClassVar[str | None] = None
    # The setting of later steps in an experiment that this result fills in.
    gives: ClassVar[str | None] = None
    # Whether `--resume` hands the command its folder as it was left, and not an empty one.
    continues_files: ClassVar[bool] = False

    out: Location
    """Where the result goes: a path or a URI."""
    overwrite: bool = False
    """Replace an earlier result there."""
    resume: bool = False
    """Go on from the work that this command finished before it was stopped."""
    device: Device = "auto"
    """With `auto`, the models that gain from a GPU use one if there is any."""


def plain_type(field: FieldInfo) -> Any:
    """A setting's type, without `| None`."""
    if get_origin(field.annotation) in (Union, UnionType):
        return next(kind for kind in get_args(field.annotation) if kind is not NoneType)
    return field.annotation


def is_positional(field: FieldInfo) -> bool:
    return any(isinstance(mark, Positional) for mark in field.metadata)


def _key_and_value(item: object, *, typed: bool) -> tuple[str, object]:
    key, sign, value = str(item).partition("=")
    if not sign:
        raise ValueError(f"expected KEY=VALUE, but found '{item}'")
    try:
        return key.strip(), load_yaml(value) if typed else value.strip()
    except yaml.YAMLError:
        raise ValueError(f"cannot read the value in '{item}'") from None
