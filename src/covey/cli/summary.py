"""The few lines that `covey cluster` prints."""

import shutil
import textwrap
from pathlib import Path
from typing import Any

from covey.cli.terminal import print_table, printable


def print_summary(facts: dict[str, Any], files: dict[str, Path]) -> None:
    verdict = facts["verdict"]
    _paragraph(f"{verdict['headline'].rstrip('.')}. {verdict['detail']}")
    print()
    print_table(
        ("Cluster", "Rows", "Share", "Name"),
        (
            (one["cluster"], f"{one['rows']:,}", f"{one['share']:.0%}", one["name"])
            for one in facts["segments"]
        ),
    )
    print()
    _paragraph(f"Method: {facts['choice']['method']}.")
    if count := facts["outliers"]["rows"]:
        _paragraph(f"Outliers, in cluster -1: {count:,}.")
    aside = [
        one["name"] + ("" if one["reason"].endswith("as you asked") else f" ({one['reason']})")
        for one in facts["columns"]
        if not one["used"]
    ]
    if aside:
        rest = f", and {len(aside) - 8:,} more" if len(aside) > 8 else ""
        _paragraph(f"Not clustered on: {', '.join(aside[:8])}{rest}.")
    print()
    for kind, path in files.items():
        print(f"{kind.capitalize() + ':':8}{printable(path)}")


def _paragraph(text: str) -> None:
    print(textwrap.fill(printable(text), min(shutil.get_terminal_size().columns, 100)))
