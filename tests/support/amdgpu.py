"""PCI devices and AMD cards in a sysfs tree, laid out as the kernel lays them out."""


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(f"{text}\n")
    return folder


def pci_device(root, address, vendor, model, pci_class, driver=None):
    folder = root / "bus/pci/devices" / address
    ids = {"vendor": f"0x{vendor:04x}", "device": f"0x{model:04x}", "class": f"0x{pci_class:06x}"}
    write(folder, **ids)
    if driver:
        (folder / "driver").symlink_to(write(root / "bus/pci/drivers" / driver))
    return folder


def amd_card(root, number, watts, *, model=0x74A1, bus=None, power="power1_input", **hwmon):
    """Add card N, whose render node is 128 + N and whose KFD id is 1000 + N."""
    bus = number + 1 if bus is None else bus
    device = pci_device(root, f"0000:{bus:02x}:00.0", 0x1002, model, 0x038000, "amdgpu")
    write(device, product_name=f"Card {number}", unique_id=f"{number}0ab")
    write(device / "power", runtime_status="active")
    write(device / "drm" / f"renderD{128 + number}")
    readings = {} if watts is None else {power: round(watts * 1e6), "power1_cap": 750_000_000}
    write(device / "hwmon/hwmon3", name="amdgpu", **readings, **hwmon)
    (write(root / "class/drm" / f"card{number}") / "device").symlink_to(device)
    kfd_node(root, number + 1, 1000 + number, bus << 8, 128 + number)
    return device


def kfd_node(root, node, kfd_id, location, render_minor):
    kfd = root / "class/kfd/kfd"
    write(kfd / "proc")
    write(kfd / "topology/nodes/0", gpu_id=0, properties="simd_count 0\nlocation_id 0")
    properties = f"simd_count 8\nlocation_id {location}\ndomain 0\ndrm_render_minor {render_minor}"
    write(kfd / "topology/nodes" / str(node), gpu_id=kfd_id, properties=properties)


def kfd_process(root, pid, bytes_by_card):
    held = {f"vram_{1000 + card}": size for card, size in bytes_by_card.items()}
    return write(root / "class/kfd/kfd/proc" / str(pid), **held)
