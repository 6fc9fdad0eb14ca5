"""Every error that wattprint raises on purpose. A message says what happened and what to do."""


class WattprintError(Exception):
    """The base class of these errors. A command prints the message and exits with status 2."""


class InputError(WattprintError, ValueError):
    """A file, number or name that cannot be used. `fields` holds the keywords at fault."""

    def __init__(self, *message: object, fields: tuple[str, ...] = ()) -> None:
        super().__init__(*message)
        self.fields = fields


class TrustError(WattprintError):
    """A bundle that is altered, unsigned, or signed by a key that is not trusted."""


class SensorError(WattprintError):
    """This machine cannot measure what was asked for."""
