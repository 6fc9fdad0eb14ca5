"""`collector key`, which prints the public key that signs bundles."""

from wattprint_report.command import JsonFlag
from wattprint_report.terminal import note, print_json, say


def command(as_json: JsonFlag = False) -> None:
    """Show the public key that signs this account's bundles."""
    from wattprint_core.formats.keys import own_public_key

    key = own_public_key()
    if as_json:
        print_json({"key": key})
        return
    say(key)
    note("Others accept your bundles after `modeller trust` with this key.")
