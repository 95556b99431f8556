"""K-means and spherical k-means on sparse rows, which are never made dense."""
