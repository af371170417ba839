"""Snapshots: locating and opening them, their formats and provenance, and the queries that hbindex runs on them."""
