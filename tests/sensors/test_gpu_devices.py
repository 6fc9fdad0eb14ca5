import pytest

from wattprint_sensors.meters.cuda_devices import visible_boards

UUIDS = ["GPU-aa11", "GPU-ab22", "GPU-cc33"]


@pytest.mark.parametrize(
    ("setting", "boards"),
    [
        (None, [0, 1, 2]),
        ("", []),
        ("NoDevFiles", []),
        ("2, 0", [2, 0]),
        ("0,2,-1,1", [0, 2]),
        ("1,7,2", [1]),
        ("GPU-cc33,GPU-AB", [2, 1]),
        ("GPU-a", []),
        ("MIG-one,MIG-two", [1]),
        ("MIG-GPU-cc33/1/0", [2]),
        ("MIG-unknown", []),
    ],
)
def test_the_boards_that_cuda_would_show(setting, boards):
    parents = {"MIG-one": "GPU-ab22", "MIG-two": "GPU-ab22"}
    assert visible_boards(setting, UUIDS, parents.get) == boards
