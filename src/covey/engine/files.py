"""Writing files so that a failure or Ctrl-C leaves the earlier ones whole."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged(*paths: str | os.PathLike[str]) -> Iterator[list[Path]]:
    """Temporary paths to write to, which replace `paths` once the block has succeeded."""
    targets = [Path(path).resolve() for path in paths]
    for target in targets:
        if target.exists() and not target.is_file():
            raise OSError(errno.EEXIST, "Not an ordinary file, so it is left alone", str(target))
        if not target.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "No such folder", str(target.parent))
    drafts = [target.with_name(f".{secrets.token_hex(4)}-{target.name}") for target in targets]
    try:
        yield drafts
        for draft, target in zip(drafts, targets, strict=True):
            if target.exists():
                draft.chmod(target.stat().st_mode)  # a private file stays private
            draft.replace(target)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
