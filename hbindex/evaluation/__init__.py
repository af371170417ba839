"""Predictions scored against observed rotations."""
