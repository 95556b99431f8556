"""`covey segment`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from covey.cli.files import check_outputs, writing
from covey.cli.options import Json, Seed, Threads
from covey.cli.terminal import print_json, print_table, printable, progress


def segment(
    image: Annotated[Path, Argument(help="A PNG, JPEG, TIFF or other image.")],
    k: Annotated[int, Option("-k", "--clusters", min=1, metavar="N", help="How many segments.")],
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE", help="[default: NAME-segments.png]"),
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="A centre-based method.")] = "kmeans",
    grey: Annotated[bool, Option("--grey", "--gray", help="Segment by grey level.")] = False,
    seed: Seed = 0,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Reduce an image to a few segments of colour."""
    out = out or Path(f"{image.stem}-segments.png")
    check_outputs([out], [image])
    warned: list[str] = []
    with progress(warned) as step:
        step(f"Segmenting {image.name}")
        from covey.auto.images import segment_image

        found = segment_image(
            image, k, method=method, grey=grey, random_state=seed, n_threads=threads
        )
        step(f"Writing {out.name}")
        with writing(out) as (draft,):
            found.save(draft, out.suffix)
    summary = found.summary()
    if as_json:
        print_json(summary | {"warnings": warned, "files": {"image": out}})
        return
    rows = [
        (one["cluster"], f"{one['share']:.1%}", " ".join(map(str, one["colour"])))
        for one in summary["segments"]
    ]
    print_table(("Segment", "Share", "Colour"), rows)
    print(f"\nWrote {printable(out)}")
