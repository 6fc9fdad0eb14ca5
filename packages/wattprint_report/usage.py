"""The layout of `--help` and of the usage line.

Typer's own changes with its version, and shows Python's type names. Some versions bring their own
copy of click, so no name is imported from click, and its objects are typed as Any.
"""

import inspect
from typing import Any

from typer.core import TyperCommand, TyperGroup

_FIRST_COLUMN = 24


class Command(TyperCommand):
    """A subcommand, whose help lists its options in titled sections."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *map(_argument_name, filter(_is_argument, self.params))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_parameters(self.get_params(ctx), formatter)


class Program(TyperGroup):
    """A top-level program, whose help lists its commands before its options."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        summaries = [(name, _summary(command.help)) for name, command in self.commands.items()]
        _write_section("Commands", summaries, formatter)
        _write_parameters(self.get_params(ctx), formatter)


def _write_parameters(parameters: list[Any], formatter: Any) -> None:
    sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
    for parameter in parameters:
        if _is_argument(parameter):
            sections["Arguments"].append((_argument_name(parameter), parameter.help or ""))
        elif not parameter.hidden:
            title = getattr(parameter, "rich_help_panel", None) or "Options"
            row = (_option_name(parameter), _option_text(parameter))
            sections.setdefault(title, []).append(row)
    for title, rows in sections.items():
        _write_section(title, rows, formatter)


def _write_section(title: str, rows: list[tuple[str, str]], formatter: Any) -> None:
    if rows:
        with formatter.section(title):
            formatter.write_dl(rows, col_max=_FIRST_COLUMN)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _argument_name(argument: Any) -> str:
    return str(argument.metavar or argument.name.upper())


def _option_name(option: Any) -> str:
    names = ", ".join(sorted(option.opts, key=len))
    return names if option.is_flag else f"{names} {option.metavar or 'TEXT'}"


def _option_text(option: Any) -> str:
    text = option.help or ""
    if option.required:
        return f"{text} Required."
    if option.is_flag or not option.show_default or option.default in (None, ""):
        return text
    return f"{text} Default: {option.default}."


def _summary(text: str | None) -> str:
    return " ".join(inspect.cleandoc(text or "").partition("\n\n")[0].split())
