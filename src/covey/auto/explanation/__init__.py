"""What sets each segment apart, as plain data in the table's own units."""
