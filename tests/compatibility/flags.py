"""The options and arguments of each command, as its parser holds them."""

from unittest import mock

from typer.core import TyperCommand, TyperGroup

from tests.support.commands import cli

PROGRAMS = ("estimate", "collector", "modeller")


def observe_all():
    """The flags of every program and of each of its commands."""
    names = [
        f"{program} {command}".strip()
        for program in PROGRAMS
        for command in ("", *_parser(program).commands)
    ]
    return {name: observe(name) for name in names}


def observe(name):
    """The flags of one command, such as "estimate run". Each spelling has its own entry."""
    parser = _parser(*name.split())
    context = parser.context_class(parser, **parser.context_settings)
    options, arguments = {}, []
    for parameter in parser.get_params(context):
        if parameter.param_type_name == "argument":
            arguments.append(_describe(parameter))
        else:
            for spelling in (*parameter.opts, *parameter.secondary_opts):
                options[spelling] = _describe(parameter)
    return {
        "options": options,
        "synonyms": [sorted(each.opts) for each in parser.params if len(each.opts) > 1],
        "arguments": arguments,
        "options follow arguments": context.allow_interspersed_args,
    }


def _describe(parameter):
    words = ["switch" if getattr(parameter, "is_flag", False) else "value"]
    if parameter.multiple or parameter.nargs == -1:
        words.append("repeats")
    if parameter.nargs > 1:
        words.append(f"{parameter.nargs} at a time")
    if parameter.required:
        words.append("required")
    elif isinstance(parameter.default, str | int | float):
        words.append(f"default {parameter.default}")
    return ", ".join(words)


def _parser(program, *command):
    """The parser is caught as typer starts it, so no module of the product is named."""
    with (
        mock.patch.object(TyperGroup, "main", autospec=True) as group,
        mock.patch.object(TyperCommand, "main", group),
    ):
        cli(program, *command, "--help")
    parser = group.call_args.args[0]
    for name in command:
        parser = getattr(parser, "commands", {name: parser})[name]
    return parser


def broken(found, expected):
    """The changes that would stop a released command line from working."""
    lines = [
        f"{spelling} is {found['options'].get(spelling, 'gone')}, and was {was}"
        for spelling, was in expected["options"].items()
        if found["options"].get(spelling) != was
    ]
    lines += [
        f"{' and '.join(group)} are no longer one option"
        for group in expected["synonyms"]
        if not any(set(group) <= set(now) for now in found["synonyms"])
    ]
    count = len(expected["arguments"])
    if found["arguments"][:count] != expected["arguments"]:
        lines.append(f"the arguments are {found['arguments']}, and were {expected['arguments']}")
    added = {k: v for k, v in found["options"].items() if k not in expected["options"]}
    added |= {f"argument {n + 1}": v for n, v in enumerate(found["arguments"]) if n >= count}
    lines += [f"{name} is new and required" for name, now in added.items() if "required" in now]
    if found["options follow arguments"] != expected["options follow arguments"]:
        lines.append("an option after an argument is read differently")
    return lines
