"""Methods that find regions of high density: one method a file."""
