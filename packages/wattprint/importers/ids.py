"""The ids of imported usage, which are the same in every export that holds it.

Most are a digest followed by a start. So the periods of one machine, or the attempts of one job,
are neighbours in the order of ids.
"""

import hashlib
from collections.abc import Iterable

_DIGEST_BYTES, _START_DIGITS = 8, 9
PERIOD_ID_LENGTH = 2 * _DIGEST_BYTES + _START_DIGITS
"""Left-out usage is recorded under this much of its id, so that an export without nodes matches."""
_ZONE_STEP_S = 900
"""Time zones differ by whole quarters of an hour."""


def digest(parts: Iterable[str], size: int = _DIGEST_BYTES) -> str:
    text = "\0".join(parts).encode(errors="backslashreplace")
    return hashlib.blake2b(text, digest_size=size).hexdigest()


def period_id(prefix: str, start_s: float) -> str:
    return f"{prefix}{max(int(start_s), 0):0{_START_DIGITS}x}"


def attempt_id(job_id: str, start_s: float, node: str) -> str:
    """Return an id whose prefix is the same in any time zone, and with or without a node.

    The start tells attempts and reused job ids apart. The node does so for clusters, whose name an
    export need not hold.
    """
    prefix = digest(("slurm", job_id, str(int(start_s) % _ZONE_STEP_S)))
    return period_id(prefix, start_s) + (node and digest([node], 3))


def split_id(usage_id: str) -> tuple[str, int, str]:
    """Return an id's prefix, its start, and the digest of any node."""
    prefix, rest = usage_id[: 2 * _DIGEST_BYTES], usage_id[2 * _DIGEST_BYTES :]
    return prefix, int(rest[:_START_DIGITS], 16), rest[_START_DIGITS:]
