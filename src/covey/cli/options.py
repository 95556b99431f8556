"""Options that several commands take."""

from enum import StrEnum
from typing import Annotated

from typer import Option


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
Threads = Annotated[
    int | None, Option(min=1, metavar="N", help="Threads to use.  [default: all cores]")
]
Stream = Annotated[
    bool | None,
    Option("--stream/--no-stream", help="Read the table in parts.  [default: if it is large]"),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Compute on this Dask scheduler's workers.")
]

Encoding = Annotated[
    str, Option(metavar="NAME", help="Of a text file that has no byte-order mark, such as cp1252.")
]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="A workbook's sheet, by name or by number from 1.")
]
Separator = Annotated[
    str | None, Option(metavar="CHAR", help="The character between cells, or 'tab'.")
]
HeaderRow = Annotated[
    int | None, Option(min=0, metavar="N", help="The header's row, from 1; 0 if there is none.")
]
Decimal = Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: '.' or ','.")]
Dates = Annotated[DateOrder | None, Option(help="How to read a date such as 01/02/2024.")]
