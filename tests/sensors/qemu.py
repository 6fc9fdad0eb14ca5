"""An emulated Arm machine, whose Debian kernel has a working PMU driver.

`python -m tests.sensors.qemu` downloads the kernel, Python and PAPI into build/qemu, once.
"""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
CACHE = ROOT / "build/qemu"
KERNEL, BASE = CACHE / "vmlinuz", CACHE / "root.cpio"

_PACKAGES = ["python3", "busybox-static", "linux-image-cloud-arm64", "libpapi-dev"]
_INIT = """\
#!/busybox sh
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sysfs /sys
/busybox mount -t devtmpfs dev /dev
PYTHONPATH=/project /usr/bin/python3 -u /project/main.py
/busybox poweroff -f
"""


def fetch():
    """A private apt state leaves the host's own packages and architectures alone."""
    with tempfile.TemporaryDirectory() as folder:
        state, root = Path(folder, "apt"), Path(folder, "root")
        for name in ("lists/partial", "archives/partial"):
            (state / name).mkdir(parents=True)
        (state / "status").touch()
        apt = ["apt-get", "-qq", "-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64"]
        apt += [f"-oDir::State={state}", f"-oDir::State::status={state}/status"]
        apt += [f"-oDir::Cache={state}", "-oAPT::Sandbox::User=root"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "-yd", "--no-install-recommends", *_PACKAGES], check=True)
        for package in state.glob("archives/*.deb"):
            subprocess.run(["dpkg", "-x", package, root], check=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        shutil.copy(next(root.glob("boot/vmlinuz-*")), KERNEL)
        shutil.copy(next(root.rglob("bin/busybox")), root / "busybox")
        for name in ("boot", "lib/modules", "usr/lib/modules", "usr/share"):
            shutil.rmtree(root / name, ignore_errors=True)
        for name in ("proc", "sys", "dev", "tmp"):
            (root / name).mkdir(exist_ok=True)
        partial = BASE.with_suffix(".partial")
        partial.write_bytes(_archive(root))
        partial.replace(BASE)


def run(script, folder):
    """Boot, run `script` as root, and return the JSON that it prints after "RESULT "."""
    overlay = folder / "overlay"
    for package in ("wattprint_core", "wattprint_report", "wattprint_sensors"):
        shutil.copytree(ROOT / "packages" / package, overlay / "project" / package)
    shutil.copytree(ROOT / "collector", overlay / "project", dirs_exist_ok=True)
    shutil.copy(ROOT / "tests/support/sysfs.py", overlay / "project/trees.py")
    shutil.copy(ROOT / "tests/sensors/qemu_pypapi.py", overlay / "project/pypapi.py")
    shutil.copy(script, overlay / "project/main.py")
    (overlay / "init").write_text(_INIT)
    (overlay / "init").chmod(0o755)
    initrd = folder / "initrd"
    initrd.write_bytes(BASE.read_bytes() + _archive(overlay))
    # Without -icount there is no instruction counter. With it, time in the guest is counted in
    # instructions, so a busy host changes no result.
    machine = ["-M", "virt", "-cpu", "cortex-a57", "-m", "1024", "-icount", "shift=0,sleep=off"]
    boot = ["-kernel", KERNEL, "-initrd", initrd, "-append", "console=ttyAMA0 quiet panic=-1"]
    console = subprocess.run(
        ["qemu-system-aarch64", *machine, "-nic", "none", "-nographic", "-no-reboot", *boot],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=900,
    )
    initrd.unlink()
    _, found, rest = console.stdout.partition("RESULT ")
    assert found, console.stdout + console.stderr
    return json.loads(rest.splitlines()[0])


def _archive(folder):
    names = "\n".join(str(path.relative_to(folder)) for path in sorted(folder.rglob("*")))
    command = ["cpio", "-o", "-H", "newc", "--quiet"]
    return subprocess.check_output(command, input=names.encode(), cwd=folder)


if __name__ == "__main__" and not BASE.exists():
    fetch()
