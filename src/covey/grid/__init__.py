"""Methods that count rows in the cells of a grid, and join the dense cells."""
