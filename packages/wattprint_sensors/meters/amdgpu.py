"""Finding the cards of AMD's amdgpu driver in sysfs."""

from pathlib import Path

from wattprint_sensors import sysfs
from wattprint_sensors.availability import NoGpu
from wattprint_sensors.meters.meter import GpuMeter

BOARD_VARIABLES = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")


def open_meter() -> GpuMeter:
    root = sysfs.meter_root()
    cards = [
        card
        for card in sysfs.entries(root / "class/drm", "card")
        if card.name.removeprefix("card").isdecimal() and _is_amdgpu(card / "device")
    ]
    if not cards:
        raise NoGpu("There is no card with AMD's amdgpu driver.")
    from wattprint_sensors.meters.amdgpu_boards import open_cards

    return open_cards(root, cards)


def _is_amdgpu(device: Path) -> bool:
    is_amd = sysfs.text(device / "vendor") == "0x1002"
    return is_amd and (device / "driver").resolve().name != "radeon"
