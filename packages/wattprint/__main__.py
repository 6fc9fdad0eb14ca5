"""The entry point of `python -m wattprint`, which is the `estimate` command."""

from wattprint.cli import main

if __name__ == "__main__":
    main()
