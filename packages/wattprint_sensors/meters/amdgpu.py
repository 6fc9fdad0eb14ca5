"""Finding AMD's boards: the amdgpu driver's cards in sysfs, or else amdsmi's."""

import sys
from importlib.util import find_spec
from pathlib import Path

from wattprint_sensors import sysfs
from wattprint_sensors.availability import NoGpu
from wattprint_sensors.meters.accelerators import device_root
from wattprint_sensors.meters.meter import GpuMeter

BOARD_VARIABLES = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")


def open_meter() -> GpuMeter:
    root = device_root()
    cards = [
        card
        for card in sysfs.entries(root / "class/drm", "card")
        if card.name.removeprefix("card").isdecimal() and _is_amdgpu(card / "device")
    ]
    if not cards and not ("amdsmi" in sys.modules or find_spec("amdsmi")):
        raise NoGpu("There is no card with AMD's amdgpu driver.")
    from wattprint_sensors.meters.amdgpu_boards import open_amdsmi, open_cards

    return open_cards(root, cards) if cards else open_amdsmi()


def _is_amdgpu(device: Path) -> bool:
    is_amd = sysfs.text(device / "vendor") == "0x1002"
    return is_amd and (device / "driver").resolve().name != "radeon"
