"""Methods that build a tree of clusters: one method a file."""
