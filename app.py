"""Starts the workbench. It takes the options of `icem-guard ui`."""

import sys

from icem_guard.cli import main

if __name__ == "__main__":
    main(["ui", *sys.argv[1:]])
