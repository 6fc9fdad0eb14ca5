"""`modeller trust`, which keeps the list of keys whose bundles are accepted."""

import os
from pathlib import Path
from typing import Annotated

import typer

from wattprint_core.errors import InputError
from wattprint_core.files import MIB, read_text
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import print_json, say


def command(
    key: Annotated[
        str | None,
        typer.Argument(
            metavar="[KEY]", help="What `collector key` printed, or a file that holds it."
        ),
    ] = None,
    name: Annotated[str, typer.Option(help="Whose key it is, for the list.")] = "",
    remove: Annotated[bool, typer.Option("--remove", help="Stop trusting the key.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Accept bundles signed with someone else's key. With no key, list the trusted ones."""
    from wattprint_core.formats import keys

    if key is not None:
        is_file = os.path.exists(key)  # noqa: PTH110 (never raises)
        text = read_text(Path(key), "a public key", MIB) if is_file else key
        public = keys.parse_public_key(text)
        if remove:
            keys.distrust(public)
        else:
            keys.trust(public, name)
    elif remove:
        raise InputError("--remove needs a key. `modeller trust` lists them.")
    trusted = keys.trusted_keys()
    if as_json:
        print_json({"trusted": [{"key": key, "name": name} for key, name in trusted.items()]})
        return
    if trusted:
        say("Trusted, besides this account's own key:")
    else:
        say("Only this account's own key is trusted.")
    for public, owner in trusted.items():
        say(f"{public}  {owner}".rstrip())
