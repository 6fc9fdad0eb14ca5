"""A script that tells where its interpreter would import a project's modules from.

The user's own Python runs it, so it needs only the standard library of Python 3.8. It reads the
project's folder and module names as JSON, writes JSON, and imports none of those modules.
"""

from __future__ import annotations

import json
import sys
from contextlib import suppress
from importlib import metadata, util
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname


def installed_from(root: Path) -> dict[str, bool]:
    """Return the top-level names installed from this folder, and whether each is editable."""
    names = {}
    for distribution in metadata.distributions():
        with suppress(ValueError, KeyError):
            origin = json.loads(distribution.read_text("direct_url.json") or "")
            url = urlsplit(origin["url"])
            source = Path(url2pathname(url.path)).resolve()
            if url.scheme == "file" and root in (source, *source.parents):
                is_editable = bool(origin.get("dir_info", {}).get("editable"))
                listed = (distribution.read_text("top_level.txt") or "").split()
                listed += [Path(file.parts[0]).stem for file in distribution.files or ()]
                names.update({name: is_editable for name in listed if name.isidentifier()})
    return names


def locations_of(name: str) -> list[str]:
    """Return the folders of a package, or the file of a module."""
    with suppress(Exception):  # an import hook may raise anything
        spec = util.find_spec(name)
        if spec and spec.origin and spec.has_location:
            file = Path(spec.origin).resolve()
            return [str(file.parent if file.stem == "__init__" else file)]
        return list(spec.submodule_search_locations or ()) if spec else []
    return []


def main() -> None:
    sys.path[:] = [entry for entry in sys.path if Path(entry) != Path(__file__).resolve().parent]
    question = json.load(sys.stdin)
    installed = installed_from(Path(question["root"]))
    answer = {
        "path": sys.path,
        "copies": [name for name, is_editable in installed.items() if not is_editable],
        "locations": {name: locations_of(name) for name in {*question["names"], *installed}},
    }
    print("\n" + json.dumps(answer))  # on a line of its own, whatever `site` has printed


if __name__ == "__main__":
    main()
