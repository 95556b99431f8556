"""Swarm and evolutionary clustering: one driver, problems that own the data, and strategies."""
