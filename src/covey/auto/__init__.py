"""Table in, explained clustering out."""
