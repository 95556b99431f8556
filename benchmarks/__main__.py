"""Run covey beside its peers: `python -m benchmarks DATA [SUITE[.TABLE] ...]`."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from benchmarks import suites


def main():
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("suites", nargs="*", default=names, help=f"of {', '.join(names)}")
    arguments = parser.parse_args()
    for chosen in arguments.suites:
        suite, _, only = chosen.partition(".")
        for table in importlib.import_module(f"benchmarks.suites.{suite}").TABLES:
            if only in ("", table.__name__):
                table(arguments.data)


if __name__ == "__main__":
    main()
