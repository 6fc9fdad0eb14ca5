"""What a bundle or profile knows about its machine. Never a host name, user name or path."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    name: str
    """What people call it, and the default name of its profile: "i7-8565U"."""
    cpu_model: str | None = None
    """The model name as the system spells it. Without one, a profile is never matched."""
    vendor: str | None = None
    """`vendor_id` on x86, `CPU implementer` on Arm."""
    family: int | None = None
    model: int | None = None
    """`model` on x86, `CPU part` on Arm."""
    stepping: int | None = None
    architecture: str | None = None
    sockets: int | None = None
    cores: int | None = None
    logical_cpus: int | None = None
    memory_bytes: int | None = None
    virtual: bool | None = None
