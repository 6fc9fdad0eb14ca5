"""Print wattprint's errors on real machines as Markdown. Exit 1 if a promise is missed."""

import argparse
import sys
from pathlib import Path

from scripts import accuracy_llm, accuracy_prior, accuracy_profiles

_PARTS = {
    "The prior": accuracy_prior,
    "Calibrated profiles": accuracy_profiles,
    "Language models": accuracy_llm,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds cpu/, gpu/")
    data, missed = parser.parse_args().data, []
    for title, part in _PARTS.items():
        text, misses = part.report(data)
        print(f"## {title}\n\n{text}\n", flush=True)
        missed += misses
    sys.exit("\n".join(missed) or 0)


if __name__ == "__main__":
    main()
