"""Vectors, threads, the compile cache, distance tiles and neighbours."""
