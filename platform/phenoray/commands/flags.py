"""A command's flags, from its settings class."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from phenoray.commands.settings import Flag, ResultSettings, Settings, is_positional, plain_type


def add_flags(parser: ArgumentParser, settings_class: type[Settings]) -> None:
    """Values stay text and defaults stay out, since the settings class sees to both."""
    fields = settings_class.model_fields
    for name in sorted(fields, key=lambda name: name in ResultSettings.model_fields):
        field = fields[name]
        if name == "device" and not {"workers", "experiment"} & fields.keys():
            continue
        if is_positional(field):
            parser.add_argument(name, metavar=name.upper(), help=_help(field))
            continue
        flags = [mark.name for mark in field.metadata if isinstance(mark, Flag)]
        parser.add_argument(
            *flags,
            f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}",
            dest=name,
            default=SUPPRESS,
            required=field.is_required(),
            help=_help(field),
            **_form(field),
        )


def _form(field: FieldInfo) -> dict[str, Any]:
    kind = plain_type(field)
    if kind is bool:
        return {"action": "store_true" if field.default is False else BooleanOptionalAction}
    if get_origin(kind) is dict:
        return {"action": "append", "metavar": "KEY=VALUE"}
    if get_origin(kind) is list:
        return {"action": "append"}
    if get_origin(kind) is Literal:
        return {"choices": [str(choice) for choice in get_args(kind)]}
    return {}


def _help(field: FieldInfo) -> str:
    text = field.description or ""
    if type(field.default) in (str, int, float) and field.default != "":
        text += f" Default: {field.default}."
    return text.replace("%", "%%")
