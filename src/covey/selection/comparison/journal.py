"""Finished runs, kept in a file so that an interrupted comparison can go on."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any


class Journal:
    """A line of JSON for each run, under a key made from its data and settings."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.rows: dict[str, dict[str, Any]] = {}
        for line in path.read_bytes().splitlines() if path and path.exists() else ():
            with suppress(ValueError, TypeError):  # an interruption may cut a line short
                key, row = json.loads(line)
                self.rows[key] = dict(row)

    def add(self, key: str, row: dict[str, Any]) -> None:
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps([key, row]))  # a new line, whatever came before
