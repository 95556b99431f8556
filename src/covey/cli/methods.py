"""`covey methods`."""

from dataclasses import asdict

from covey import catalogue
from covey.cli.options import Json
from covey.cli.terminal import print_json, print_table


def methods(as_json: Json = False) -> None:
    """List the methods that --method takes."""
    listed = catalogue.methods().items()
    if as_json:
        print_json([{"name": name} | asdict(method) for name, method in listed])
    else:
        rows = [(name, method.family, method.summary) for name, method in listed]
        print_table(("Method", "Family", "What it does"), rows)
