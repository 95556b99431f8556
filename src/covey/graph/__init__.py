"""Methods that work on a graph of similarities between rows."""
