"""Diagrams, plots, the HTML report and viewer scripts."""
