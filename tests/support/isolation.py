"""Running Ray and other launchers where they can reach nothing and leave nothing behind."""

import os
import subprocess
import tempfile

from tests.support import needs


def run_isolated(folder, *command, **variables):
    """With no network but loopback, and in a process namespace that ends with the command.

    `folder` is its home and working directory, and `folder/home` its WATTPRINT_HOME.
    """
    isolated = [needs.program("unshare"), "-rnpf", "--mount-proc", "--kill-child", "sh", "-c"]
    isolated += [f'{needs.program("ip")} link set lo up && "$@"', "sh"]
    needs.require(subprocess.run([*isolated, "true"]).returncode == 0, "needs user namespaces")
    # Even with usage statistics off, Ray asks clouds' metadata services where it runs unless this
    # file exists, and posts that they are off unless it has no URL to post to.
    (folder / "ray_bootstrap_config.yaml").write_text("min_workers: 0\n")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("RAY_", "WATTPRINT_"))}
    with tempfile.TemporaryDirectory(prefix="ray") as short:  # for the paths of Ray's sockets
        settings = {
            "HOME": str(folder),
            "RAY_TMPDIR": short,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "off",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # a node's address is loopback, unprobed
            "WATTPRINT_HOME": str(folder / "home"),
            "WATTPRINT_SYSFS": str(folder / "no-meter"),
        }
        return subprocess.run(
            [*isolated, *command],
            cwd=folder,
            env=inherited | settings | variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
