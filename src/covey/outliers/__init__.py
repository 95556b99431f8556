"""Outlier scores: one for each row, and higher for more unusual ones.

All take any `metric`. Neighbours are exact up to 100,000 rows, and beyond that wherever a tree
is quick; otherwise they are approximate. `exact=True` or `False` overrides that choice.
"""

from covey.outliers.hubs import antihub, antihub2
from covey.outliers.local import knn_distance, lof
from covey.outliers.remote import db_outliers

__all__ = ["antihub", "antihub2", "db_outliers", "knn_distance", "lof"]
