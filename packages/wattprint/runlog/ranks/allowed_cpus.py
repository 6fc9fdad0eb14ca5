"""The CPUs that the ranks on a host were allowed between them, as ranks start and end."""

from collections import defaultdict
from collections.abc import Sequence

from wattprint.runlog.ranks.activity import RankActivity


class _HeldCpus:
    """The CPUs that any of some ranks may use.

    Each CPU's holders are counted in binary, with one mask for each digit. A rank that comes or
    goes then takes a few operations, however many CPUs it holds and however many ranks there are.
    """

    def __init__(self) -> None:
        self._digits: list[int] = []
        self.count = 0

    def change(self, mask: int, starts: bool) -> None:
        carry, held = mask, 0
        for place, digit in enumerate(self._digits):
            self._digits[place] = digit ^ carry
            held |= digit ^ carry
            carry &= digit if starts else ~digit
        if carry:
            self._digits.append(carry)
        self.count = (held | carry).bit_count()


def allowed_cpus_changes(ranks: Sequence[RankActivity]) -> dict[float, float]:
    """Return the changes in the number of CPUs that any running rank may use within its quota."""
    edges = [
        (moment_s, moment_s == span[0], order)
        for order, rank in enumerate(ranks)
        for span in rank.spans
        for moment_s in span
    ]
    host = _HeldCpus()
    quotas: dict[tuple[str | None, float | None], _HeldCpus] = defaultdict(_HeldCpus)
    changes: dict[float, float] = defaultdict(float)
    granted = allowed = 0.0
    for moment_s, starts, order in sorted(edges):
        use = ranks[order].use
        mask, limit = int(use.cpu_mask, 16), use.quota_cpus or 1e9
        quota = quotas[use.quota_group, use.quota_cpus]
        granted -= min(quota.count, limit)
        quota.change(mask, starts)
        granted += min(quota.count, limit)
        host.change(mask, starts)
        before, allowed = allowed, min(granted, host.count)
        changes[moment_s] += allowed - before
    return changes
