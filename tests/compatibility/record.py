"""The command that records a new release: `python -m tests.compatibility.record VERSION`."""

import argparse
import contextlib
import json
import re
import tempfile

from tests.compatibility import api, commands, flags, routes
from tests.compatibility.recordings import RELEASES, sandbox


@contextlib.contextmanager
def _fresh_sandbox():
    with tempfile.TemporaryDirectory() as folder, sandbox(folder):
        yield


def _observe():
    results = {}
    for name in commands.CASES:
        with _fresh_sandbox():
            results[name] = commands.recording(name)
    with _fresh_sandbox(), routes.serving() as client:
        answers = {name: routes.recording(client, name) for name in routes.NAMES}
    with _fresh_sandbox():
        interface = api.observe_all(api.samples())
    return {"flags": flags.observe_all(), "commands": results, "routes": answers, "api": interface}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", metavar="VERSION", help="such as 1.1")
    version = parser.parse_args().version
    if not re.fullmatch(r"\d+(\.\d+)+", version):
        parser.error(f"{version!r} is not a version such as 1.1.")
    folder = RELEASES / version / "recordings"
    if folder.exists():
        parser.error(f"{version} is recorded already, and a recording is never written over.")
    observed = _observe()
    folder.mkdir(parents=True)
    for kind, entries in observed.items():
        lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items()]
        (folder / f"{kind}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"Wrote {folder}")


if __name__ == "__main__":
    main()
