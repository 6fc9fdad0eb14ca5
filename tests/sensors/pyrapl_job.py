"""Reads the tree in argv[1] with the real pyRAPL, and reports for test_libraries.py."""

import json
import logging
import sys
import time
from pathlib import Path
from unittest import mock

from tests.support.sysfs import Powercap
from wattprint_core.errors import SensorError
from wattprint_sensors.meters.backends import open_meter


def main(root, zones, frozen):
    tree = Powercap(root, zones, range_uj=100_000_000, dram_range_uj=10_000_000)
    watts = {zone: 4 if name == "dram" else 30 for zone, name in zones.items()}
    try:
        with mock.patch("time.sleep", time.sleep if frozen else lambda _: tree.add(watts)):
            meter = open_meter("pyrapl")
    except SensorError as error:
        return {"error": str(error)}
    for _ in range(20):
        tree.add(watts)
        joules = meter.read_j()
    return {"joules": joules, "log_handlers": len(logging.getLogger().handlers)}


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]), *json.loads(sys.argv[2]))))
