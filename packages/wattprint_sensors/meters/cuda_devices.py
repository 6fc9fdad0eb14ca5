"""The reader of CUDA_VISIBLE_DEVICES, which NVML ignores: it lists every board."""

from collections.abc import Callable, Sequence


def visible_boards(
    setting: str | None, uuids: Sequence[str], mig_parent: Callable[[str], str | None]
) -> list[int]:
    """Return indices into `uuids`, each once. As in CUDA, an invalid entry ends the list."""
    if setting is None:
        return list(range(len(uuids)))
    boards: list[int] = []
    for entry in (part.strip() for part in setting.split(",")):
        if entry.startswith("MIG-GPU-"):  # the older form: MIG-GPU-<board>/<instance>/<instance>
            entry = entry.removeprefix("MIG-").partition("/")[0]
        elif entry.startswith("MIG-"):
            entry = mig_parent(entry) or ""
        if entry.isdecimal() and len(entry) < 9:
            found = [int(entry)] if int(entry) < len(uuids) else []
        else:
            found = [i for i, uuid in enumerate(uuids) if uuid.lower().startswith(entry.lower())]
        if len(found) != 1 or not (entry.isdecimal() or entry.startswith("GPU-")):
            break
        boards += found
    return list(dict.fromkeys(boards))
