"""The check that a method makes before it holds a value for every pair of rows."""

MAX_SQUARE_BYTES = 4 * 2**30


def check_square(n_rows: int, method: str, alternative: str, bytes_per_pair: float = 8) -> None:
    """Refuse if `method` would hold more than the limit, at `bytes_per_pair` for n x n pairs."""
    size = bytes_per_pair * n_rows * n_rows
    if size > MAX_SQUARE_BYTES:
        most = int((MAX_SQUARE_BYTES / bytes_per_pair) ** 0.5)
        raise ValueError(
            f"{method} needs a {n_rows:,} x {n_rows:,} matrix ({size / 2**30:,.1f} GB); the limit "
            f"is {MAX_SQUARE_BYTES / 2**30:.0f} GB, or {most:,} rows. Use {alternative} instead."
        )
