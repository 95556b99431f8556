"""Pictures of fitted models, drawn with Matplotlib."""

from covey.report.plots import ant_grid, decision_graph, dendrogram, reachability, u_matrix

__all__ = ["ant_grid", "decision_graph", "dendrogram", "reachability", "u_matrix"]
