"""Clusters around medoids: rows chosen to make the sum of distances to the nearest one least."""
