"""Data in parts, on disk or on Dask workers. A pass maps a function over them."""
